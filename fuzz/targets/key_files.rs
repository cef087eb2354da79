//! Forged full server keys, switch keys and locked keys are refused, or can be used without a panic.
#![no_main]

use std::sync::LazyLock;

use whorl::{Ciphertexts, Circuit, Passphrase, Result, SecretKey, ServerKey, Value, bgv, rekey};
use whorl_fuzz::{Samples, options};

static SAMPLES: LazyLock<[Samples; 2]> = LazyLock::new(|| ["tfhe", "bgv"].map(Samples::load_newer));

fn tfhe(name: &str, get: &dyn Fn(&str) -> Vec<u8>) -> Result<()> {
    match name {
        "locked.key" => Passphrase::new("correct horse")?
            .unlock(&get(name))
            .map(drop),
        "switch.key" => {
            let packed = Ciphertexts::from_bytes(&get("packed.ct"))?;
            rekey::SwitchKey::from_bytes(&get(name))?
                .apply(&packed, &options())
                .map(drop)
        }
        "server.key" => {
            let server = ServerKey::from_bytes(&get(name))?;
            let program =
                Circuit::from_bytes(&get("mixed.circuit"))?.compile_for(&server, &options())?;
            let zeros = vec![Value::from(0); program.inputs().len()];
            let inputs = SecretKey::from_bytes(&get("secret.key"))?
                .encrypt_inputs(program.inputs(), &zeros)?;
            server.run(&program, &[inputs], &options()).map(drop)
        }
        _ => Ok(()),
    }
}

fn packed(_: &str, get: &dyn Fn(&str) -> Vec<u8>) -> Result<()> {
    let switch = bgv::SwitchKey::from_bytes(&get("switch.key"))?;
    let secret = bgv::SecretKey::from_bytes(&get("new-secret.key"))?;
    for name in ["long.ct", "squares.ct"] {
        secret.decrypt(&switch.apply(&bgv::Ciphertext::from_bytes(&get(name))?, &options())?)?;
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(|mutated: &[u8]| {
    SAMPLES[0].try_forged(mutated, tfhe);
    SAMPLES[1].try_forged(mutated, packed);
});
