//! One `--where`: a name, and a test of its text.

use std::str::FromStr;

use anyhow::{Error, Result, bail};
use regex::bytes::{Regex, RegexBuilder};

/// To a server, letter case tells these apart. Everything else matches in any case.
const CASE_SENSITIVE: [&str; 6] = ["path", "url", "section", "template", "params", "file"];

/// `NAME=A,B`, `NAME!=A,B`, `NAME~REGEX` or `NAME!~REGEX`.
#[derive(Clone, Debug)]
pub struct Condition {
    name: String,
    pub(super) is_negated: bool,
    is_case_sensitive: bool,
    test: Test,
}

#[derive(Clone, Debug)]
enum Test {
    OneOf(Vec<String>),
    Matches(Regex),
}

impl FromStr for Condition {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let Some(operator) = text.find(['=', '~']) else {
            bail!("write NAME=A,B or NAME!=A,B or NAME~REGEX, such as category=ai-training");
        };
        let (name, operand) = (&text[..operator], &text[operator + 1..]);
        let is_negated = name.ends_with('!');
        let name = name.trim_end_matches('!').trim().to_lowercase();
        let is_case_sensitive = CASE_SENSITIVE.contains(&&*name);
        let test = if text[operator..].starts_with('=') {
            Test::OneOf(split(operand))
        } else {
            // Matching bytes lets `.` and `[^/]` see text that is not UTF-8.
            let mut builder = RegexBuilder::new(operand);
            builder.case_insensitive(!is_case_sensitive).unicode(!operand.is_ascii());
            Test::Matches(builder.build().map_err(|error| Error::msg(error.to_string()))?)
        };
        Ok(Self { name, is_negated, is_case_sensitive, test })
    }
}

/// Splits at commas, except those written `\,`.
fn split(list: &str) -> Vec<String> {
    let mut values: Vec<String> = Vec::new();
    for piece in list.split(',') {
        match values.last_mut().filter(|last| last.ends_with('\\')) {
            Some(last) => last.replace_range(last.len() - 1.., &format!(",{piece}")),
            None => values.push(piece.trim_start().into()),
        }
    }
    values
}

impl Condition {
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The values listed, or none for a regular expression.
    pub fn values(&self) -> &[String] {
        match &self.test {
            Test::OneOf(values) => values,
            Test::Matches(_) => &[],
        }
    }

    /// Also takes each listed value in the spelling that `respell` gives it.
    pub(super) fn respell(&mut self, respell: impl Fn(&str) -> Result<String>) -> Result<()> {
        if let Test::OneOf(values) = &mut self.test {
            let listed = values.iter().filter(|value| !value.is_empty());
            let mut others = listed.map(|value| respell(value)).collect::<Result<Vec<_>>>()?;
            others.retain(|other| !values.contains(other));
            values.extend(others);
        }
        Ok(())
    }

    pub fn accepts(&self, text: &[u8]) -> bool {
        self.matches(text) != self.is_negated
    }

    pub(super) fn matches(&self, text: &[u8]) -> bool {
        match &self.test {
            Test::OneOf(values) if self.is_case_sensitive => {
                values.iter().any(|value| value.as_bytes() == text)
            }
            Test::OneOf(values) => {
                values.iter().any(|value| value.as_bytes().eq_ignore_ascii_case(text))
            }
            Test::Matches(regex) => regex.is_match(text),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operators_case_and_escaped_commas() {
        for (condition, text, accepted) in [
            ("crawler=googlebot, bingbot", "BingBot", true),
            ("crawler!=googlebot", "Googlebot", false),
            ("path=/a", "/A", false),
            (r"url=/a\,b,/c?x=~", "/a,b", true),
            (r"url=/a\,b,/c?x=~", "/c?x=~", true),
            ("path~^/a{2,3}$", "/aa", true),
            ("user_agent!~BOT", "robot", false),
            ("host=", "", true),
        ] {
            let parsed: Condition = condition.parse().unwrap();
            assert_eq!(parsed.accepts(text.as_bytes()), accepted, "{condition} on {text}");
        }
    }
}
