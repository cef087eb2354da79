//! Forged tables are refused, or can be joined, folded and decrypted without a panic.
#![no_main]

use std::sync::LazyLock;

use whorl::table::{Destination, Fold, Table};
use whorl::{Result, SecretKey, ServerKey};
use whorl_fuzz::{Samples, options};

static SAMPLES: LazyLock<Samples> = LazyLock::new(|| Samples::load("table"));
static KEYS: LazyLock<(SecretKey, ServerKey)> = LazyLock::new(|| {
    let keys = Samples::load("tfhe");
    (
        SecretKey::from_bytes(keys.get("secret.key")).unwrap(),
        ServerKey::from_bytes(keys.get("server.key")).unwrap(),
    )
});

fn load_and_use(file: &[u8]) -> Result<()> {
    let table = Table::from_bytes(file)?;
    let twice = Table::join_rows(&[table.clone(), table.clone()])?;
    drop(
        twice
            .decrypt(&KEYS.0)
            .map(|rows| rows.collect::<Result<Vec<_>>>()),
    );
    table
        .fold(&Fold::Max, &KEYS.1, &Destination::temporary(), &options())
        .map(drop)
}

libfuzzer_sys::fuzz_target!(|mutated: &[u8]| drop(
    SAMPLES.forge(mutated).map(|(_, file)| load_and_use(&file))
));
