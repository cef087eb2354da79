//! All that a client does, in a build with no cargo feature: it makes keys, encrypts and decrypts.

use whorl::{Ciphertexts, Options, Params, Port, Type};

fn main() -> whorl::Result<()> {
    let (secret, server) = whorl::keygen(&Params::default(), &Options::new())?;
    let ports = [Port::new("salary", Type::unsigned(32))?];
    let encrypted = secret.encrypt_inputs(&ports, &[52_000.into()])?.to_bytes();
    println!(
        "to the server: a key of {} bytes, and {} bytes of input",
        server.to_bytes().len(),
        encrypted.len()
    );

    let values = secret.decrypt_all(&Ciphertexts::from_bytes(&encrypted)?)?;
    assert_eq!(values, [52_000.into()]);
    Ok(())
}
