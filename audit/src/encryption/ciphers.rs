//! The three providers whose keys stand in the configuration itself.

use aes::cipher::block_padding::Pkcs7;
use aes::cipher::consts::U12;
use aes::cipher::{BlockCipher, BlockDecrypt, BlockDecryptMut, InnerIvInit, KeyInit};
use aes::{Aes128, Aes192, Aes256};
use aes_gcm::{AeadInPlace, AesGcm};
use crypto_secretbox::XSalsa20Poly1305;

const TAG_BYTES: usize = 16;

/// Appends to the buffer the plaintext of a ciphertext that is stored under an etcd key.
pub(super) type Decrypt = Box<dyn Fn(&[u8], &[u8], &mut Vec<u8>) -> Option<()> + Send + Sync>;

/// `None` if the secret is not of a size that the provider takes.
pub(super) fn cipher(provider: &str, secret: &[u8]) -> Option<Decrypt> {
    match (provider, secret.len()) {
        ("aescbc", 16) => cbc::<Aes128>(secret),
        ("aescbc", 24) => cbc::<Aes192>(secret),
        ("aescbc", _) => cbc::<Aes256>(secret),
        ("aesgcm", 16) => gcm::<AesGcm<Aes128, U12>>(secret),
        ("aesgcm", 24) => gcm::<AesGcm<Aes192, U12>>(secret),
        ("aesgcm", _) => gcm::<AesGcm<Aes256, U12>>(secret),
        _ => secretbox(secret),
    }
}

fn cbc<C>(secret: &[u8]) -> Option<Decrypt>
where
    C: BlockCipher + BlockDecrypt + KeyInit + Send + Sync + 'static,
{
    let cipher = C::new_from_slice(secret).ok()?;
    Some(Box::new(move |value, _, plaintext| {
        let (iv, blocks) = value.split_at_checked(C::block_size())?;
        plaintext.extend_from_slice(blocks);
        let decryptor = cbc::Decryptor::inner_iv_slice_init(&cipher, iv).ok()?;
        let len = decryptor.decrypt_padded_mut::<Pkcs7>(plaintext).ok()?.len();
        plaintext.truncate(len);
        // CBC is not authenticated, and a wrong key gets the padding right once in 256 tries.
        let starts: [&[u8]; 3] = [dv_engine::Envelope::MAGIC, b"{\"", dv_engine::Input::CBOR_MAGIC];
        starts.iter().any(|start| plaintext.starts_with(start)).then_some(())
    }))
}

fn gcm<C: AeadInPlace + KeyInit + Send + Sync + 'static>(secret: &[u8]) -> Option<Decrypt> {
    let cipher = C::new_from_slice(secret).ok()?;
    Some(Box::new(move |value, etcd_key, plaintext| {
        let (nonce, rest) = value.split_at_checked(12)?;
        let (ciphertext, tag) = rest.split_last_chunk::<TAG_BYTES>()?;
        plaintext.extend_from_slice(ciphertext);
        cipher.decrypt_in_place_detached(nonce.into(), etcd_key, plaintext, tag[..].into()).ok()
    }))
}

fn secretbox(secret: &[u8]) -> Option<Decrypt> {
    let cipher = XSalsa20Poly1305::new_from_slice(secret).ok()?;
    Some(Box::new(move |value, _, plaintext| {
        let (nonce, rest) = value.split_at_checked(24)?;
        let (tag, ciphertext) = rest.split_at_checked(TAG_BYTES)?;
        plaintext.extend_from_slice(ciphertext);
        cipher.decrypt_in_place_detached(nonce.into(), b"", plaintext, tag.into()).ok()
    }))
}
