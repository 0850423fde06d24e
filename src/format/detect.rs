//! Recognises a log by reading its first lines in every format.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use bstr::ByteSlice;

use super::calendar::DateOrder;
use super::field::{Field, Miss};
use super::framer::{Framer, Framing, Layout};
use super::known::{CSV_SETTING, JSON_SETTING, PASTED_SETTING, W3C_SETTING};
use super::options::{Formats, Options};
use super::parser::Parser;
use super::pieces::{self, Runtimes};
use super::reader::{Kind, Reading};
use super::request::Content;
use super::time::Habits;
use super::w3c::Directives;
use super::{array, csv};

/// So many requests settle a log's usual format.
const ENOUGH: usize = 32;

/// What the start of a log shows under one layout.
#[derive(Default)]
struct Survey {
    votes: Vec<(Reading, usize)>,
    requests: usize,
    has_user_agent: bool,
    /// The first line whose day and month could be either way round, with its number.
    ambiguous: Option<(u32, String)>,
}

/// `head` is the start of a log; its last line may be cut. Fails only if the log is recognised but
/// cannot be read without the user's help.
pub fn detect(head: &[u8], options: &Options) -> Result<Framer> {
    let formats = &*options.0;
    let mut layout = framing(head, formats)?;
    let mut parser = Parser::new(options);
    let mut found = survey(&mut parser, &layout, head, ENOUGH);
    if found.requests == 0
        && found.ambiguous.is_none()
        && matches!(layout.framing, Framing::Csv { .. })
    {
        // The header may have been some other line of text.
        let lines =
            Layout { framing: Framing::Lines, directives: Directives::default(), ..layout.clone() };
        let in_lines = survey(&mut parser, &lines, head, ENOUGH);
        if in_lines.requests > 0 {
            (layout, found) = (lines, in_lines);
        }
    }
    if let Some((line, text)) = &found.ambiguous {
        let [day_first, month_first] = [DateOrder::DayFirst, DateOrder::MonthFirst].map(|order| {
            layout.habits.order = Some(order);
            survey(&mut parser, &layout, head, usize::MAX)
        });
        (layout.habits.order, found) = match day_first.requests.cmp(&month_first.requests) {
            std::cmp::Ordering::Greater => (Some(DateOrder::DayFirst), day_first),
            std::cmp::Ordering::Less => (Some(DateOrder::MonthFirst), month_first),
            std::cmp::Ordering::Equal if day_first.requests == 0 => (None, day_first),
            std::cmp::Ordering::Equal => bail!(
                "the date in line {line} is ambiguous: it could have the day or the month first. \
                 Name its column or key with --field time-dmy=NAME (day first) or --field \
                 time-mdy=NAME (month first). The line is:\n{text}"
            ),
        };
    }
    layout.usual = found.votes.iter().rev().max_by_key(|(_, votes)| votes).map(|&(usual, _)| usual);

    let (name, setting) = match (&layout.framing, layout.usual.map(|usual| usual.kind)) {
        (_, Some(Kind::Text(format))) => {
            (Some(formats.texts[format].name), formats.texts[format].setting)
        }
        (Framing::Array, None) if head.trim_ascii().len() <= "[\r\n]".len() => {
            (Some("json"), JSON_SETTING)
        }
        (_, Some(Kind::Json)) => (Some("json"), JSON_SETTING),
        (Framing::Csv { .. }, _) => (Some("csv"), CSV_SETTING),
        (Framing::W3c, _) | (_, Some(Kind::Columns)) => (Some("w3c"), W3C_SETTING),
        (_, None) => (None, PASTED_SETTING),
    };
    let lacks_user_agent = found.requests > 0 && !found.has_user_agent;
    Ok(Framer { formats: options.0.clone(), layout, name, setting, lacks_user_agent })
}

/// The layout as far as it shows without reading a request.
fn framing(head: &[u8], formats: &Formats) -> Result<Layout> {
    let (mut directives, mut seen) = (Directives::default(), Directives::default());
    if formats.reads_w3c {
        seen.follow_all(head, &formats.names);
    }
    let framing = if array::starts(head) {
        Framing::Array
    } else if seen.columns.is_some() {
        Framing::W3c
    } else if formats.reads_csv
        && let Some(header) = csv::find_header(head, &formats.names)
    {
        let has_time = header
            .columns
            .fields
            .iter()
            .copied()
            .any(|field| matches!(field, Field::Time | Field::UtcTime | Field::Line));
        let has_agent =
            header.columns.fields.iter().copied().any(|field| matches!(field, Field::UserAgent(_)));
        let has_status = header.columns.fields.iter().copied().any(|field| field == Field::Status);
        ensure!(
            has_time || !(has_agent && has_status),
            "no column of its header is a time; name it with --field time=COLUMN"
        );
        if has_time {
            directives.columns = Some(Arc::new(header.columns));
            Framing::Csv { separator: header.separator, titles: header.titles.into() }
        } else {
            Framing::Lines
        }
    } else {
        Framing::Lines
    };
    let mut docker_lines = head.lines().take(ENOUGH).filter_map(pieces::docker).peekable();
    let is_short_piece = |logged: pieces::Logged| logged.is_piece && logged.text.len() < 8 << 10;
    let keep_newlines = docker_lines.peek().is_none() || !docker_lines.all(is_short_piece);
    let habits =
        Habits { order: formats.order, is_spreadsheet: matches!(framing, Framing::Csv { .. }) };
    Ok(Layout {
        framing,
        usual: None,
        habits,
        runtimes: Runtimes { keep_newlines },
        directives,
        is_last: true,
    })
}

/// Reads on until it has `enough` requests and a user agent.
fn survey(parser: &mut Parser, layout: &Layout, mut head: &[u8], enough: usize) -> Survey {
    let (mut survey, mut line) = (Survey::default(), 1);
    parser.begin(layout);
    while !head.is_empty() && (survey.requests < enough || !survey.has_user_agent) {
        let length = parser.any_record(layout, head, &mut |record, reading| {
            if let (Content::Request(request), Some(reading)) = (record.content, reading) {
                survey.requests += 1;
                survey.has_user_agent |= request.user_agent.is_some();
                match survey.votes.iter_mut().find(|(other, _)| *other == reading) {
                    Some((_, votes)) => *votes += 1,
                    None => survey.votes.push((reading, 1)),
                }
            } else if record.content == Miss::DateOrder.content() {
                survey
                    .ambiguous
                    .get_or_insert_with(|| (line, record.raw.chars().take(200).collect()));
            }
            line += record.lines;
        });
        head = &head[length..];
    }
    survey
}
