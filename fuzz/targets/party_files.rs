//! Forged party keys, messages and joint server keys are refused, or can be used without a panic.
#![no_main]

use std::sync::LazyLock;

use whorl::party::{Message, Party, aggregate, combine};
use whorl::{Ciphertexts, Result, ServerKey};
use whorl_fuzz::{Samples, options};

static SAMPLES: LazyLock<Samples> = LazyLock::new(|| Samples::load("party"));

fn load_and_use(name: &str, file: &[u8]) -> Result<()> {
    let get = |wanted| {
        if name == wanted {
            file
        } else {
            SAMPLES.get(wanted)
        }
    };
    let message = |wanted| Message::from_bytes(get(wanted)).map(|message| [message]);
    let alice = || Party::from_bytes(get("alice.key"));
    match name {
        "alice.key" => {
            let mut alice = alice()?;
            drop((
                alice.commit(&message("alice.hello")?),
                alice.reveal(&message("alice.commitment")?),
            ));
            drop((
                alice.public_key(None),
                alice.contribute(&message("alice.public")?, &options()),
            ));
            alice
                .open(&Ciphertexts::from_bytes(get("bit.ct"))?, None, &options())
                .map(drop)
        }
        "alice.hello" => message(name)
            .and_then(|hellos| alice()?.commit(&hellos))
            .map(drop),
        "alice.commitment" => message(name)
            .and_then(|commitments| alice()?.reveal(&commitments))
            .map(drop),
        "alice.public" => {
            let shares = message(name)?;
            drop(Party::join_late("bob", &shares[0], &options()));
            alice()?.contribute(&shares, &options()).map(drop)
        }
        "alice.keyshare" => aggregate(&message(name)?, &options())?.prepare(&options()),
        "server.key" => ServerKey::from_bytes(file)?.prepare(&options()),
        "alice.opening" | "bit.ct" => {
            let (bit, openings) = (
                Ciphertexts::from_bytes(get("bit.ct"))?,
                message("alice.opening")?,
            );
            alice()?.share(&bit, &openings, None, &options()).map(drop)
        }
        _ => combine(
            &Ciphertexts::from_bytes(get("sum.ct"))?,
            &message("alice.share")?,
            None,
        )
        .map(drop),
    }
}

libfuzzer_sys::fuzz_target!(|mutated: &[u8]| {
    drop(
        SAMPLES
            .forge(mutated)
            .map(|(name, file)| load_and_use(name, &file)),
    );
});
