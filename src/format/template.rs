//! The one matcher for text formats: a template compiled into steps, each a value and the literal
//! text that follows it.

use anyhow::{Result, ensure};

use super::address::parse_address;
use super::combined::{self, Shortcut};
use super::draft::Draft;
use super::escape::Escapes;
use super::field::{Field, Miss, Outcome};
use super::guess::{Additions, end_of_word};
use super::index::{Line, Marks};
use super::names::Names;
use super::plan::{Plan, Span};
use super::request::Request;
use super::search::{find, find_nth, window};
use super::time::Clock;

/// Far more than any server's format has.
const MAX_STEPS: usize = 256;

pub const MARKS: Marks = [b'"', b'\\'];

/// The example for a value that may be a list.
pub const LIST: &str = ",";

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
    /// Those before the run that [`combined`] can take at once, or all if there is none.
    before: Walk,
    run: Walk,
    after: Walk,
    tail: Tail,
    escapes: Escapes,
}

/// What the matcher keeps from line to line.
pub struct Memory {
    pub clock: Clock,
    pub shortcut: Shortcut,
    additions: Additions,
    spans: [Span; MAX_STEPS],
}

impl Memory {
    pub fn new(clock: Clock) -> Self {
        Self {
            clock,
            shortcut: Shortcut::default(),
            additions: Additions::default(),
            spans: [(0, 0); _],
        }
    }
}

/// Steps, and what becomes of their values.
struct Walk {
    steps: Vec<Step>,
    plan: Plan,
}

struct Step {
    extent: Extent,
    field: Field,
    then: Literal,
}

/// How the end of a value is found.
#[derive(Clone, Copy, PartialEq)]
enum Extent {
    /// There is only the literal.
    Empty,
    /// Up to so many spaces: a run of words that are all ignored.
    Words(u8),
    /// A word, or several that commas or colons join.
    List,
    Quoted,
    /// Quoted, and not ended by a quote that its URL ends in.
    Request,
    /// Quoted and the last of the line, which may have been cut short within it.
    LastQuoted,
    /// Up to the literal, or if that starts with a space, up to the first space.
    Until,
    /// The same for text that may hold escapes, and the literal's first byte so many times.
    Text(u8),
    /// Unquoted although it may hold spaces: up to so many spaces before the end of the line.
    Middle(u8),
    /// Up to the time.
    User,
    Rest,
}

/// Up to eight bytes, compared at once.
#[derive(Clone, Copy, PartialEq)]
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
    pub fn new(parts: &[Part], tail: Tail, escapes: Escapes) -> Result<Self> {
        let mut before = steps(parts, tail);
        ensure!(before.len() <= MAX_STEPS, "the format is too long");
        let is_run = |steps: &[Step]| {
            steps.iter().zip(combined::RUN).all(|(step, (field, then))| {
                let is_agent = matches!(field, Field::UserAgent(_)) && step.then.first() == b'"';
                step.field == field && (is_agent || step.then == Literal::new(then.as_bytes()))
            })
        };
        let (run, after) = match before.windows(combined::RUN.len()).position(is_run) {
            Some(place) => {
                let after = before.split_off(place + combined::RUN.len());
                (before.split_off(place), after)
            }
            None => Default::default(),
        };
        let [before, run, after] = [before, run, after].map(|steps| Walk {
            plan: Plan::new(steps.iter().map(|step| step.field).enumerate(), false),
            steps,
        });
        Ok(Self { before, run, after, tail, escapes })
    }

    /// Whether it starts with the run, and may end there.
    pub fn is_combined(&self) -> bool {
        let is_last = |step: &Step| step.extent == Extent::LastQuoted;
        self.before.steps.is_empty() && self.run.steps.last().is_some_and(is_last)
    }

    #[inline(always)]
    pub fn read<'a>(
        &self,
        line: &Line<'a, '_>,
        draft: &mut Draft<'a>,
        memory: &mut Memory,
        names: &Names,
    ) -> Outcome {
        let mut at = line.start;
        if !self.before.steps.is_empty() {
            at = self.walk(&self.before, line, at, draft, memory)?;
        }
        if let Some(agent) = self.run.steps.last() {
            let rest = line.from(at);
            at = if let [_, _, _, _, _, end, others @ ..] = rest.marks
                && self.closes(agent, rest, *end as usize, others.len())
                && let Some(request) = memory.shortcut.read(rest, &mut memory.clock)
            {
                let Request { forwarded_for, host, server_micros, cache, .. } = draft.request;
                draft.request = Request { forwarded_for, host, server_micros, cache, ..request };
                draft.has_time = true;
                *end as usize + agent.then.length
            } else {
                self.walk(&self.run, line, at, draft, memory)?
            };
        }
        if !self.after.steps.is_empty() {
            at = self.walk(&self.after, line, at, draft, memory)?;
        }
        match self.tail {
            _ if at >= line.end => {}
            Tail::Ignored => {}
            Tail::Additions => memory.additions.read(*line, at, &mut draft.request, names),
            Tail::Unquoted if !line.between(at, line.end).contains(&b'"') => {}
            _ => return Err(Miss::Format),
        }
        Ok(())
    }

    /// Returns where the steps end.
    #[inline(never)]
    fn walk<'a>(
        &self,
        walk: &Walk,
        line: &Line<'a, '_>,
        mut at: usize,
        draft: &mut Draft<'a>,
        memory: &mut Memory,
    ) -> Result<usize, Miss> {
        if self.escapes == Escapes::Hash && memchr::memchr(b'#', line.text()).is_some() {
            draft.escapes = Escapes::Hash;
        }
        let mut rest = *line;
        for (step, span) in walk.steps.iter().zip(&mut memory.spans) {
            let likely = match step.extent {
                Extent::Until => find(rest.bytes, at, rest.end, [step.then.first()]),
                Extent::Words(count) => find_nth(rest.bytes, at, rest.end, b' ', count.into()),
                Extent::List => end_of_word(rest, at),
                Extent::Quoted => {
                    rest = rest.from(at);
                    rest.marks.first().map_or(rest.end, |&mark| mark as usize)
                }
                Extent::Request | Extent::LastQuoted => {
                    rest = rest.from(at);
                    match rest.marks {
                        [mark, others @ ..]
                            if self.closes(step, rest, *mark as usize, others.len()) =>
                        {
                            *mark as usize
                        }
                        _ => usize::MAX,
                    }
                }
                _ => usize::MAX,
            };
            let end = if likely != usize::MAX && step.then.is_at(rest, likely) {
                likely
            } else {
                self.search(step, line, at, draft).ok_or(Miss::Format)?
            };
            *span = (at as u32, end as u32);
            at = end + step.then.length;
        }
        walk.plan.fill(line.bytes, &memory.spans, draft, &mut memory.clock)?;
        Ok(at)
    }

    /// The end of the value that starts at `at`, when it is not at the first likely place.
    #[inline(never)]
    fn search(&self, step: &Step, line: &Line, at: usize, draft: &mut Draft) -> Option<usize> {
        let rest = line.from(at);
        let end = match step.extent {
            Extent::Words(_) | Extent::List => None,
            Extent::Until if step.then.first() == b' ' => None,
            Extent::Empty => Some(rest.start).filter(|&at| step.then.is_at(rest, at)),
            Extent::Quoted | Extent::Request | Extent::LastQuoted => self.closing_quote(step, rest),
            Extent::Until => step.places(rest, 0).next(),
            Extent::Text(inside) => step.places(rest, inside.into()).next(),
            Extent::Middle(spaces) => memchr::memrchr_iter(b' ', rest.text())
                .nth(usize::from(spaces) - 1)
                .map(|at| rest.start + at),
            Extent::User => {
                // A user name ends at its first colon, so it cannot pose as a time.
                let is_time = |text: &[u8]| text.contains(&b':') && parse_address(text).is_none();
                let closing = |at| find(rest.bytes, at, rest.end, [b']', b'[']);
                step.places(rest, 0).find(|at| is_time(rest.between(at + 2, closing(at + 2))))
            }
            Extent::Rest => Some(rest.end),
        }?;
        let value = rest.between(at, end);
        if self.escapes == Escapes::Backslash && value.contains(&b'\\') {
            draft.escapes = Escapes::Backslash;
        }
        // Servers log no NUL, so this is the stump of a line, padding, and another line.
        (!value.contains(&0)).then_some(end)
    }

    /// Some servers do not escape quotes, so only one that the literal follows closes the value.
    fn closing_quote(&self, step: &Step, rest: Line) -> Option<usize> {
        let (mut escaped, mut fallback) = (usize::MAX, None);
        for (index, &mark) in rest.marks.iter().enumerate() {
            let mark = mark as usize;
            if mark == escaped {
                continue;
            } else if self.closes(step, rest, mark, rest.marks.len() - index - 1) {
                return Some(mark);
            } else if rest.byte(mark) == b'\\' {
                escaped = if self.escapes == Escapes::Backslash { mark + 1 } else { escaped };
            } else if self.tail != Tail::Nothing && !rest.byte(mark + 1).is_ascii_alphanumeric() {
                fallback = fallback.or(Some(mark));
            }
        }
        (step.extent == Extent::LastQuoted).then(|| fallback.unwrap_or(rest.end))
    }

    /// Whether the mark at `at` can close the step's value. Any that follow the last come in pairs.
    #[inline(always)]
    fn closes(&self, step: &Step, line: Line, at: usize, marks_after: usize) -> bool {
        step.then.is_at(line, at)
            && match step.extent {
                _ if at + 1 == line.end => true,
                Extent::Request => !window::<8>(line.bytes, at).starts_with(b"\" HTTP/"),
                Extent::LastQuoted => {
                    let is_paired = marks_after.is_multiple_of(2) || line.byte(at + 2) == b'"';
                    self.tail != Tail::Nothing && line.byte(at + 1) == b' ' && is_paired
                }
                _ => true,
            }
    }
}

impl Step {
    /// The places of the literal, after its first byte has been passed `inside` times.
    #[inline(always)]
    fn places(&self, rest: Line, inside: usize) -> impl Iterator<Item = usize> {
        let mut from = rest.start;
        let firsts = std::iter::from_fn(move || {
            let at = find(rest.bytes, from, rest.end, [self.then.first()]);
            from = at + 1;
            (at < rest.end).then_some(at)
        });
        firsts.skip(inside).filter(move |&at| self.then.is_at(rest, at))
    }
}

fn steps(parts: &[Part], tail: Tail) -> Vec<Step> {
    let mut steps: Vec<Step> = Vec::new();
    for (place, part) in parts.iter().enumerate() {
        let (field, inside) = match part {
            Part::Literal(text) => {
                let chunks = text.as_bytes().chunks(8).skip(usize::from(place > 0));
                let step = |text| Step {
                    extent: Extent::Empty,
                    field: Field::Ignored,
                    then: Literal::new(text),
                };
                steps.extend(chunks.map(step));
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
        let is_agent = matches!(field, Field::UserAgent(_));
        let is_free = is_agent
            || matches!(
                field,
                Field::RequestLine | Field::Url | Field::Path | Field::Query | Field::Referer
            );
        let (is_list, inside) = if inside == LIST { (true, "") } else { (false, inside) };
        let inner = inside.bytes().filter(|byte| then.starts_with(&[*byte])).count() as u8;
        let is_list = is_list || matches!(field, Field::Client | Field::ForwardedFor | Field::Host);
        let extent = match then {
            b"\"" if rest.len() == 1 => Extent::LastQuoted,
            [b'"', ..] if field == Field::RequestLine => Extent::Request,
            [b'"', ..] => Extent::Quoted,
            [] if is_free || inside.contains(' ') || tail == Tail::Nothing => Extent::Rest,
            b" [" if *part == Part::User => Extent::User,
            b" " if is_agent => Extent::Middle(spaces_in(rest)),
            [] | [b' ', ..] if is_list => Extent::List,
            _ if is_free || inner > 0 => Extent::Text(inner),
            [] => Extent::Words(1),
            _ => Extent::Until,
        };
        let is_skipped_word = |extent, field| {
            matches!((extent, field), (Extent::Until | Extent::Words(..32), Field::Ignored))
        };
        let step = Step { extent, field, then: Literal::new(then) };
        match steps.last_mut() {
            Some(last)
                if is_skipped_word(last.extent, last.field)
                    && last.then == Literal::new(b" ")
                    && is_skipped_word(extent, field)
                    && then.starts_with(b" ") =>
            {
                let count = if let Extent::Words(count) = last.extent { count } else { 1 };
                *last = Step { extent: Extent::Words(count + 1), ..step };
            }
            _ => steps.push(step),
        }
    }
    steps
}

fn spaces_in(parts: &[Part]) -> u8 {
    let spaces = parts.iter().map(|part| match part {
        Part::Literal(text) | Part::Value(_, text) => text.matches(' ').count(),
        Part::User => 0,
    });
    spaces.sum::<usize>().min(u8::MAX.into()) as u8
}
