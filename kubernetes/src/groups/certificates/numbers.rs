//! Reads large numbers that are shorter than the fixed size which holds them.

use crypto_bigint::{Limb, Uint};

/// The number with these big-endian bytes, if it fits.
pub(super) fn from_bytes<const LIMBS: usize>(bytes: &[u8]) -> Option<Uint<LIMBS>> {
    let mut words = [0; LIMBS];
    for (at, &byte) in bytes.iter().rev().enumerate() {
        *words.get_mut(at / Limb::BYTES)? |= Limb::from(byte).0 << (8 * (at % Limb::BYTES));
    }
    Some(Uint::from_words(words))
}

pub(super) const fn from_hex<const LIMBS: usize>(hex: &str) -> Uint<LIMBS> {
    let (mut number, mut at) = (Uint::ZERO, 0);
    while at < hex.len() {
        let digit = (hex.as_bytes()[at] as char).to_digit(16).expect("a hexadecimal digit");
        (number, at) = (number.shl_vartime(4).bitor(&Uint::from_u32(digit)), at + 1);
    }
    number
}

#[cfg(test)]
pub(super) fn bytes_of(hex: &str) -> Vec<u8> {
    (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap()).collect()
}
