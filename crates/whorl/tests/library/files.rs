//! Stored things as other programs meet them: on streams, and as docs/files.md and docs/keys.md describe them.

use std::io::Read;
use std::rc::Rc;

use whorl::{Ciphertext, ErrorKind, Options, Params, Passphrase, PublicKey, SecretKey, Type};

const SEED: [u8; 32] = {
    let mut seed = [0; 32];
    let mut index = 0;
    while index < seed.len() {
        seed[index] = index as u8;
        index += 1;
    }
    seed
};

fn seeded_key() -> SecretKey {
    SecretKey::from_seed(&Params::default(), &SEED, &Options::new()).unwrap()
}

/// The 32-bit words of a ChaCha20 stream, from the cipher's definition.
fn stream(key: [u8; 32], number: u64) -> impl Iterator<Item = u32> {
    (0u64..).flat_map(move |counter| {
        let bytes = [
            b"expand 32-byte k",
            &key[..],
            &counter.to_le_bytes(),
            &number.to_le_bytes(),
        ]
        .concat();
        let start = words(&bytes);
        let mut x = start.clone();
        for round in 0..20 {
            for column in 0..4 {
                let [a, b, c, d] = [0, 1, 2, 3].map(|row| 4 * row + (column + round % 2 * row) % 4);
                for (sum, term, mixed, turn) in
                    [(a, b, d, 16), (c, d, b, 12), (a, b, d, 8), (c, d, b, 7)]
                {
                    x[sum] = x[sum].wrapping_add(x[term]);
                    x[mixed] = (x[mixed] ^ x[sum]).rotate_left(turn);
                }
            }
        }
        x.into_iter()
            .zip(start)
            .map(|(x, start)| x.wrapping_add(start))
    })
}

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes
        .chunks(4)
        .map(|word| u32::from_le_bytes(word.try_into().unwrap()))
        .collect()
}

/// A small file's header and body.
fn parts(file: &[u8]) -> (serde_json::Value, &[u8]) {
    let header_length = words(&file[12..16])[0] as usize;
    let header = serde_json::from_slice(&file[16..][..header_length]).unwrap();
    (header, &file[16 + header_length + 36..file.len() - 68])
}

#[test]
fn a_key_from_a_seed_is_what_the_manual_derives() {
    let file = seeded_key().to_bytes();
    let (mut header, body) = parts(&file);
    header.sort_all_objects();
    let derive = |purpose: &str| {
        let label = format!("whorl key from a seed 1 {purpose} {}", header["params"]);
        blake3::keyed_hash(&SEED, label.as_bytes())
    };
    assert_eq!(header["key"], derive("identity").to_hex()[..16]);

    // `gate` has 235 blocks of 3, which are also the start of a binary ring key of 1,536 coefficients.
    let mut random = stream(derive("generator").into(), 0);
    let mut lwe = Vec::new();
    for _ in 0..235 {
        let [_, top, _, _] = [(); 4].map(|()| random.next().unwrap());
        lwe.extend((0..3).map(|place| u8::from(top >> 30 == place)));
    }
    let mut ring: Vec<u8> = random.take(1536).map(|word| word as u8 & 1).collect();
    ring[..705].copy_from_slice(&lwe);
    assert_eq!(body[8..], [lwe, ring].concat());

    let manual = include_str!("../../../../docs/keys.md");
    for vector in [
        header["params"].to_string(),
        seeded_key().key_id().to_string(),
        blake3::hash(&body[8..]).to_string(),
    ] {
        assert!(manual.contains(&vector), "{vector}");
    }
}

#[test]
fn a_client_written_from_the_manual_finds_the_bits_and_their_noise() {
    let key = seeded_key();
    let key_file = key.to_bytes();
    let ring_key = &parts(&key_file).1[8 + 705..];
    let manual = include_str!("../../../../docs/files.md");
    for number in [0, 1] {
        let start: Vec<String> = stream(SEED, number)
            .take(3)
            .map(|word| format!("{word:08x}"))
            .collect();
        assert!(manual.contains(&start.join(" ")), "{start:?}");
    }
    let product = |seed, bit| {
        let terms = stream(seed, bit)
            .zip(ring_key)
            .map(|(word, &key)| word.wrapping_mul(key.into()));
        terms.fold(0, u32::wrapping_add)
    };
    assert!(
        manual.contains(&format!("{:08x}", product(SEED, 0))),
        "{:08x}",
        product(SEED, 0)
    );

    let file = key.encrypt(5, Type::unsigned(400)).unwrap().to_bytes();
    let body = parts(&file).1;
    assert_eq!(body[0], 0);
    let mut squares = 0;
    for (bit, word) in (0..).zip(words(&body[33..])) {
        let message = u32::from(bit == 0 || bit == 2) << 30;
        let noise = word
            .wrapping_sub(product(body[1..33].try_into().unwrap(), bit))
            .wrapping_sub(message);
        squares += i64::from(noise as i32).pow(2);
    }
    // σ is 2 units, and the mean of 400 squares is within six standard errors of its variance.
    assert!((2.3..6.2).contains(&(squares as f64 / 400.0)), "{squares}");
}

#[test]
fn files_follow_one_another_on_any_stream() {
    /// It cannot go to another thread, and gives one byte at a time.
    struct Trickle(Rc<[u8]>, usize);

    impl Read for Trickle {
        fn read(&mut self, bytes: &mut [u8]) -> std::io::Result<usize> {
            let count = self.0[self.1..].as_ref().take(1).read(bytes)?;
            self.1 += count;
            Ok(count)
        }
    }

    let key = seeded_key();
    let mut bytes = Vec::new();
    key.write_to(&mut bytes).unwrap();
    key.public_key().unwrap().write_to(&mut bytes).unwrap();
    key.encrypt(42, Type::unsigned(8))
        .unwrap()
        .write_to(&mut bytes)
        .unwrap();

    let mut source = Trickle(bytes[..].into(), 0);
    let key = SecretKey::read_from(&mut source).unwrap();
    assert_eq!(
        PublicKey::read_from(&mut source).unwrap().key_id(),
        key.key_id()
    );
    assert_eq!(
        key.decrypt(&Ciphertext::read_from(&mut source).unwrap())
            .unwrap(),
        42.into()
    );
    assert!(
        Ciphertext::read_from(&mut source)
            .unwrap_err()
            .to_string()
            .contains("is empty")
    );
    assert!(
        SecretKey::read_from(&bytes[..1000])
            .unwrap_err()
            .to_string()
            .contains("truncated")
    );
    assert_eq!(
        SecretKey::read_from(std::io::repeat(7)).unwrap_err().kind(),
        ErrorKind::File
    );
}

#[test]
fn a_locked_key_opens_only_with_its_passphrase() {
    let clear = seeded_key().to_bytes();
    let [right, wrong] = ["open sesame", "open sesame "].map(|text| Passphrase::new(text).unwrap());
    let locked = right.lock(&clear).unwrap();
    assert!(
        SecretKey::from_bytes(&locked)
            .unwrap_err()
            .to_string()
            .contains("is locked")
    );
    assert!(
        wrong
            .unlock(&locked)
            .unwrap_err()
            .to_string()
            .contains("wrong passphrase")
    );
    assert_eq!(*right.unlock(&locked).unwrap(), clear);
    assert!(right.lock(&locked).is_err() && right.unlock(&clear).is_err());
}
