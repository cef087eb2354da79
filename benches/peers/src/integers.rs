//! 32-bit arithmetic on all cores, in both of whorl's forms.

use tfhe_rs::Task;
use whorl::integer::{Builder, Form};
use whorl::{Options, SecretKey, ServerKey, Type, Value};

use crate::{Result, turns};

const A: u32 = 0x9e37_79b9;
const B: u32 = 0x7f4a_7c15;
const OPERATIONS: [&str; 5] = ["add", "less-than", "max", "× 3195", "multiply"];

fn task(operation: usize, form: Form, (secret, server): (SecretKey, ServerKey)) -> Result<Task> {
    let (builder, options) = (Builder::new(), Options::new());
    let [a, b] = ["a", "b"].map(|name| builder.input(name, Type::unsigned(32)));
    let (result, expected) = match operation {
        0 => (a + b, A.wrapping_add(B)),
        1 => (a.lt(b), u32::from(A < B)),
        2 => (a.max(b), A.max(B)),
        3 => (a * 3195, A.wrapping_mul(3195)),
        _ => (a * b, A.wrapping_mul(B)),
    };
    builder.output("y", result);
    let program = builder
        .finish(form, &options)?
        .compile(&form.params(), &options)?;
    let inputs = [secret.encrypt_inputs(program.inputs(), &[A.into(), B.into()])?];
    server.prepare(&options)?;
    Ok(Box::new(move || {
        let outputs = server.run(&program, &inputs, &options).unwrap();
        assert_eq!(
            secret.decrypt_all(&outputs).unwrap(),
            [Value::from(expected)]
        );
    }))
}

pub fn compare() -> Result {
    let (plain, signed) = (Form::TwosComplement, Form::SignedDigits);
    let keys = [
        whorl::keygen(&plain.params(), &Options::new())?,
        whorl::keygen(&signed.params(), &Options::new())?,
    ];
    for (operation, mut theirs) in tfhe_rs::integer_operations(A, B).into_iter().enumerate() {
        let (mut ours, mut digits) = (
            task(operation, plain, keys[0].clone())?,
            task(operation, signed, keys[1].clone())?,
        );
        let rounds = if operation < 4 { 5 } else { 3 };
        let [theirs, ours, digits] = turns::take(
            rounds,
            false,
            [(&mut theirs, 1), (&mut ours, 1), (&mut digits, 1)],
        );
        turns::print_row(&format!("u32 {}", OPERATIONS[operation]), &theirs, &ours);
        turns::print_row(
            &format!("u32 {}, signed digits", OPERATIONS[operation]),
            &theirs,
            &digits,
        );
    }
    Ok(())
}
