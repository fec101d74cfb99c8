//! Certificates, certificate requests and public keys, as far as the server looks into them.

use dv_engine::Instant;
use x509_cert::certificate::{CertificateInner, Raw};
use x509_cert::der::asn1::{AnyRef, ObjectIdentifier as Oid, UintRef};
use x509_cert::der::oid::db::{rfc5280, rfc5912, rfc8410};
use x509_cert::der::{Decode, Encode, Reader, SliceReader, Tag, Tagged};
use x509_cert::ext::Extension;
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::request::CertReq;
use x509_cert::spki::SubjectPublicKeyInfoOwned as KeyInfo;
use x509_cert::time::Time;

use super::{curves, pss};

const EXTENSION_REQUEST: Oid = Oid::new_unwrap("1.2.840.113549.1.9.14");
const ECDSA_WITH_SHA_1: Oid = Oid::new_unwrap("1.2.840.10045.4.1");
const ML_DSA: [Oid; 3] = [
    Oid::new_unwrap("2.16.840.1.101.3.4.3.17"),
    Oid::new_unwrap("2.16.840.1.101.3.4.3.18"),
    Oid::new_unwrap("2.16.840.1.101.3.4.3.19"),
];

/// The PEM blocks of a text. Like the server, this skips whatever is no well-formed block.
pub(super) fn blocks(text: &[u8]) -> impl Iterator<Item = pem::Pem> {
    let (mut start, mut end) = (None, 0);
    text.split_inclusive(|&byte| byte == b'\n').filter_map(move |line| {
        if line.starts_with(b"-----BEGIN ") {
            start = Some(end);
        }
        end += line.len();
        let start = start.take_if(|_| line.starts_with(b"-----END "))?;
        pem::parse(&text[start..end]).ok().filter(|_| line.trim_ascii_end().ends_with(b"-----"))
    })
}

/// Whether a block is labelled as a certificate, and has no headers.
pub(super) fn is_plain_certificate(block: &pem::Pem) -> bool {
    block.tag() == "CERTIFICATE" && block.headers().iter().next().is_none()
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum KeyType {
    Ed25519,
    /// With the curve's size in bits.
    Ecdsa(usize),
    /// With the size of the modulus in bits.
    Rsa(usize),
    MlDsa,
    Other,
}

#[derive(PartialEq, Eq)]
pub(super) struct Key {
    pub(super) type_: KeyType,
    bytes: Vec<u8>,
}

/// What became of a signature.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Signature {
    Good,
    Bad,
    /// The server knows its algorithm, and dv does not.
    Unknown,
}

impl Key {
    pub(super) fn parse(der: &[u8]) -> Option<Self> {
        Self::of(&KeyInfo::from_der(der).ok()?)
    }

    fn of(info: &KeyInfo) -> Option<Self> {
        let (bytes, parameters) = (info.subject_public_key.as_bytes()?, &info.algorithm.parameters);
        let type_ = match info.algorithm.oid {
            rfc8410::ID_ED_25519 => {
                (bytes.len() == 32 && parameters.is_none()).then_some(KeyType::Ed25519)?
            }
            rfc5912::ID_EC_PUBLIC_KEY => {
                let bits: usize = match parameters.as_ref()?.decode_as().ok()? {
                    rfc5912::SECP_224_R_1 => 224,
                    rfc5912::SECP_256_R_1 => 256,
                    rfc5912::SECP_384_R_1 => 384,
                    rfc5912::SECP_521_R_1 => 521,
                    _ => return None,
                };
                curves::is_point(bits, bytes).then_some(KeyType::Ecdsa(bits))?
            }
            rfc5912::RSA_ENCRYPTION if parameters.as_ref()?.is_null() => {
                let [modulus, _] = rsa_numbers(bytes)?;
                KeyType::Rsa(8 * modulus.len() - modulus.first()?.leading_zeros() as usize)
            }
            rfc5912::RSA_ENCRYPTION => return None,
            oid if ML_DSA.contains(&oid) => KeyType::MlDsa,
            _ => KeyType::Other,
        };
        Some(Self { type_, bytes: bytes.into() })
    }

    fn verify(&self, algorithm: Oid, message: &[u8], signature: &[u8]) -> Signature {
        use KeyType::{Ecdsa, Ed25519, MlDsa, Rsa};
        use rfc5912::*;
        use ring::signature::*;
        let verifier: &dyn VerificationAlgorithm = match (self.type_, algorithm) {
            (Rsa(bits), _) if signature.len() != bits.div_ceil(8) => return self::Signature::Bad,
            (Ed25519, rfc8410::ID_ED_25519) => &ED25519,
            (Ecdsa(256), ECDSA_WITH_SHA_256) => &ECDSA_P256_SHA256_ASN1,
            (Ecdsa(256), ECDSA_WITH_SHA_384) => &ECDSA_P256_SHA384_ASN1,
            (Ecdsa(384), ECDSA_WITH_SHA_256) => &ECDSA_P384_SHA256_ASN1,
            (Ecdsa(384), ECDSA_WITH_SHA_384) => &ECDSA_P384_SHA384_ASN1,
            (Rsa(1024..=8192), SHA_1_WITH_RSA_ENCRYPTION) => {
                &RSA_PKCS1_1024_8192_SHA1_FOR_LEGACY_USE_ONLY
            }
            (Rsa(1024..=8192), SHA_256_WITH_RSA_ENCRYPTION) => {
                &RSA_PKCS1_1024_8192_SHA256_FOR_LEGACY_USE_ONLY
            }
            (Rsa(2048..=8192), SHA_384_WITH_RSA_ENCRYPTION) => &RSA_PKCS1_2048_8192_SHA384,
            (Rsa(1024..=8192), SHA_512_WITH_RSA_ENCRYPTION) => {
                &RSA_PKCS1_1024_8192_SHA512_FOR_LEGACY_USE_ONLY
            }
            (Ecdsa(_), ECDSA_WITH_SHA_1 | ECDSA_WITH_SHA_256)
            | (Ecdsa(_), ECDSA_WITH_SHA_384 | ECDSA_WITH_SHA_512)
            | (Rsa(1024..), SHA_1_WITH_RSA_ENCRYPTION | SHA_256_WITH_RSA_ENCRYPTION)
            | (Rsa(1024..), SHA_384_WITH_RSA_ENCRYPTION | SHA_512_WITH_RSA_ENCRYPTION)
            | (Rsa(1024..), ID_RSASSA_PSS)
            | (MlDsa, _) => return self::Signature::Unknown,
            _ => return self::Signature::Bad,
        };
        match UnparsedPublicKey::new(verifier, &self.bytes).verify(message, signature) {
            Ok(()) => self::Signature::Good,
            Err(_) => self::Signature::Bad,
        }
    }

    /// Verifies the signature by which a kubelet shows that it has the private key.
    pub(super) fn verify_possession(&self, message: &[u8], signature: &[u8]) -> Signature {
        match self.type_ {
            KeyType::Ecdsa(_) => self.verify(rfc5912::ECDSA_WITH_SHA_256, message, signature),
            KeyType::Rsa(bits) => {
                let is_good = rsa_numbers(&self.bytes).is_some_and(|[modulus, exponent]| {
                    signature.len() == bits.div_ceil(8)
                        && pss::verifies(modulus, exponent, message, signature)
                });
                if is_good { Signature::Good } else { Signature::Bad }
            }
            _ => self.verify(rfc8410::ID_ED_25519, message, signature),
        }
    }
}

/// The modulus and the exponent of a key, without leading zeros.
fn rsa_numbers(key: &[u8]) -> Option<[&[u8]; 2]> {
    let [modulus, exponent] = Vec::<UintRef<'_>>::from_der(key).ok()?[..] else { return None };
    Some([modulus.as_bytes(), exponent.as_bytes()])
}

/// A PKCS #10 request.
pub(super) struct Request {
    pub(super) key: Key,
    signed: Vec<u8>,
    parsed: CertReq,
}

impl Request {
    pub(super) fn parse(der: &[u8]) -> Option<Self> {
        let parsed = CertReq::from_der(der).ok().filter(|it| !it.signature.has_unused_bits())?;
        for attribute in parsed.info.attributes.iter().filter(|it| it.oid == EXTENSION_REQUEST) {
            if let Some(extensions) = attribute.values.get(0) {
                alternative_names(&extensions.decode_as::<Vec<Extension>>().ok()?)?;
            }
        }
        // Encoding the parsed form again could reorder its sets.
        let signed = Vec::<AnyRef<'_>>::from_der(der).ok()?.first()?.to_der().ok()?;
        Some(Self { key: Key::of(&parsed.info.public_key)?, signed, parsed })
    }

    /// The first block of a text, if that is a request.
    pub(super) fn from_pem(text: &[u8]) -> Option<Self> {
        Self::parse(blocks(text).next().filter(|it| it.tag() == "CERTIFICATE REQUEST")?.contents())
    }

    pub(super) fn signature(&self) -> Signature {
        self.key.verify(self.parsed.algorithm.oid, &self.signed, self.parsed.signature.raw_bytes())
    }
}

pub(super) struct Certificate {
    pub(super) key: Key,
    pub(super) is_authority: bool,
    pub(super) not_before: Instant,
    pub(super) not_after: Instant,
    pub(super) names: Vec<GeneralName>,
}

impl Certificate {
    pub(super) fn parse(der: &[u8]) -> Option<Self> {
        Self::of(&CertificateInner::from_der(der).ok()?)
    }

    /// Whether the bytes are one or more certificates.
    pub(super) fn is_series(der: &[u8]) -> bool {
        let Ok(mut reader) = SliceReader::new(der) else { return false };
        while CertificateInner::decode(&mut reader).is_ok_and(|it| Self::of(&it).is_some()) {
            if reader.is_finished() {
                return true;
            }
        }
        false
    }

    fn of(certificate: &CertificateInner<Raw>) -> Option<Self> {
        let body = certificate.tbs_certificate();
        let is_negative = body.serial_number().as_bytes().first().is_some_and(|&it| it >= 0x80);
        if is_negative || body.signature() != certificate.signature_algorithm() {
            return None;
        }
        let extensions = body.extensions().map_or(&[][..], Vec::as_slice);
        let constraints: Vec<AnyRef<'_>> = content(extensions, rfc5280::ID_CE_BASIC_CONSTRAINTS)?;
        let instant =
            |time: Time| Instant { seconds: time.to_unix_duration().as_secs() as i64, nanos: 0 };
        Some(Self {
            key: Key::of(body.subject_public_key_info())?,
            is_authority: constraints
                .iter()
                .any(|it| it.tag() == Tag::Boolean && it.value() != [0]),
            not_before: instant(body.validity().not_before),
            not_after: instant(body.validity().not_after),
            names: alternative_names(extensions)?,
        })
    }
}

/// What an extension holds, which is nothing if it is absent.
fn content<'e, T: Decode<'e> + Default>(extensions: &'e [Extension], id: Oid) -> Option<T> {
    let extension = extensions.iter().find(|it| it.extn_id == id);
    extension.map_or(Some(T::default()), |it| T::from_der(it.extn_value.as_bytes()).ok())
}

/// The subject's other names, if those are well formed and no extension is repeated.
fn alternative_names(extensions: &[Extension]) -> Option<Vec<GeneralName>> {
    let ids: std::collections::BTreeSet<_> = extensions.iter().map(|it| it.extn_id).collect();
    let names: Vec<GeneralName> = content(extensions, rfc5280::ID_CE_SUBJECT_ALT_NAME)?;
    let is_fine = |name: &GeneralName| match name {
        GeneralName::IpAddress(address) => matches!(address.as_bytes().len(), 4 | 16),
        _ => true,
    };
    (ids.len() == extensions.len() && names.iter().all(is_fine)).then_some(names)
}
