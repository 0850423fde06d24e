//! Reads times. The usual spellings take a few nanoseconds, as the date is that of the line before.

use jiff::SignedDuration;
use jiff::civil::{self, DateTime};
use jiff::tz::TimeZone;

use super::calendar::{self, DateOrder, Stamp};
use super::field::Miss;
use super::search::{digits, window};
use super::value::number;

const DAY: i64 = 86_400;
const YEAR_3000: i64 = 32_503_680_000;

/// What a file as a whole tells about its times.
#[derive(Clone, Copy, Default)]
pub struct Habits {
    pub order: Option<DateOrder>,
    /// Times may be a count of days, or a date alone.
    pub is_spreadsheet: bool,
}

/// All that it remembers are answers that it would give again.
pub struct Clock {
    zone: TimeZone,
    pub habits: Habits,
    /// The last date and offset in the common log format, and their midnight.
    midnight: ([u64; 3], i64),
    /// The last date in another usual spelling, and its number.
    day: (u128, i32),
    /// The last minute without an offset, and the zone's offset then.
    offset: (i64, i64),
}

impl Clock {
    pub fn new(zone: TimeZone) -> Self {
        Self {
            zone,
            habits: Habits::default(),
            midnight: ([u64::MAX; 3], 0),
            day: (u128::MAX, 0),
            offset: (i64::MAX, 0),
        }
    }

    /// Reads `10/Mar/2025:13:55:36 +0100` and nothing else.
    #[inline(always)]
    pub fn common(&mut self, text: &[u8; 26]) -> Option<i64> {
        let word = |at| u64::from_le_bytes(window(text, at));
        let second = time_of_day(word(12))?;
        let key = [word(0), word(4), word(18) >> 16];
        if key[0] ^ self.midnight.0[0] | key[1] ^ self.midnight.0[1] | key[2] ^ self.midnight.0[2]
            != 0
        {
            self.midnight = (key, common_midnight(text)?);
        }
        Some(self.midnight.1 + i64::from(second))
    }

    /// Reads a time, a date or a time of day in any spelling.
    #[inline]
    pub fn stamp(&mut self, text: &[u8]) -> Result<Stamp, Miss> {
        match self.usual(text).or_else(|| epoch(text)) {
            Some(stamp) => Ok(stamp),
            None if self.habits.is_spreadsheet && digits(text) == 5 => {
                serial(text).ok_or(Miss::Time)
            }
            None => calendar::read(text, self.habits.order),
        }
    }

    #[inline]
    fn usual(&mut self, text: &[u8]) -> Option<Stamp> {
        let date_length = match *text {
            [_, _, _, _, b'-', _, _, b'-', _, _, ..] => 10,
            [_, _, b'/', _, _, b'a'..=b'z', b'/', _, _, _, _, ..] => 11,
            [_, _, b':', _, _, b':', _, _] => {
                let second = time_of_day(u64::from_le_bytes(window(text, 0)))?;
                return Some(Stamp { second: Some(second), ..Stamp::default() });
            }
            _ => return None,
        };
        let (date, rest) = text.split_at(date_length);
        let word = |at| u128::from(u64::from_le_bytes(window(date, at)));
        let key = word(0) << 32 | word(date_length - 8) >> 40 << 8 | date_length as u128;
        if key != self.day.0 {
            self.day = (key, calendar::read(date, None).ok()?.day?);
        }
        let day = Some(self.day.1);
        let [b'T' | b' ' | b':', rest @ ..] = rest else {
            return rest.is_empty().then_some(Stamp { day, ..Stamp::default() });
        };
        let (clock, rest) = rest.split_first_chunk()?;
        let rest = rest.strip_prefix(b".").map_or(rest, |decimals| &decimals[digits(decimals)..]);
        let offset = match rest {
            b"" => None,
            b"Z" | b"+00:00" => Some(0),
            _ => Some(calendar::offset(rest.trim_ascii_start())?),
        };
        Some(Stamp { day, second: Some(time_of_day(u64::from_le_bytes(*clock))?), offset })
    }

    /// Seconds since the epoch. Without an offset, the time is in the zone of `--log-timezone`.
    #[inline]
    pub fn resolve(&mut self, day: i32, second: u32, offset: Option<i32>) -> Result<i64, Miss> {
        let local = i64::from(day) * DAY + i64::from(second);
        let offset = match offset {
            Some(offset) => offset.into(),
            None => self.offset_at(local.div_euclid(60)).ok_or(Miss::Time)?,
        };
        Some(local - offset).filter(|time| (0..YEAR_3000).contains(time)).ok_or(Miss::Time)
    }

    fn offset_at(&mut self, minute: i64) -> Option<i64> {
        const EPOCH: DateTime = civil::date(1970, 1, 1).at(0, 0, 0, 0);
        if minute != self.offset.0 {
            let local = EPOCH.checked_add(SignedDuration::from_mins(minute)).ok()?;
            let time = self.zone.to_timestamp(local).ok()?.as_second();
            self.offset = (minute, minute * 60 - time);
        }
        Some(self.offset.1)
    }

    /// The microseconds from `start` to `end`, unless both are whole seconds.
    pub fn between(&mut self, start: &[u8], end: &[u8]) -> Option<u64> {
        let mut read = |text| {
            let stamp = self.stamp(text).ok()?;
            Some((self.resolve(stamp.day?, stamp.second?, stamp.offset).ok()?, fraction(text)?))
        };
        let (start, end) = (read(start)?, read(end)?);
        u64::try_from((end.0 - start.0) * 1_000_000 + end.1 - start.1).ok()
    }
}

/// Reads `13:55:36` as seconds.
#[inline(always)]
fn time_of_day(text: u64) -> Option<u32> {
    let values = text ^ u64::from_le_bytes(*b"00:00:00");
    let excess = values.wrapping_add(0x7676_7f76_767f_7676) | values;
    let pairs = values.wrapping_mul(10).wrapping_add(values >> 8);
    let [hour, minute, second] = [0, 24, 48].map(|shift| u32::from((pairs >> shift) as u8));
    let is_valid =
        (excess & 0x8080_8080_8080_8080 == 0) & (hour < 24) & (minute < 60) & (second < 60);
    is_valid.then_some(hour * 3600 + minute * 60 + second)
}

#[cold]
fn common_midnight(text: &[u8; 26]) -> Option<i64> {
    if (text[2], text[6], text[11], text[20]) != (b'/', b'/', b':', b' ') {
        return None;
    }
    let day = i64::from(calendar::read(&text[..11], None).ok()?.day?);
    let midnight = day * DAY - i64::from(calendar::offset(&text[21..])?);
    (0..YEAR_3000 - DAY).contains(&midnight).then_some(midnight)
}

/// Seconds, milliseconds, microseconds or nanoseconds since the epoch, told apart by their digits.
#[inline]
fn epoch(text: &[u8]) -> Option<Stamp> {
    let (whole, rest) = text.split_at(digits(text));
    let seconds = match (whole.len(), rest) {
        (10 | 13 | 16 | 19, []) => number(&whole[..10])?,
        (10 | 13, [b'.' | b',', decimals @ ..]) if digits(decimals) == decimals.len() => {
            number(&whole[..10])?
        }
        // `1.741611336123e+09`, but not a spreadsheet's `1.74161E+09`, which has lost the hour.
        (1, [b'.', decimals @ ..]) if digits(decimals) >= 9 && decimals.contains(&b'e') => {
            number(whole)? * 1_000_000_000 + number(&decimals[..9])?
        }
        _ => return None,
    };
    Some(Stamp { offset: Some(0), ..Stamp::from_seconds(seconds as i64) })
}

/// A spreadsheet's count of days since 1899-12-30.
fn serial(text: &[u8]) -> Option<Stamp> {
    const DAYS_TO_1970: f64 = 25_569.0;
    let days: f64 = str::from_utf8(text).ok()?.replace(',', ".").parse().ok()?;
    (days < 100_000.0)
        .then(|| Stamp::from_seconds(((days - DAYS_TO_1970) * DAY as f64).round() as i64))
}

/// The microseconds within the second, if the time has any decimals.
fn fraction(text: &[u8]) -> Option<i64> {
    let decimals = match memchr::memchr(b'.', text) {
        Some(point) => &text[point + 1..][..digits(&text[point + 1..])],
        None => text.get(10..).filter(|_| text.len() > 10 && digits(text) == text.len())?,
    };
    let digit = |place| decimals.get(place).map_or(0, |digit| i64::from(digit & 0xf));
    Some((0..6).fold(0, |micros, place| micros * 10 + digit(place)))
}
