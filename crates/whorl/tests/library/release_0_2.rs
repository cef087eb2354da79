//! Programs written against release 0.2. Never change them to suit later code: add new ones.

use std::path::{Path, PathBuf};

use whorl::integer::{Builder, Encrypted, Form};
use whorl::ml::ClientPart;
use whorl::query::{Query, Schema};
use whorl::rekey::SwitchKey;
use whorl::sequential::{OutputCycles, State, Stimulus};
use whorl::table::{Destination, Table};
use whorl::{Ciphertexts, Circuit, Options, Params, Passphrase, Pool, Result, SecretKey, ServerKey, Type, Value, bgv, slots};

fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("samples/0.2").join(name)
}

fn options() -> Options {
    Options::new().threads(2).insecure(true).repeatable(true).small_key(false).on_notice(|_| {})
}

fn keys() -> Result<(SecretKey, ServerKey)> {
    let secret = SecretKey::load_locked(sample("tfhe/locked.key"), &Passphrase::new("correct horse")?)?;
    let server = ServerKey::read_from(std::fs::File::open(sample("tfhe/server.key")).unwrap())?;
    assert!(server.has_circuit_bootstrap());
    Ok((secret, server.with_pool(&Pool::new(&options()))))
}

#[test]
fn operators_on_ciphertexts() -> Result<()> {
    let (secret, server) = keys()?;
    let (a, b) = (Encrypted::encrypt(200u8, &secret)?, Encrypted::encrypt(99u8, &secret)?);
    let ((sum, carry), least) = (a.overflowing_add(&b), a.lt(&b).select(&a, &b) * 2);
    server.compute((&sum, &carry, &least), &options())?;
    assert_eq!((sum.decrypt(&secret)?, carry.decrypt(&secret)?, least.decrypt(&secret)?), (43, true, 198));
    Ok(())
}

#[test]
fn text_and_lookups() -> Result<()> {
    let builder = Builder::new();
    let name = builder.input("name", Type::text(4)).casefold_ascii();
    builder.output("code", name.lookup_key([("ada", 7), ("bob", 9)], 0));
    builder.output("has_d", name.matches("d"));
    let program = builder.finish(Form::TwosComplement, &options())?.compile(&Params::default(), &options())?;
    assert_eq!(program.simulate(&[Value::from_text("Ada")?])?, [7.into(), 1.into()]);
    Ok(())
}

#[test]
fn a_rotation_and_a_clocked_run() -> Result<()> {
    let (secret, server) = keys()?;
    let new = SecretKey::from_seed(secret.params(), &[7; 32], &options())?;
    let switch = SwitchKey::generate(&secret, &new.public_key()?, &options())?;
    let moved = switch.apply(&Ciphertexts::load(sample("tfhe/packed.ct"))?, &options())?;
    assert_eq!(new.decrypt_all(&moved)?, [299.into()]);

    let toggle = Circuit::loader().yosys(false).load(sample("tfhe/toggle.circuit"))?;
    let a = secret.encrypt_inputs(&toggle.inputs()[1..], &[1.into()])?;
    let stimulus = Stimulus::new(&toggle).hold("go", 1).public(["go"]).hold_encrypted(&a).cycles(2);
    let run = stimulus.outputs(OutputCycles::all()).resume(&State::load(sample("tfhe/state.ct"))?).run(&server, &options())?;
    let toggled = run.map(|row| Ok(secret.decrypt_all(&row?)?.remove(0))).collect::<Result<Vec<_>>>()?;
    assert_eq!(toggled, [1.into(), 0.into()]);
    Ok(())
}

#[test]
fn a_query_and_a_model() -> Result<()> {
    let (secret, server) = (bgv::SecretKey::load(sample("slots/secret.key"))?, bgv::ServerKey::load(sample("slots/server.key"))?);
    let orders = slots::Table::load(sample("slots/orders.ct"))?;
    let query = Query::new("SELECT SUM(items) FROM t WHERE member", &Schema::of(&orders)?)?;
    let response = query.run(&orders, None, &server, &Destination::temporary(), &options())?;
    assert_eq!(response.decrypt(&secret, None)?.rows, [[12.into()]]);

    let client = ClientPart::load(sample("model/tree-client.model"))?;
    let secret = SecretKey::load(sample("model/gate-secret.key"))?;
    let predictions = client.decrypt(&secret, &Table::load(sample("model/tree-out.ct"))?)?;
    assert_eq!(client.labels()[predictions[1].class.unwrap()].to_string(), "wide");
    Ok(())
}
