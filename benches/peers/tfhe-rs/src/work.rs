//! The work that TFHE-rs is timed on. It is a crate of its own, with no generic interface, so that
//! a change to whorl does not compile TFHE-rs again.

mod netlist;

use std::hint::black_box;

use tfhe::boolean::prelude::*;
use tfhe::prelude::*;
use tfhe::{FheUint32, shortint};

pub use netlist::Netlist;

/// Work that can be repeated.
pub type Task = Box<dyn FnMut()>;

/// Its two Boolean sets of 2^-64 failure. The others are slower, or not secure.
pub const BOOLEAN_SETS: [&str; 2] = ["DEFAULT_PARAMETERS_KS_PBS", "DEFAULT_PARAMETERS"];

fn boolean_keys(set: usize) -> (ClientKey, ServerKey) {
    let client = ClientKey::new(&[DEFAULT_PARAMETERS_KS_PBS, DEFAULT_PARAMETERS][set]);
    let server = ServerKey::new(&client);
    (client, server)
}

/// Makes keys that are ready to evaluate, on all cores.
pub fn boolean_keygen() -> Task {
    Box::new(|| drop(black_box(boolean_keys(0))))
}

/// One NAND gate.
pub fn boolean_gate(set: usize) -> Task {
    let (client, server) = boolean_keys(set);
    let (a, b) = (client.encrypt(true), client.encrypt(false));
    Box::new(move || assert!(client.decrypt(&server.nand(&a, &b))))
}

/// One lookup in a 4-bit table under `PARAM_MESSAGE_2_CARRY_2`.
pub fn table_lookup() -> Task {
    let (client, server) = shortint::gen_keys(shortint::parameters::PARAM_MESSAGE_2_CARRY_2);
    let (table, input) = (
        server.generate_lookup_table(|x| (x + 1) % 4),
        client.encrypt(2),
    );
    Box::new(move || {
        assert_eq!(
            client.decrypt(&server.apply_lookup_table(&input, &table)),
            3
        )
    })
}

/// Add, less-than, max, × 3195 and multiply on `FheUint32`, on all cores.
pub fn integer_operations(a: u32, b: u32) -> [Task; 5] {
    let (client, server) = tfhe::generate_keys(tfhe::ConfigBuilder::default());
    tfhe::set_server_key(server);
    let expected = [
        a.wrapping_add(b),
        u32::from(a < b),
        a.max(b),
        a.wrapping_mul(3195),
        a.wrapping_mul(b),
    ];
    std::array::from_fn(|operation| {
        let (x, y, client) = (
            FheUint32::encrypt(a, &client),
            FheUint32::encrypt(b, &client),
            client.clone(),
        );
        Box::new(move || {
            let found: u32 = match operation {
                0 => (&x + &y).decrypt(&client),
                1 => x.lt(&y).decrypt(&client).into(),
                2 => x.max(&y).decrypt(&client),
                3 => (&x * 3195u32).decrypt(&client),
                _ => (&x * &y).decrypt(&client),
            };
            assert_eq!(found, expected[operation]);
        }) as Task
    })
}
