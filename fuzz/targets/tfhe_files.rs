//! Forged keys, ciphertexts and saved circuits are refused, or can be used without a panic.
#![no_main]

use std::sync::LazyLock;

use whorl::{Ciphertexts, Circuit, PublicKey, Result, SecretKey, ServerKey, Type};
use whorl_fuzz::{Samples, options};

static SAMPLES: LazyLock<Samples> = LazyLock::new(|| Samples::load("tfhe"));
static SECRET: LazyLock<SecretKey> =
    LazyLock::new(|| SecretKey::from_bytes(SAMPLES.get("secret.key")).unwrap());
static SERVER: LazyLock<ServerKey> =
    LazyLock::new(|| ServerKey::from_bytes(SAMPLES.get("server.key")).unwrap());
const NAND: &[u8] = b"INPUT(a)\nINPUT(b)\nOUTPUT(y)\ny = NAND(a, b)\n";

fn run(circuit: &[u8], secret: &SecretKey, server: &ServerKey) -> Result<()> {
    let program = Circuit::from_bytes(circuit)?.compile(server.params(), &options())?;
    let zeros = vec![0.into(); program.inputs().len()];
    program.simulate(&zeros)?;
    let inputs = secret.encrypt_inputs(program.inputs(), &zeros)?;
    secret
        .decrypt_all(&server.run(&program, &[inputs], &options())?)
        .map(drop)
}

fn load_and_use(name: &str, file: &[u8]) -> Result<()> {
    match name {
        "secret.key" => {
            let key = SecretKey::from_bytes(file)?;
            key.decrypt(&key.public_key()?.encrypt(1, Type::unsigned(8))?)?;
            run(NAND, &key, &key.server_key(&options())?)
        }
        "public.key" => SECRET
            .decrypt(&PublicKey::from_bytes(file)?.encrypt(1, Type::unsigned(8))?)
            .map(drop),
        "server.key" => run(NAND, &SECRET, &ServerKey::from_bytes(file)?),
        "add8.circuit" => run(file, &SECRET, &SERVER),
        _ => {
            let values = Ciphertexts::from_bytes(file)?;
            drop(SECRET.decrypt_all(&values));
            let adder = Circuit::from_bytes(SAMPLES.get("add8.circuit"))?
                .compile(SERVER.params(), &options())?;
            SERVER
                .run(&adder, &[values.clone(), values], &options())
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
