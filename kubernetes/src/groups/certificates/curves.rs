//! The NIST curves, `y² = x³ - 3x + b` modulo a prime, as far as it takes to tell a key from noise.

use crypto_bigint::{NonZero, U576};

use super::numbers::{from_bytes, from_hex};

/// Each curve's size in bits, its prime and its `b` (FIPS 186-4, appendix D.1.2).
static CURVES: [(usize, U576, U576); 4] = [
    (
        224,
        from_hex("ffffffffffffffffffffffffffffffff000000000000000000000001"),
        from_hex("b4050a850c04b3abf54132565044b0b7d7bfd8ba270b39432355ffb4"),
    ),
    (
        256,
        from_hex("ffffffff00000001000000000000000000000000ffffffffffffffffffffffff"),
        from_hex("5ac635d8aa3a93e7b3ebbd55769886bc651d06b0cc53b0f63bce3c3e27d2604b"),
    ),
    (
        384,
        from_hex(
            "fffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffe\
         ffffffff0000000000000000ffffffff",
        ),
        from_hex(
            "b3312fa7e23ee7e4988e056be3f82d19181d9c6efe8141120314088f5013875a\
         c656398d8a2ed19d2a85c8edd3ec2aef",
        ),
    ),
    (
        521,
        from_hex(
            "01ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff\
         ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff\
         ffff",
        ),
        from_hex(
            "51953eb9618e1c9a1f929a21a0b68540eea2da725b99b315f3b8b489918ef109\
         e156193951ec7e937b1652c0bd3bb1bf073573df883d2c34f1ef451fd46b503f\
         00",
        ),
    ),
];

/// Whether the bytes are an uncompressed point on the curve of this size.
pub(super) fn is_point(bits: usize, bytes: &[u8]) -> bool {
    let lies_on = |prime: U576, b: &U576| {
        let coordinates = bytes.strip_prefix(&[4]).filter(|it| it.len() == 2 * bits.div_ceil(8))?;
        let (x, y) = coordinates.split_at(coordinates.len() / 2);
        let [x, y] = [x, y].map(|it| from_bytes(it).filter(|it| *it < prime));
        let (x, y, prime) = (x?, y?, NonZero::new(prime).into_option()?);
        let times = |a: &U576, b: &U576| a.mul_mod_vartime(b, &prime);
        let factor = times(&x, &x).sub_mod(&3u8.into(), &prime);
        Some(times(&y, &y) == times(&x, &factor).add_mod(b, &prime))
    };
    CURVES.iter().any(|(size, prime, b)| *size == bits && lies_on(*prime, b) == Some(true))
}

#[cfg(test)]
mod tests {
    use super::super::numbers::bytes_of;
    use super::*;

    /// The generators, as OpenSSL prints them.
    const GENERATORS: [&str; 4] = [
        "04b70e0cbd6bb4bf7f321390b94a03c1d356c21122343280d6115c1d21bd3763\
         88b5f723fb4c22dfe6cd4375a05a07476444d5819985007e34",
        "046b17d1f2e12c4247f8bce6e563a440f277037d812deb33a0f4a13945d898c2\
         964fe342e2fe1a7f9b8ee7eb4a7c0f9e162bce33576b315ececbb6406837bf51\
         f5",
        "04aa87ca22be8b05378eb1c71ef320ad746e1d3b628ba79b9859f741e082542a\
         385502f25dbf55296c3a545e3872760ab73617de4a96262c6f5d9e98bf9292dc\
         29f8f41dbd289a147ce9da3113b5f0b8c00a60b1ce1d7e819d7a431d7c90ea0e\
         5f",
        "0400c6858e06b70404e9cd9e3ecb662395b4429c648139053fb521f828af606b\
         4d3dbaa14b5e77efe75928fe1dc127a2ffa8de3348b3c1856a429bf97e7e31c2\
         e5bd66011839296a789a3bc0045c8a5fb42c7d1bd998f54449579b446817afbd\
         17273e662c97ee72995ef42640c550b9013fad0761353c7086a272c24088be94\
         769fd16650",
    ];

    #[test]
    fn tells_each_generator_from_its_neighbour() {
        for ((bits, ..), hex) in CURVES.iter().copied().zip(GENERATORS) {
            let mut point = bytes_of(hex);
            assert!(is_point(bits, &point), "P-{bits}");
            point[9] ^= 1;
            assert!(!is_point(bits, &point), "P-{bits}");
        }
    }
}
