//! Finds the catalog's substrings in a user agent, as whole words.

use aho_corasick::{AhoCorasick, AhoCorasickKind, Anchored, Input, MatchKind, StartKind};
use anyhow::Result;
use hashbrown::HashSet;

use super::CrawlerId;
use super::file::Entries;
use super::words::{Word, Words};

pub struct Matcher {
    automaton: AhoCorasick,
    first_words: HashSet<u64>,
    /// Each pattern in lower case with its crawler, in the order that equal ones are tried.
    patterns: Vec<(String, CrawlerId)>,
}

impl Matcher {
    pub fn new(entries: &Entries) -> Result<Self> {
        let mut patterns = Vec::new();
        let all = (0..).map(CrawlerId).zip(entries.crawlers.iter().zip(&entries.signatures));
        for (id, (crawler, signature)) in all.skip(Entries::RESERVED.len()) {
            let own_name = std::slice::from_ref(&crawler.name);
            for substring in signature.substrings.as_deref().unwrap_or(own_name) {
                patterns.push((substring.to_ascii_lowercase(), id));
            }
        }
        patterns.sort_by(|a, b| {
            let rank = |id: CrawlerId| {
                let signature = &entries.signatures[id.0 as usize];
                (!signature.is_custom, signature.refinement.is_none())
            };
            a.0.cmp(&b.0).then_with(|| rank(a.1).cmp(&rank(b.1)))
        });
        let texts = || patterns.iter().map(|(text, _)| text.as_bytes());
        let first_words =
            texts().filter_map(|text| Some(Words::new(text).next()?.key(text))).collect();
        let automaton = AhoCorasick::builder()
            .kind(Some(AhoCorasickKind::NoncontiguousNFA))
            .match_kind(MatchKind::LeftmostLongest)
            .start_kind(StartKind::Anchored)
            .ascii_case_insensitive(true)
            .prefilter(false)
            .build(texts())?;
        Ok(Self { automaton, first_words, patterns })
    }

    pub fn find(&self, entries: &Entries, text: &[u8], word: Word) -> Option<CrawlerId> {
        if !self.first_words.contains(&word.key(text)) {
            return None;
        }
        let digits = text[..word.start].iter().rev().take_while(|byte| byte.is_ascii_digit());
        let start = word.start - digits.count();
        let found = self.automaton.find(Input::new(text).range(start..).anchored(Anchored::Yes))?;
        if text[found.end() - 1].is_ascii_alphanumeric()
            && text.get(found.end()).is_some_and(|byte| byte.is_ascii_alphabetic())
        {
            return None;
        }
        let equal = &self.patterns[found.pattern().as_usize()..];
        equal.iter().take_while(|(text, _)| *text == equal[0].0).map(|&(_, id)| id).find(|id| {
            let refinement = entries.signatures[id.0 as usize].refinement.as_ref();
            refinement.is_none_or(|it| it.regex().is_ok_and(|regex| regex.is_match(text)))
        })
    }
}
