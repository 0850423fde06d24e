//! Keeps strangers' text inert.

use std::borrow::Cow;

/// Whether a character would move a terminal's cursor or reorder its text.
pub fn is_active(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Spells out the characters that would move a terminal's cursor or reorder its text.
pub fn printable(text: &str) -> Cow<'_, str> {
    spell_out(text, is_active)
}

/// Replaces the chosen characters with escapes such as `\n` and `\u{1b}`.
pub fn spell_out(text: &str, is_chosen: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !text.contains(&is_chosen) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::with_capacity(text.len() + 8);
    for character in text.chars() {
        if is_chosen(character) {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    Cow::Owned(escaped)
}
