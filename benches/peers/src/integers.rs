//! Integer arithmetic on all cores.

use whorl::integer::{Builder, Form, Int};
use whorl::{Options, SecretKey, ServerKey, Type, Value};

use crate::Result;
use crate::peer::Peer;
use crate::turns::{self, Task, timed};

const ROUNDS: usize = 5;
const A: u32 = 0x9e37_79b9;
const B: u32 = 0x7f4a_7c15;
/// The sender's balance, the receiver's, and the amount.
const TRANSFER: [u64; 3] = [
    0x9e37_79b9_7f4a_7c15,
    0x1234_5678_9abc_def0,
    0x5851_f42d_4c95_7f2d,
];
const TRANSFER_METHODS: [&str; 2] = ["transfer-by-comparing", "transfer-by-borrowing"];

type Operation = for<'a> fn(Int<'a>, Int<'a>) -> Int<'a>;

/// Keys for one of whorl's two forms of integers.
struct Keys {
    form: Form,
    secret: SecretKey,
    server: ServerKey,
}

impl Keys {
    fn new(form: Form) -> Result<Self> {
        let (secret, server) = whorl::keygen(&form.params(), &Options::new())?;
        Ok(Self {
            form,
            secret,
            server,
        })
    }

    /// Runs the builder's circuit once untimed, which prepares the parts of the key that it needs.
    fn task(
        &self,
        builder: &Builder,
        inputs: &[Value],
        expected: Vec<Value>,
    ) -> Result<Task<'static>> {
        let options = Options::new();
        let circuit = builder.finish(self.form, &options)?;
        let program = circuit.compile(&self.form.params(), &options)?;
        let inputs = [self.secret.encrypt_inputs(program.inputs(), inputs)?];
        let (secret, server) = (self.secret.clone(), self.server.clone());
        let mut task = timed(1, move || {
            let outputs = server.run(&program, &inputs, &options)?;
            assert_eq!(secret.decrypt_all(&outputs)?, expected);
            Ok(())
        });
        task()?;
        Ok(task)
    }

    fn operation(&self, operation: Operation, expected: u32) -> Result<Task<'static>> {
        let builder = Builder::new();
        let [a, b] = ["a", "b"].map(|name| builder.input(name, Type::unsigned(32)));
        builder.output("y", operation(a, b));
        self.task(&builder, &[A.into(), B.into()], vec![expected.into()])
    }

    /// Moves an amount between two balances if the first covers it.
    fn transfer(&self) -> Result<Task<'static>> {
        let builder = Builder::new();
        let names = ["from", "to", "amount"];
        let [from, to, amount] = names.map(|name| builder.input(name, Type::unsigned(64)));
        let moved = from.ge(amount).select(amount, 0);
        builder.output("new_from", from - moved);
        builder.output("new_to", to + moved);
        let [from, to, amount] = TRANSFER;
        let expected = vec![(from - amount).into(), (to + amount).into()];
        self.task(&builder, &TRANSFER.map(Value::from), expected)
    }
}

fn print_rows(work: &str, theirs: &[f64], plain: &[f64], digits: &[f64]) {
    turns::print_row(work, theirs, plain);
    turns::print_row(&format!("{work}, signed digits"), theirs, digits);
}

pub fn compare(peer: &Peer) -> Result {
    let plain = Keys::new(Form::TwosComplement)?;
    let digits = Keys::new(Form::SignedDigits)?;
    let operations: [(&str, Operation, u32); 5] = [
        ("add", |a, b| a + b, A.wrapping_add(B)),
        ("less-than", |a, b| a.lt(b), (A < B).into()),
        ("max", |a, b| a.max(b), A.max(B)),
        ("times-3195", |a, _| a * 3195, A.wrapping_mul(3195)),
        ("multiply", |a, b| a * b, A.wrapping_mul(B)),
    ];
    for (name, operation, expected) in operations {
        let tasks = [
            peer.task(name),
            plain.operation(operation, expected)?,
            digits.operation(operation, expected)?,
        ];
        let [theirs, plain, digits] = turns::take(ROUNDS, tasks)?;
        print_rows(&format!("u32 {name}"), &theirs, &plain, &digits);
    }

    let [comparing, borrowing] = TRANSFER_METHODS.map(|method| peer.task(method));
    let tasks = [comparing, borrowing, plain.transfer()?, digits.transfer()?];
    let [comparing, borrowing, plain, digits] = turns::take(ROUNDS, tasks)?;
    let theirs = turns::faster([
        (TRANSFER_METHODS[0], comparing),
        (TRANSFER_METHODS[1], borrowing),
    ]);
    print_rows("u64 transfer", &theirs, &plain, &digits);
    Ok(())
}
