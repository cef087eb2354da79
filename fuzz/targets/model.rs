//! Any quantised model is refused, or gives two parts that can be saved and that predict.
#![no_main]

use whorl::ml::ClientPart;
use whorl::{Circuit, Params, Result};
use whorl_fuzz::options;

fn check(json: &str) -> Result<()> {
    let (client, server) = whorl::frontend::lower_model(json)?;
    let client = ClientPart::from_bytes(&client.to_bytes()).unwrap();
    let server = Circuit::from_bytes(&server.to_bytes()).unwrap();
    let program = server.compile(&Params::default(), &options())?;
    let rows = [-1e9, 5.0, 1e9].map(|value| vec![value; client.features().len()]);
    client.simulate(&program, &rows, &options()).map(drop)
}

libfuzzer_sys::fuzz_target!(|json: &str| drop(check(json)));
