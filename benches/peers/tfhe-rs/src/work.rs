//! The work that TFHE-rs is timed on. Each task checks its result.

use std::hint::black_box;

use tfhe::boolean::prelude::*;
use tfhe::prelude::*;
use tfhe::shortint::parameters::v1_8::V1_8_PARAM_MESSAGE_2_CARRY_2_KS32_PBS_TUNIFORM_2M128 as KS32;
use tfhe::{ConfigBuilder, FheUint32, FheUint64, shortint};

/// Work that can be repeated.
pub type Task = Box<dyn FnMut()>;

const A: u32 = 0x9e37_79b9;
const B: u32 = 0x7f4a_7c15;
/// The sender's balance, the receiver's, and the amount.
const TRANSFER: [u64; 3] = [
    0x9e37_79b9_7f4a_7c15,
    0x1234_5678_9abc_def0,
    0x5851_f42d_4c95_7f2d,
];

pub fn task(name: &str) -> Option<Task> {
    Some(match name {
        // Its two Boolean sets of 2^-64 failure. The others are slower, or not secure.
        "DEFAULT_PARAMETERS_KS_PBS" => gate(&DEFAULT_PARAMETERS_KS_PBS),
        "DEFAULT_PARAMETERS" => gate(&DEFAULT_PARAMETERS),
        "keygen" => Box::new(|| drop(black_box(boolean_keys(&DEFAULT_PARAMETERS_KS_PBS)))),
        "table" => table_lookup(),
        "add" => integer(A.wrapping_add(B), |x, y, key| (x + y).decrypt(key)),
        "less-than" => integer((A < B).into(), |x, y, key| x.lt(y).decrypt(key).into()),
        "max" => integer(A.max(B), |x, y, key| x.max(y).decrypt(key)),
        "times-3195" => integer(A.wrapping_mul(3195), |x, _, key| (x * 3195u32).decrypt(key)),
        "multiply" => integer(A.wrapping_mul(B), |x, y, key| (x * y).decrypt(key)),
        "transfer-by-comparing" => transfer(by_comparing),
        "transfer-by-borrowing" => transfer(by_borrowing),
        _ => return None,
    })
}

pub fn boolean_keys(set: &BooleanParameters) -> (ClientKey, ServerKey) {
    let client = ClientKey::new(set);
    let server = ServerKey::new(&client);
    (client, server)
}

fn gate(set: &BooleanParameters) -> Task {
    let (client, server) = boolean_keys(set);
    let (a, b) = (client.encrypt(true), client.encrypt(false));
    Box::new(move || assert!(client.decrypt(&server.nand(&a, &b))))
}

/// One lookup in a 4-bit table.
fn table_lookup() -> Task {
    let (client, server) = shortint::gen_keys(KS32);
    let table = server.generate_lookup_table(|x| (x + 1) % 4);
    let input = client.encrypt(2);
    Box::new(move || {
        assert_eq!(
            client.decrypt(&server.apply_lookup_table(&input, &table)),
            3
        )
    })
}

thread_local! {
    /// All integer work shares one key, which every thread of the pool is given.
    static INTEGER_KEY: tfhe::ClientKey = {
        let (client, server) = tfhe::generate_keys(ConfigBuilder::with_custom_parameters(KS32));
        rayon::broadcast(|_| tfhe::set_server_key(server.clone()));
        tfhe::set_server_key(server);
        client
    };
}

fn integer(expected: u32, operation: fn(&FheUint32, &FheUint32, &tfhe::ClientKey) -> u32) -> Task {
    let key = INTEGER_KEY.with(Clone::clone);
    let [x, y] = [A, B].map(|value| FheUint32::encrypt(value, &key));
    Box::new(move || assert_eq!(operation(&x, &y, &key), expected))
}

/// Moves an amount between two balances if the first covers it.
fn transfer(method: fn(&[FheUint64; 3]) -> (FheUint64, FheUint64)) -> Task {
    let key = INTEGER_KEY.with(Clone::clone);
    let inputs = TRANSFER.map(|value| FheUint64::encrypt(value, &key));
    Box::new(move || {
        let [from, to, amount] = TRANSFER;
        let (new_from, new_to) = method(&inputs);
        let found: [u64; 2] = [new_from.decrypt(&key), new_to.decrypt(&key)];
        assert_eq!(found, [from - amount, to + amount]);
    })
}

fn by_comparing([from, to, amount]: &[FheUint64; 3]) -> (FheUint64, FheUint64) {
    let moved = from.ge(amount).if_then_zero(amount);
    rayon::join(|| from - &moved, || to + &moved)
}

/// The subtraction's borrow is the comparison.
fn by_borrowing([from, to, amount]: &[FheUint64; 3]) -> (FheUint64, FheUint64) {
    let (rest, is_short) = from.overflowing_sub(amount);
    rayon::join(
        || is_short.if_then_else(from, &rest),
        || to + &(!&is_short).if_then_zero(amount),
    )
}
