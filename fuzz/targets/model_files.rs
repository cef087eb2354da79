//! Forged parts of models, and their rows and results, are refused or can be used without a panic.
#![no_main]

use std::sync::LazyLock;

use whorl::ml::ClientPart;
use whorl::table::{Destination, Table};
use whorl::{Circuit, Result, SecretKey, ServerKey};
use whorl_fuzz::{Samples, options};

static SAMPLES: LazyLock<Samples> = LazyLock::new(|| Samples::load_newer("model"));
static KEYS: LazyLock<(SecretKey, ServerKey)> = LazyLock::new(|| {
    let secret = SecretKey::from_bytes(SAMPLES.get("gate-secret.key")).unwrap();
    let server = secret.server_key(&whorl::Options::new()).unwrap();
    (secret, server)
});

fn load_and_use(name: &str, get: &dyn Fn(&str) -> Vec<u8>) -> Result<()> {
    let Some((model @ ("linear" | "tree" | "mlp"), part)) = name.split_once('-') else {
        return Ok(());
    };
    let get = |part| get(&format!("{model}-{part}"));
    let ((secret, server), to) = (&*KEYS, Destination::temporary());
    let client = ClientPart::from_bytes(&get("client.model"))?;
    drop(client.decrypt(secret, &Table::from_bytes(&get("out.ct"))?));
    let program =
        Circuit::from_bytes(&get("server.model"))?.compile(server.params(), &options())?;
    drop(client.simulate(
        &program,
        &[vec![8.0, 1.0], vec![-1e9, f64::NAN]],
        &options(),
    ));
    client.simulate(&program, &[vec![2.0, 1e9]], &options())?;
    // The others take too long under real keys.
    if model == "linear" && part != "out.ct" {
        let rows = Table::from_bytes(&get("in.ct"))?;
        let options = options().memory_limit(1 << 30);
        client.decrypt(
            secret,
            &Table::run(&program, &[rows], server, &to, &options)?,
        )?;
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(|mutated: &[u8]| SAMPLES.try_forged(mutated, load_and_use));
