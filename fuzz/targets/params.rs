//! Any parameter file is refused, or can be described, saved and used.
#![no_main]

use whorl::{Circuit, Params, Result, bgv};
use whorl_fuzz::options;

const SMALL_KEY_BYTES: u64 = 1 << 19;

fn tfhe(text: &str) -> Result<()> {
    let params = Params::from_json(text)?;
    assert_eq!(Params::from_json(&params.to_json()).unwrap(), params);
    let small = params
        .summary()
        .server_key_bytes
        .is_some_and(|bytes| bytes < SMALL_KEY_BYTES);
    let nand = Circuit::from_bytes(b"INPUT(a)\nINPUT(b)\nOUTPUT(y)\ny = NAND(a, b)\n")?
        .compile(&params, &options())?;
    if small {
        let (secret, server) = whorl::keygen(&params, &options())?;
        let inputs = secret.encrypt_inputs(nand.inputs(), &[1.into(), 0.into()])?;
        secret.decrypt_all(&server.run(&nand, &[inputs], &options())?)?;
    }
    Ok(())
}

fn packed(definition: bgv::Definition) -> Result<()> {
    let params = bgv::Params::new(definition)?;
    if params
        .summary()
        .server_key_bytes
        .is_some_and(|bytes| bytes < SMALL_KEY_BYTES)
    {
        let (secret, server) = bgv::keygen(&params, &options())?;
        let x = server.attach(&secret.encrypt(&[1])?, &options());
        assert_eq!(secret.decrypt(&(x.pow(4) - 1).finish()?).unwrap(), [0]);
        assert_eq!(secret.decrypt(&x.recrypt().finish()?).unwrap(), [1]);
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    drop(tfhe(text));
    drop(serde_json::from_str(text).map(packed));
});
