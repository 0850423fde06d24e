//! What a single word of a user agent suggests, from data/crawlers/words.txt.

use std::ops::{BitOr, BitOrAssign};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use anyhow::{Result, bail};
use hashbrown::HashMap;

use super::built_in;
use super::words::{Word, fold};

/// A set of things that words suggest.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Signs(u16);

impl Signs {
    pub const NONE: Self = Self(0);

    // One for each list of words.txt, which says what they mean.
    pub const BROWSER: Self = Self(1);
    pub const OPEN: Self = Self(1 << 1);
    pub const DEVICE: Self = Self(1 << 2);
    pub const DESKTOP: Self = Self(1 << 3);
    pub const PLAIN: Self = Self(1 << 4);
    pub const COMMON: Self = Self(1 << 5);
    pub const DOMAIN: Self = Self(1 << 6);
    pub const ROBOT: Self = Self(1 << 7);
    pub const HINT: Self = Self(1 << 8);

    /// In no list of whole words, so it may be a name.
    pub const UNKNOWN: Self = Self(1 << 9);
    /// A substring of the catalog starts with it.
    pub const CATALOG: Self = Self(1 << 10);
    /// It starts a link.
    pub const LINK: Self = Self(1 << 11);
    /// Robots put their name after it.
    pub const INTRODUCES: Self = Self(1 << 12);
    /// A name after it is another program's.
    pub const MENTIONS: Self = Self(1 << 13);

    pub const PERSON: Self =
        Self(Self::BROWSER.0 | Self::OPEN.0 | Self::DEVICE.0 | Self::DESKTOP.0);

    /// Whether it has any of `others`.
    #[inline]
    pub fn has(self, others: Self) -> bool {
        self.0 & others.0 != 0
    }

    #[inline]
    pub fn without(self, others: Self) -> Self {
        Self(self.0 & !others.0)
    }
}

impl BitOr for Signs {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Signs {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

/// The words that give a user agent its structure.
const GRAMMAR: [(&str, Signs); 3] = [
    ("http https www", Signs::LINK),
    ("compatible gecko", Signs::INTRODUCES),
    ("like with following via not", Signs::MENTIONS),
];

const SHORTEST_STEM: usize = 3;

pub struct Vocabulary {
    /// By `Word::key`.
    words: HashMap<u64, Signs>,
    finder: AhoCorasick,
    stems: Vec<Stem>,
    starts: Vec<&'static str>,
}

struct Stem {
    text: &'static str,
    signs: Signs,
    stands_anywhere: bool,
}

impl Vocabulary {
    /// `catalog_words` are those that the catalog's substrings start with.
    pub fn new<'a>(catalog_words: impl Iterator<Item = &'a [u8]>) -> Result<Self> {
        let (mut listed, mut stems, mut starts) = (Vec::new(), Vec::new(), Vec::new());
        let mut list = "";
        let lines = built_in::WORDS.lines().filter(|line| !line.starts_with('#'));
        for word in lines.flat_map(str::split_ascii_whitespace) {
            let text = word.trim_end_matches('*');
            let stem = |signs| Stem { text, signs, stands_anywhere: text != word };
            match list {
                _ if word.starts_with('[') => list = word,
                "[browser]" => listed.push((word, Signs::BROWSER)),
                "[open]" => listed.push((word, Signs::OPEN)),
                "[device]" => listed.push((word, Signs::DEVICE)),
                "[desktop]" => listed.push((word, Signs::DESKTOP)),
                "[plain]" => listed.push((word, Signs::PLAIN)),
                "[common]" => listed.push((word, Signs::COMMON)),
                "[domain]" => listed.push((word, Signs::DOMAIN)),
                "[robot]" => stems.push(stem(Signs::ROBOT)),
                "[hint]" => stems.push(stem(Signs::HINT)),
                "[person]" => stems.push(stem(Signs::DEVICE)),
                "[start]" => starts.push(word),
                _ => bail!("words.txt has an unknown list {list}"),
            }
        }
        let finder = AhoCorasick::builder()
            .kind(Some(AhoCorasickKind::DFA))
            .ascii_case_insensitive(true)
            .prefilter(false)
            .build(stems.iter().map(|stem| stem.text))?;
        let mut vocabulary = Self { words: HashMap::with_capacity(3000), finder, stems, starts };

        for (words, signs) in GRAMMAR {
            listed.extend(words.split(' ').map(|word| (word, signs)));
        }
        for (word, signs) in listed {
            vocabulary.learn(word.as_bytes(), signs);
        }
        catalog_words.for_each(|word| vocabulary.learn(word, Signs::CATALOG));
        Ok(vocabulary)
    }

    fn learn(&mut self, word: &[u8], signs: Signs) {
        let known = self.words.entry(Word::key_of(word)).or_insert(Signs::UNKNOWN);
        *known |= signs;
        if known.has(Signs::PERSON | Signs::PLAIN | Signs::COMMON) {
            *known = known.without(Signs::UNKNOWN);
        }
    }

    #[inline]
    pub fn signs(&self, text: &[u8], word: Word) -> Signs {
        let signs = self.words.get(&word.key(text)).copied().unwrap_or(Signs::UNKNOWN);
        if signs.has(Signs::UNKNOWN | Signs::COMMON) && word.len() >= SHORTEST_STEM {
            signs | self.stems_in(&text[word.start..word.end])
        } else {
            signs
        }
    }

    /// For the programs whose names are not single words.
    pub fn starts_as_person(&self, text: &[u8]) -> bool {
        self.starts.iter().any(|start| {
            let folded = text.iter().take(start.len()).copied().map(fold);
            folded.eq(start.bytes().map(fold))
        })
    }

    fn stems_in(&self, word: &[u8]) -> Signs {
        let ends_a_part = |end: usize| match word[end..] {
            [] | [b's' | b'S'] => true,
            [b's', next, ..] | [next, ..] => {
                next.is_ascii_uppercase() && word[end - 1].is_ascii_lowercase()
            }
        };
        self.finder.find_overlapping_iter(word).fold(Signs::NONE, |signs, found| {
            let stem = &self.stems[found.pattern()];
            let counts = stem.stands_anywhere || ends_a_part(found.end());
            if counts { signs | stem.signs } else { signs }
        })
    }
}
