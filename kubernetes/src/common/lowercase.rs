//! The names that the server lowercases before it checks them.

use crate::language::Format;

/// The longest text that any such format admits: a label's key.
const MAX_BYTES: usize = 253 + 1 + 63;

/// Whether a format of ASCII names admits `text` once Go has lowercased it.
pub(crate) fn admits_lowercased(format: Format, text: &str) -> bool {
    if format.admits(text) && !text.bytes().any(|byte| byte.is_ascii_uppercase()) {
        return true;
    }
    // Go maps each character to a single one, and that makes two others into ASCII letters.
    let mut letters = text.chars().filter_map(|c| c.to_lowercase().next());
    let mut lower = [0; MAX_BYTES];
    let slots = lower.iter_mut().zip(letters.by_ref());
    let len = slots.map(|(byte, letter)| *byte = u8::try_from(letter).unwrap_or(0xff)).count();
    letters.next().is_none() && str::from_utf8(&lower[..len]).is_ok_and(|it| format.admits(it))
}
