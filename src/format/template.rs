//! The one matcher for text formats: a template compiled into steps, each a value and the literal
//! text that follows it.

use super::address::parse_address;
use super::draft::Draft;
use super::escape::Escapes;
use super::field::{Encoding, Field, Miss, Outcome};
use super::guess::{Additions, end_of_word};
use super::index::{Line, Marks};
use super::names::Names;
use super::search::{find, window};
use super::time::Clock;
use super::value::short_number;

pub const MARKS: Marks = [b'"', b'\\'];

/// A template's text, as [`super::syntax`] reads it.
#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    Literal(String),
    /// With an example of the punctuation inside the value, where it has any.
    Value(Field, String),
    /// The name that the client gave, which may hold anything.
    User,
}

/// What may follow the last part.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tail {
    Nothing,
    /// Anything but a quoted field, which might be a user agent.
    Unquoted,
    Ignored,
    Additions,
}

pub struct Template {
    steps: Vec<Step>,
    tail: Tail,
    escapes: Escapes,
}

/// What the matcher keeps from line to line.
pub struct Memory {
    pub clock: Clock,
    pub additions: Additions,
}

struct Step {
    shortcut: Shortcut,
    extent: Extent,
    field: Field,
    then: Literal,
}

/// How the end of a value is found.
#[derive(Clone, Copy, PartialEq)]
enum Extent {
    /// There is only the literal.
    Empty,
    Word,
    Quoted,
    /// Quoted and the last of the line, which may have been cut short within it.
    LastQuoted,
    /// Up to the literal, whose first byte occurs so many times within the value.
    Text(u8),
    /// Unquoted although it may hold spaces: up to so many spaces before the end of the line.
    Middle(u8),
    /// Up to the time.
    User,
    Rest,
}

/// The usual pairs of extent and field, for which one jump does the work of two.
#[derive(Clone, Copy)]
enum Shortcut {
    None,
    Client,
    User,
    CommonTime,
    RequestLine,
    Status,
    Bytes,
    Referer,
    LastUserAgent,
    IgnoredWord,
}

/// Up to eight bytes, compared at once.
#[derive(Clone, Copy)]
struct Literal {
    bytes: u64,
    mask: u64,
    length: usize,
}

impl Literal {
    fn new(text: &[u8]) -> Self {
        let mask = u64::MAX.unbounded_shr(64 - 8 * text.len() as u32);
        Self { bytes: u64::from_le_bytes(window(text, 0)), mask, length: text.len() }
    }

    #[inline(always)]
    fn is_at(&self, line: Line, at: usize) -> bool {
        u64::from_le_bytes(window(line.bytes, at)) & self.mask == self.bytes
    }

    fn first(&self) -> u8 {
        self.bytes as u8
    }
}

impl Template {
    /// No two values of `parts` may touch.
    pub fn new(parts: &[Part], tail: Tail, escapes: Escapes) -> Self {
        let mut steps = Vec::new();
        for (place, part) in parts.iter().enumerate() {
            let (field, inside) = match part {
                Part::Literal(text) => {
                    let chunks = text.as_bytes().chunks(8).skip(usize::from(place > 0));
                    steps.extend(chunks.map(|text| Step::new(Extent::Empty, Field::Ignored, text)));
                    continue;
                }
                Part::Value(field, inside) => (*field, inside.as_str()),
                Part::User => (Field::Ignored, ""),
            };
            let rest = &parts[place + 1..];
            let then = match rest.first() {
                Some(Part::Literal(text)) => &text.as_bytes()[..text.len().min(8)],
                _ => b"",
            };
            let has_spaces = matches!(field, Field::UserAgent(_)) || inside.contains(' ');
            let extent = match then {
                [b'"', ..] if rest.len() == 1 && then.len() == 1 => Extent::LastQuoted,
                [b'"', ..] => Extent::Quoted,
                [] if has_spaces || tail == Tail::Nothing => Extent::Rest,
                _ if *part == Part::User && then == b" [" => Extent::User,
                b" " if matches!(field, Field::UserAgent(_)) => Extent::Middle(spaces_in(rest)),
                [] | [b' ', ..] if !has_spaces => Extent::Word,
                _ => Extent::Text(
                    inside.bytes().filter(|byte| then.starts_with(&[*byte])).count() as u8
                ),
            };
            steps.push(Step::new(extent, field, then));
        }
        Self { steps, tail, escapes }
    }

    #[inline(always)]
    pub fn read<'a>(
        &self,
        line: Line<'a, '_>,
        draft: &mut Draft<'a>,
        memory: &mut Memory,
        names: &Names,
    ) -> Outcome {
        let clock = &mut memory.clock;
        let (mut at, mut marks) = (line.start, line.marks);
        for step in &self.steps {
            let mut take =
                |field, end| draft.set(field, line.between(at, end), clock).map(|()| end);
            let end = match step.shortcut {
                Shortcut::Client => take(Field::Client, end_of_word(line, at))?,
                Shortcut::IgnoredWord => end_of_word(line, at),
                Shortcut::User if window(line.bytes, at) == *b"- [" => at + 1,
                Shortcut::RequestLine if let Some(end) = step.next_quote(line, at, &mut marks) => {
                    take(Field::RequestLine, end)?
                }
                Shortcut::Referer if let Some(end) = step.next_quote(line, at, &mut marks) => {
                    take(Field::Referer, end)?
                }
                Shortcut::LastUserAgent
                    if let Some(end) = step.next_quote(line, at, &mut marks)
                        && self.is_last_quote(line, end, marks.len() - 1) =>
                {
                    take(Field::UserAgent(Encoding::Plain), end)?
                }
                Shortcut::CommonTime
                    if step.then.is_at(line, at + 26)
                        && let Some(time) = clock.common(&window(line.bytes, at)) =>
                {
                    (draft.request.time, draft.has_time) = (time, true);
                    at + 26
                }
                Shortcut::Status
                    if let Some((code @ 100.., 3)) = short_number(window(line.bytes, at))
                        && line.byte(at + 3) == b' ' =>
                {
                    draft.request.status = Some(code as u16);
                    at + 3
                }
                Shortcut::Bytes
                    if let Some((size, length)) = short_number(window(line.bytes, at))
                        && line.byte(at + length) <= b' ' =>
                {
                    draft.request.bytes = Some(size);
                    at + length
                }
                _ => {
                    skip_marks(&mut marks, at);
                    self.any_step(step, Line { start: at, marks, ..line }, draft, clock)?
                }
            };
            if !step.then.is_at(line, end) && (step.extent != Extent::LastQuoted || end != line.end)
            {
                return Err(Miss::Format);
            }
            at = end + step.then.length;
        }
        if self.escapes == Escapes::Hash && memchr::memchr(b'#', line.text()).is_some() {
            draft.escapes = Escapes::Hash;
        }
        if at >= line.end {
            return Ok(());
        }
        match self.tail {
            Tail::Ignored => {}
            Tail::Additions => memory.additions.read(line, at, &mut draft.request, names),
            Tail::Unquoted if !line.between(at, line.end).contains(&b'"') => {}
            _ => return Err(Miss::Format),
        }
        Ok(())
    }

    /// Reads the value that `rest` starts with, and returns its end.
    #[inline(never)]
    fn any_step<'a>(
        &self,
        step: &Step,
        rest: Line<'a, '_>,
        draft: &mut Draft<'a>,
        clock: &mut Clock,
    ) -> Result<usize, Miss> {
        let end = match step.extent {
            Extent::Empty => return Ok(rest.start),
            Extent::Word => Some(end_of_word(rest, rest.start)),
            Extent::Quoted | Extent::LastQuoted => self.closing_quote(step, rest),
            Extent::Text(inside) => step.places(rest, inside.into()).next(),
            Extent::Middle(spaces) => memchr::memrchr_iter(b' ', rest.text())
                .nth(usize::from(spaces) - 1)
                .map(|at| rest.start + at),
            Extent::User => {
                // A user name ends at its first colon, so it cannot pose as a time.
                let bracketed =
                    |at| rest.between(at, find(rest.bytes, at + 2, rest.end, [b']', b'[']));
                let is_time = |text: &[u8]| {
                    text.contains(&b':') && text.get(2..).and_then(parse_address).is_none()
                };
                step.places(rest, 0).find(|&at| is_time(bracketed(at)))
            }
            Extent::Rest => Some(rest.end),
        };
        let end = end.ok_or(Miss::Format)?;
        if self.escapes == Escapes::Backslash
            && rest.marks.first().is_some_and(|&mark| (mark as usize) < end)
        {
            draft.escapes = Escapes::Backslash;
        }
        draft.set(step.field, rest.between(rest.start, end), clock)?;
        Ok(end)
    }

    /// Some servers do not escape quotes, so only one that the literal follows closes the value.
    #[inline(always)]
    fn closing_quote(&self, step: &Step, rest: Line) -> Option<usize> {
        let (mut escaped, mut fallback) = (usize::MAX, None);
        for (index, &mark) in rest.marks.iter().enumerate() {
            let mark = mark as usize;
            if mark == escaped {
                continue;
            } else if !step.then.is_at(rest, mark) {
                if self.escapes == Escapes::Backslash && rest.byte(mark) == b'\\' {
                    escaped = mark + 1;
                }
            } else if step.extent == Extent::Quoted
                || self.is_last_quote(rest, mark, rest.marks.len() - index - 1)
            {
                return Some(mark);
            } else if self.tail != Tail::Nothing && !rest.byte(mark + 1).is_ascii_alphanumeric() {
                fallback = fallback.or(Some(mark));
            }
        }
        (step.extent == Extent::LastQuoted).then(|| fallback.unwrap_or(rest.end))
    }

    /// Whether the quote at `at` can be the template's last: any that follow it come in pairs.
    #[inline(always)]
    fn is_last_quote(&self, line: Line, at: usize, marks_after: usize) -> bool {
        let can_go_on = || match self.escapes {
            _ if self.tail == Tail::Nothing || line.byte(at + 1) != b' ' => false,
            _ => {
                marks_after.is_multiple_of(2)
                    || line.byte(at + 2) == b'"' && self.escapes != Escapes::None
            }
        };
        at + 1 == line.end || can_go_on()
    }
}

impl Step {
    fn new(extent: Extent, field: Field, then: &[u8]) -> Self {
        let shortcut = match (extent, field) {
            (Extent::Word, Field::Client) => Shortcut::Client,
            (Extent::Word, Field::Status) => Shortcut::Status,
            (Extent::Word, Field::Bytes) => Shortcut::Bytes,
            (Extent::Word, Field::Ignored) => Shortcut::IgnoredWord,
            (Extent::User, _) => Shortcut::User,
            (Extent::Text(_), Field::Time) if then.starts_with(b"]") => Shortcut::CommonTime,
            (Extent::Quoted, Field::RequestLine) => Shortcut::RequestLine,
            (Extent::Quoted, Field::Referer) => Shortcut::Referer,
            (Extent::LastQuoted, Field::UserAgent(Encoding::Plain)) => Shortcut::LastUserAgent,
            _ => Shortcut::None,
        };
        Self { shortcut, extent, field, then: Literal::new(then) }
    }

    /// The next mark from `at` on, if the literal is there.
    #[inline(always)]
    fn next_quote(&self, line: Line, at: usize, marks: &mut &[u32]) -> Option<usize> {
        skip_marks(marks, at);
        marks.first().map(|&mark| mark as usize).filter(|&mark| self.then.is_at(line, mark))
    }

    /// The places of the literal, after its first byte has been passed `inside` times.
    #[inline(always)]
    fn places(&self, rest: Line, inside: usize) -> impl Iterator<Item = usize> + Clone {
        let mut from = rest.start;
        let firsts = std::iter::from_fn(move || {
            let at = find(rest.bytes, from, rest.end, [self.then.first()]);
            from = at + 1;
            (at < rest.end).then_some(at)
        });
        firsts.skip(inside).filter(move |&at| self.then.is_at(rest, at))
    }
}

#[inline(always)]
fn skip_marks(marks: &mut &[u32], at: usize) {
    while let [first, rest @ ..] = *marks
        && (*first as usize) < at
    {
        *marks = rest;
    }
}

fn spaces_in(parts: &[Part]) -> u8 {
    let spaces = parts.iter().map(|part| match part {
        Part::Literal(text) | Part::Value(_, text) => text.matches(' ').count(),
        Part::User => 0,
    });
    spaces.sum::<usize>().min(u8::MAX.into()) as u8
}
