//! Forged BGV keys and ciphertexts are refused, or can be used without a panic.
#![no_main]

use std::sync::LazyLock;

use whorl::Result;
use whorl::bgv::{Ciphertext, PublicKey, SecretKey, ServerKey};
use whorl_fuzz::{Samples, options};

static SAMPLES: LazyLock<Samples> = LazyLock::new(|| Samples::load("bgv"));

fn load_and_use(name: &str, file: &[u8]) -> Result<()> {
    let get = |wanted| {
        if name == wanted {
            file
        } else {
            SAMPLES.get(wanted)
        }
    };
    match name {
        "public.key" => PublicKey::from_bytes(file)?.encrypt(&[1]).map(drop),
        "secret.key" => {
            let key = SecretKey::from_bytes(file)?;
            drop(key.encrypt(&[1]));
            key.decrypt(&Ciphertext::from_bytes(get("values.ct"))?)
                .map(drop)
        }
        _ => {
            let values = Ciphertext::from_bytes(get("values.ct"))?;
            let server = ServerKey::from_bytes(get("server.key"))?;
            drop(SecretKey::from_bytes(get("secret.key"))?.decrypt(&values));
            server
                .attach(&values, &options())
                .pow(3)
                .sum()
                .recrypt()
                .finish()
                .map(drop)
        }
    }
}

libfuzzer_sys::fuzz_target!(|mutated: &[u8]| {
    drop(
        SAMPLES
            .forge(mutated)
            .map(|(name, file)| load_and_use(name, &file)),
    );
});
