//! RSASSA-PSS with SHA-256 and a salt of any length (RFC 8017, section 9.1.2).
//!
//! A kubelet signs with the longest salt, and `ring` verifies only one as long as the digest.

use num_bigint::BigUint;
use ring::digest::{SHA256, SHA256_OUTPUT_LEN, digest};

/// The signature has as many bytes as the modulus. The other numbers are big-endian too.
pub(super) fn verifies(modulus: &[u8], exponent: &[u8], message: &[u8], signature: &[u8]) -> bool {
    let [modulus, exponent, signature] = [modulus, exponent, signature].map(BigUint::from_bytes_be);
    if signature >= modulus || exponent.bits() > 31 {
        return false;
    }
    let (opened, bits) = (signature.modpow(&exponent, &modulus), modulus.bits() as usize - 1);
    let (mut encoded, len) = (opened.to_bytes_le(), bits.div_ceil(8));
    encoded.resize(len, 0);
    encoded.reverse();
    let Some((masked, [hash @ .., 0xbc])) =
        encoded.split_last_chunk_mut::<{ SHA256_OUTPUT_LEN + 1 }>()
    else {
        return false;
    };
    for (counter, chunk) in (0u32..).zip(masked.chunks_mut(SHA256_OUTPUT_LEN)) {
        let mask = digest(&SHA256, &[&hash[..], &counter.to_be_bytes()].concat());
        chunk.iter_mut().zip(mask.as_ref()).for_each(|(byte, mask)| *byte ^= mask);
    }
    masked.iter_mut().take(1).for_each(|first| *first &= 0xff >> (8 * len - bits));
    let zeros = masked.iter().take_while(|&&byte| byte == 0).count();
    let [1, salt @ ..] = &masked[zeros..] else { return false };
    let salted = [&[0; 8], digest(&SHA256, message).as_ref(), salt].concat();
    opened.bits() as usize <= bits && digest(&SHA256, &salted).as_ref() == hash
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn verifies_what_openssl_signed_with_the_longest_salt() {
        let [modulus, signature] = [
            "95A433752BCC3A6031876689232B0E58ACBE00646E0AF31E2604C4C7F2BC2527\
             6A3E6027A7FEDB90B0BF835EA2D3DA4203CCEB39D964F8FDF1B3D28162832E17",
            "2cc3b642945f5ab2c7b30c131625c09468d9261b099512f4f8ca96ee049ce3e2\
             95032b531672d4be3404b321e98d2eddeab4978bd632915fa19b08e4991bba18",
        ]
        .map(|hex| BigUint::parse_bytes(hex.as_bytes(), 16).unwrap().to_bytes_be());
        assert!(verifies(&modulus, &[1, 0, 1], b"u1", &signature));
        assert!(!verifies(&modulus, &[1, 0, 1], b"u2", &signature));
    }
}
