//! A client and a server that share nothing but bytes: `cargo run --release --example add`.

use whorl::{Ciphertexts, Circuit, Options, Params, Result, ServerKey};

const ADDER: &[u8] = include_bytes!("../../../examples/add8.blif");

/// The server has the circuit and the server key, and can read neither the inputs nor the sum.
fn serve(key: &[u8], request: &[u8]) -> Result<Vec<u8>> {
    let (key, options) = (ServerKey::from_bytes(key)?, Options::new());
    let program = Circuit::from_bytes(ADDER)?.compile(key.params(), &options)?;
    Ok(key
        .run(&program, &[Ciphertexts::from_bytes(request)?], &options)?
        .to_bytes())
}

fn main() -> Result<()> {
    let (secret, server) = whorl::keygen(&Params::default(), &Options::new())?;
    let request = secret.encrypt_inputs(
        Circuit::from_bytes(ADDER)?.inputs(),
        &[200.into(), 99.into()],
    )?;

    let reply = serve(&server.to_bytes(), &request.to_bytes())?;

    let sum = &secret.decrypt_all(&Ciphertexts::from_bytes(&reply)?)?[0];
    println!("200 + 99 = {sum}");
    assert_eq!(u16::try_from(sum)?, 299);
    Ok(())
}

#[test]
fn runs() -> Result<()> {
    main()
}
