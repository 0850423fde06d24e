//! Reads a JSON object for the keys that [`super::names`] knows.
//!
//! The lines of a log nearly always repeat their keys in one order, so each key remembers which
//! came next, and one comparison usually takes the place of reading a key and looking it up. No
//! JSON library would do: nginx without `escape=json` writes `\x22`, and with it `"size":,`.

use foldhash::HashMap;

use super::draft::Draft;
use super::escape::Escapes;
use super::field::{Field, Miss, Outcome};
use super::index::Line;
use super::names::{MAX_NAMES, Name, Names};
use super::search::find;
use super::time::Clock;

pub const MAX_DEPTH: usize = 64;
/// Clients choose the names of their headers, so there is no end of keys.
const MAX_KEYS: usize = 4096;
const MAX_PATH: usize = 128;

/// The key of a whole record.
const ROOT: usize = 0;
/// Stands for every key that is not worth learning.
const UNKNOWN: usize = 1;

pub struct Json {
    keys: Vec<Key>,
    /// A bit for each name that the record has.
    present: [u64; MAX_NAMES / 64],
    values: [(u32, u32); MAX_NAMES],
    has_escapes: bool,
}

struct Key {
    /// As written, from the comma or brace before it up to its value.
    text: Box<[u8]>,
    /// The keys that lead to it, joined by dots.
    path: Vec<u8>,
    name: Option<Name>,
    members: HashMap<Box<[u8]>, usize>,
    /// The key that followed it last time.
    next: usize,
    /// The key that its object began with last time.
    first: usize,
}

impl Key {
    fn new(text: &[u8], path: Vec<u8>, name: Option<Name>) -> Self {
        Self {
            text: text.into(),
            path,
            name,
            members: HashMap::default(),
            next: UNKNOWN,
            first: UNKNOWN,
        }
    }
}

impl Json {
    pub fn new() -> Self {
        Self { keys: Vec::new(), present: [0; _], values: [(0, 0); _], has_escapes: false }
    }

    /// A record that is not a request is [`Miss::Skipped`] if it has a message, which is then the
    /// draft's `line`.
    #[inline]
    pub fn read<'a>(
        &mut self,
        line: Line<'a, '_>,
        draft: &mut Draft<'a>,
        clock: &mut Clock,
        names: &Names,
    ) -> Outcome {
        if !(1..MAX_KEYS).contains(&self.keys.len()) {
            self.keys = [ROOT, UNKNOWN].map(|_| Key::new(b"", Vec::new(), None)).into();
        }
        (self.present, self.has_escapes) = ([0; _], false);
        if line.byte(line.start) != b'{' {
            return Err(Miss::Format);
        }
        let end = self.object(line, line.start, ROOT, 1, names).ok_or(Miss::Json)?;
        if end != line.end
            && !line.between(end, line.end).iter().all(|byte| b", \t\r".contains(byte))
        {
            return Err(Miss::Json);
        }
        if self.has_escapes {
            draft.escapes = Escapes::Backslash;
        }

        let has = |name: Name| self.present[name / 64] >> (name % 64) & 1 != 0;
        let (mut time_miss, mut is_message) = (Miss::NoTime, false);
        for (word, mut bits) in self.present.into_iter().enumerate() {
            while bits != 0 {
                let name = word * 64 + bits.trailing_zeros() as usize;
                bits &= bits - 1;
                let (field, (start, end)) = (names.meaning(name, has), self.values[name]);
                is_message |= matches!(field, Field::Line | Field::Level);
                match draft.offer(field, line.between(start as usize, end as usize), clock) {
                    Err(Miss::Skipped) => return Err(Miss::Skipped),
                    Err(miss @ (Miss::Time | Miss::DateOrder)) => time_miss = miss,
                    // Some other program's `"status":"ok"`, or a worse name may yet have it.
                    _ => {}
                }
            }
        }
        match (draft.is_request(), draft.has_time) {
            (true, true) => Ok(()),
            (true, false) => Err(time_miss),
            (false, _) => Err(if is_message { Miss::Skipped } else { Miss::Keys }),
        }
    }

    /// Reads the object whose brace is at `at`, and returns its end.
    fn object(
        &mut self,
        line: Line,
        mut at: usize,
        parent: usize,
        depth: usize,
        names: &Names,
    ) -> Option<usize> {
        let mut previous: Option<usize> = None;
        let mut key = self.keys[parent].first;
        loop {
            let expected = &self.keys[key].text;
            if key != UNKNOWN && line.between(at, line.end).starts_with(expected) {
                at += expected.len();
            } else {
                let after_brace = at + usize::from(previous.is_none());
                let next = skip_space(line, after_brace);
                if line.byte(next) == b'}' {
                    return (next < line.end).then_some(next + 1);
                }
                let (name, value) = member(line, next, previous.is_some())?;
                key = self.learn(parent, line.between(at, value), name, names);
                match previous {
                    Some(previous) => self.keys[previous].next = key,
                    None => self.keys[parent].first = key,
                }
                at = value;
            }
            at = self.value(line, at, key, depth, names)?;
            (previous, key) = (Some(key), self.keys[key].next);
        }
    }

    #[inline(always)]
    fn value(
        &mut self,
        line: Line,
        mut at: usize,
        key: usize,
        depth: usize,
        names: &Names,
    ) -> Option<usize> {
        if line.byte(at) <= b' ' {
            at = skip_space(line, at);
        }
        let (start, end, after) = match line.byte(at) {
            b'"' => {
                let (end, has_escapes) = end_of_string(line, at + 1)?;
                self.has_escapes |= has_escapes && self.keys[key].name.is_some();
                (at + 1, end, end + 1)
            }
            b'{' | b'[' if depth >= MAX_DEPTH => return None,
            b'{' => return self.object(line, at, key, depth + 1, names),
            b'[' => return self.array(line, at, key, depth + 1, names),
            first => {
                let after = end_of_bare(line, at);
                let length =
                    if first == b'n' { 0 } else { line.between(at, after).trim_ascii_end().len() };
                (at, at + length, after)
            }
        };
        if let Some(name) = self.keys[key].name {
            self.present[name / 64] |= 1 << (name % 64);
            self.values[name] = (start as u32, end as u32);
        }
        Some(after)
    }

    /// The key's value is the last element: of a repeated header, the one that a proxy added.
    #[inline(never)]
    fn array(
        &mut self,
        line: Line,
        mut at: usize,
        key: usize,
        depth: usize,
        names: &Names,
    ) -> Option<usize> {
        loop {
            at = skip_space(line, at + 1);
            if line.byte(at) != b']' {
                let key = if line.byte(at) == b'{' { UNKNOWN } else { key };
                at = skip_space(line, self.value(line, at, key, depth, names)?);
            }
            match line.byte(at) {
                _ if at >= line.end => return None,
                b']' => return Some(at + 1),
                b',' => {}
                _ => return None,
            }
        }
    }

    fn learn(&mut self, parent: usize, text: &[u8], name: &[u8], names: &Names) -> usize {
        let Key { path, members, .. } = &self.keys[parent];
        if parent == UNKNOWN || path.len() + name.len() > MAX_PATH {
            return UNKNOWN;
        }
        if let Some(&key) = members.get(text) {
            return key;
        }
        let path = if parent == ROOT { name.to_vec() } else { [path, &b"."[..], name].concat() };
        let (key, name) = (self.keys.len(), names.find(&path));
        self.keys.push(Key::new(text, path, name));
        self.keys[parent].members.insert(text.into(), key);
        key
    }
}

/// Reads `"key":`, after a comma if there must be one, and returns the key and the value's place.
fn member<'a>(line: Line<'a, '_>, mut at: usize, needs_comma: bool) -> Option<(&'a [u8], usize)> {
    if needs_comma {
        at = (line.byte(at) == b',').then(|| skip_space(line, at + 1))?;
    }
    if line.byte(at) != b'"' {
        return None;
    }
    let (end, _) = end_of_string(line, at + 1)?;
    let colon = skip_space(line, end + 1);
    (colon < line.end && line.byte(colon) == b':')
        .then(|| (line.between(at + 1, end), skip_space(line, colon + 1)))
}

/// The place of the closing quote, and whether an escape comes before it.
#[inline(always)]
pub fn end_of_string(line: Line, mut at: usize) -> Option<(usize, bool)> {
    let mut has_escapes = false;
    loop {
        at = find(line.bytes, at, line.end, [b'"', b'\\']);
        if at >= line.end {
            return None;
        } else if line.byte(at) == b'"' {
            return Some((at, has_escapes));
        }
        (at, has_escapes) = (at + 2, true);
    }
}

/// A number, a word or nothing; or nginx's unquoted list of numbers, `0.010, 0.002`.
#[inline(always)]
fn end_of_bare(line: Line, mut at: usize) -> usize {
    loop {
        at = find(line.bytes, at, line.end, [b',', b'}', b']', b'"']);
        if !matches!(line.between(at, at + 3), [b',', b' ', b'0'..=b'9' | b'-']) || at >= line.end {
            return at;
        }
        at += 1;
    }
}

#[inline]
fn skip_space(line: Line, mut at: usize) -> usize {
    while at < line.end && line.byte(at).is_ascii_whitespace() {
        at += 1;
    }
    at
}
