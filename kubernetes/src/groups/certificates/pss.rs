//! RSASSA-PSS with SHA-256 and a salt of any length (RFC 8017, section 9.1.2).
//!
//! A kubelet signs with the longest salt, and `ring` verifies only one as long as the digest.

use crypto_bigint::modular::{FixedMontyForm, FixedMontyParams};
use crypto_bigint::{U64, U4096};
use ring::digest::{Context, Digest, SHA256, SHA256_OUTPUT_LEN};

use super::numbers::from_bytes;

/// The signature has as many bytes as the modulus. The other numbers are big-endian too.
pub(super) fn verifies(modulus: &[u8], exponent: &[u8], message: &[u8], signature: &[u8]) -> bool {
    let Some((opened, bits)) = open(modulus, exponent, signature) else { return false };
    let (mut bytes, len) = (opened.to_be_bytes(), bits.div_ceil(8));
    let encoded = &mut bytes.as_mut()[U4096::BYTES - len..];
    let Some((masked, [hash @ .., 0xbc])) =
        encoded.split_last_chunk_mut::<{ SHA256_OUTPUT_LEN + 1 }>()
    else {
        return false;
    };
    for (counter, chunk) in (0u32..).zip(masked.chunks_mut(SHA256_OUTPUT_LEN)) {
        let mask = digest(&[hash, &counter.to_be_bytes()]);
        chunk.iter_mut().zip(mask.as_ref()).for_each(|(byte, mask)| *byte ^= mask);
    }
    masked.iter_mut().take(1).for_each(|first| *first &= 0xff >> (8 * len - bits));
    let zeros = masked.iter().take_while(|&&byte| byte == 0).count();
    let [1, salt @ ..] = &masked[zeros..] else { return false };
    digest(&[&[0; 8], digest(&[message]).as_ref(), salt]).as_ref() == hash
}

/// The number that was signed, and how many bits it was written in.
fn open(modulus: &[u8], exponent: &[u8], signature: &[u8]) -> Option<(U4096, usize)> {
    let (modulus, exponent): (U4096, U64) = (from_bytes(modulus)?, from_bytes(exponent)?);
    let signature =
        from_bytes(signature).filter(|it| *it < modulus && exponent.bit_width() <= 31)?;
    let parameters = FixedMontyParams::new_vartime(modulus.to_odd().into_option()?);
    let opened = FixedMontyForm::new(&signature, &parameters).pow_vartime(&exponent).retrieve();
    (opened.bit_width() < modulus.bit_width()).then(|| (opened, modulus.bit_width() as usize - 1))
}

fn digest(parts: &[&[u8]]) -> Digest {
    let mut context = Context::new(&SHA256);
    parts.iter().for_each(|part| context.update(part));
    context.finish()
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
        .map(super::super::numbers::bytes_of);
        assert!(verifies(&modulus, &[1, 0, 1], b"u1", &signature));
        assert!(!verifies(&modulus, &[1, 0, 1], b"u2", &signature));
    }
}
