//! Public keys, and the signatures that are made with them.

use ring::signature::{self as verifiers, UnparsedPublicKey, VerificationAlgorithm};

use super::der::{Der, INTEGER, SEQUENCE};
use super::{curves, pss};

// Object identifiers, as DER spells them.
const RSA: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01\x01\x01";
const RSA_SHA_1: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01\x01\x05";
const RSA_SHA_1_OF_OIW: &[u8] = b"\x2b\x0e\x03\x02\x1d";
const RSA_PSS: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01\x01\x0a";
const RSA_SHA_256: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01\x01\x0b";
const RSA_SHA_384: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01\x01\x0c";
const RSA_SHA_512: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01\x01\x0d";
const DSA: &[u8] = b"\x2a\x86\x48\xce\x38\x04\x01";
const ECDSA: &[u8] = b"\x2a\x86\x48\xce\x3d\x02\x01";
const ECDSA_SHA_1: &[u8] = b"\x2a\x86\x48\xce\x3d\x04\x01";
const ECDSA_SHA_256: &[u8] = b"\x2a\x86\x48\xce\x3d\x04\x03\x02";
const ECDSA_SHA_384: &[u8] = b"\x2a\x86\x48\xce\x3d\x04\x03\x03";
const ECDSA_SHA_512: &[u8] = b"\x2a\x86\x48\xce\x3d\x04\x03\x04";
const ED25519: &[u8] = b"\x2b\x65\x70";
/// One of the numbers 17 to 19 follows.
const ML_DSA: &[u8] = b"\x60\x86\x48\x01\x65\x03\x04\x03";
const CURVES: [(usize, &[u8]); 4] = [
    (224, b"\x2b\x81\x04\x00\x21"),
    (256, b"\x2a\x86\x48\xce\x3d\x03\x01\x07"),
    (384, b"\x2b\x81\x04\x00\x22"),
    (521, b"\x2b\x81\x04\x00\x23"),
];

/// An `AlgorithmIdentifier`.
#[derive(Clone, Copy)]
pub(super) struct Algorithm<'d> {
    oid: &'d [u8],
    /// The value after the identifier, with its tag. Empty if there is none.
    parameters: Der<'d>,
}

impl<'d> Algorithm<'d> {
    pub(super) fn parse(mut fields: Der<'d>) -> Option<Self> {
        let (oid, Der(rest)) = (fields.oid()?, fields);
        (fields.is_empty() || fields.any().is_some())
            .then(|| Self { oid, parameters: Der(&rest[..rest.len() - fields.0.len()]) })
    }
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

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Key<'d> {
    pub(super) type_: KeyType,
    bytes: &'d [u8],
}

/// What became of a signature.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Signature {
    Good,
    Bad,
    /// The server knows its algorithm, and dv does not.
    Unknown,
}

impl<'d> Key<'d> {
    pub(super) fn parse(der: &'d [u8]) -> Option<Self> {
        Self::of(Der(der).only(SEQUENCE)?)
    }

    /// Reads the contents of a `SubjectPublicKeyInfo`.
    pub(super) fn of(mut info: Der<'d>) -> Option<Self> {
        let Algorithm { oid, mut parameters } = Algorithm::parse(info.read(SEQUENCE)?)?;
        let (bytes, unused_bits) = info.bits()?;
        let type_ = match oid {
            ED25519 | ECDSA | RSA if unused_bits > 0 => return None,
            ED25519 => (bytes.len() == 32 && parameters.is_empty()).then_some(KeyType::Ed25519)?,
            ECDSA => {
                let curve = parameters.oid()?;
                let (bits, _) = CURVES.into_iter().find(|(_, oid)| *oid == curve)?;
                curves::is_point(bits, bytes).then_some(KeyType::Ecdsa(bits))?
            }
            RSA => {
                let [modulus, _] = rsa_numbers(bytes).filter(|_| parameters.0 == b"\x05\x00")?;
                KeyType::Rsa(8 * modulus.len() - modulus.first()?.leading_zeros() as usize)
            }
            DSA => {
                let mut group = parameters.read(SEQUENCE)?;
                (0..3).try_for_each(|_| group.positive().map(drop))?;
                Der(bytes).positive().map(|_| KeyType::Other)?
            }
            _ if let Some([17..=19]) = oid.strip_prefix(ML_DSA) => KeyType::MlDsa,
            _ => KeyType::Other,
        };
        Some(Self { type_, bytes })
    }

    pub(super) fn verify(
        &self,
        algorithm: Algorithm<'_>,
        message: &[u8],
        signature: &[u8],
    ) -> Signature {
        use KeyType::{Ecdsa, Ed25519, MlDsa, Rsa};
        let verifier: &dyn VerificationAlgorithm = match (self.type_, algorithm.oid) {
            (Rsa(bits), _) if signature.len() != bits.div_ceil(8) => return Signature::Bad,
            (Ed25519, ED25519) if algorithm.parameters.is_empty() => &verifiers::ED25519,
            (Ecdsa(256), ECDSA_SHA_256) => &verifiers::ECDSA_P256_SHA256_ASN1,
            (Ecdsa(256), ECDSA_SHA_384) => &verifiers::ECDSA_P256_SHA384_ASN1,
            (Ecdsa(384), ECDSA_SHA_256) => &verifiers::ECDSA_P384_SHA256_ASN1,
            (Ecdsa(384), ECDSA_SHA_384) => &verifiers::ECDSA_P384_SHA384_ASN1,
            (Rsa(1024..=8192), RSA_SHA_1 | RSA_SHA_1_OF_OIW) => {
                &verifiers::RSA_PKCS1_1024_8192_SHA1_FOR_LEGACY_USE_ONLY
            }
            (Rsa(1024..=8192), RSA_SHA_256) => {
                &verifiers::RSA_PKCS1_1024_8192_SHA256_FOR_LEGACY_USE_ONLY
            }
            (Rsa(2048..=8192), RSA_SHA_384) => &verifiers::RSA_PKCS1_2048_8192_SHA384,
            (Rsa(1024..=8192), RSA_SHA_512) => {
                &verifiers::RSA_PKCS1_1024_8192_SHA512_FOR_LEGACY_USE_ONLY
            }
            (Ecdsa(_), ECDSA_SHA_1 | ECDSA_SHA_256 | ECDSA_SHA_384 | ECDSA_SHA_512)
            | (Rsa(1024..), RSA_SHA_1 | RSA_SHA_256 | RSA_SHA_384 | RSA_SHA_512 | RSA_PSS)
            | (MlDsa, _) => return Signature::Unknown,
            _ => return Signature::Bad,
        };
        match UnparsedPublicKey::new(verifier, self.bytes).verify(message, signature) {
            Ok(()) => Signature::Good,
            Err(_) => Signature::Bad,
        }
    }

    /// Verifies the signature by which a kubelet shows that it has the private key.
    pub(super) fn verify_possession(&self, message: &[u8], signature: &[u8]) -> Signature {
        let oid = match self.type_ {
            KeyType::Rsa(bits) => {
                let is_good = rsa_numbers(self.bytes).is_some_and(|[modulus, exponent]| {
                    signature.len() == bits.div_ceil(8)
                        && pss::verifies(modulus, exponent, message, signature)
                });
                return if is_good { Signature::Good } else { Signature::Bad };
            }
            KeyType::Ecdsa(_) => ECDSA_SHA_256,
            _ => ED25519,
        };
        self.verify(Algorithm { oid, parameters: Der::default() }, message, signature)
    }
}

/// The modulus and the exponent of a key, without leading zeros.
fn rsa_numbers(key: &[u8]) -> Option<[&[u8]; 2]> {
    let mut numbers = Der(key).read(SEQUENCE)?;
    let modulus = numbers.positive()?;
    { numbers }.int64(INTEGER)?;
    Some([modulus, numbers.positive()?])
}
