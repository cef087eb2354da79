//! Forged files of a private search are refused, or can be used without a panic.
#![no_main]

use std::sync::LazyLock;

use whorl::search::{
    Answer, Diagram, EncryptedInputs, EncryptedText, Limits, Matcher, SearchKey, SwitchKey,
};
use whorl::{Result, SecretKey, ServerKey};
use whorl_fuzz::{Samples, options};

static SAMPLES: LazyLock<Samples> = LazyLock::new(|| Samples::load("search"));
static SERVER: LazyLock<ServerKey> = LazyLock::new(|| {
    SecretKey::from_bytes(SAMPLES.get("toy-secret.key"))
        .unwrap()
        .server_key(&whorl::Options::new())
        .unwrap()
});

fn open(key: &[u8], switch: &[u8], answer: &Answer) -> Result<()> {
    drop(SearchKey::from_bytes(key)?.decrypt(answer));
    SwitchKey::from_bytes(switch)?
        .convert(answer, &SERVER, &options())
        .map(drop)
}

fn load_and_use(name: &str, file: &[u8]) -> Result<()> {
    let get = |wanted| {
        if name == wanted {
            file
        } else {
            SAMPLES.get(wanted)
        }
    };
    let answer = match name {
        "text.ct" => Matcher::new("a")?.run(&EncryptedText::from_bytes(file)?, &options())?,
        "index.ct" => Diagram::from_table(&[0, 1], 1, &Limits::new())?
            .run(&EncryptedInputs::from_bytes(file)?, &options())?,
        "toy-secret.key" => return Ok(()),
        _ => Answer::from_bytes(get("answer.ct"))?,
    };
    open(get("search.key"), get("switch.key"), &answer)
}

libfuzzer_sys::fuzz_target!(|mutated: &[u8]| {
    drop(
        SAMPLES
            .forge(mutated)
            .map(|(name, file)| load_and_use(name, &file)),
    );
});
