//! Both lowerings against plain arithmetic on big integers.

use num_bigint::BigInt;

use super::{Binary, Error, Form, Operand, Term, Trace, Unary};
use crate::circuit::{Body, Circuit};
use crate::logic::{Logic, Signal};
use crate::plan::plan;
use whorl_program::budget::Budget;
use whorl_program::cancel::Cancel;
use whorl_program::port::Type;

/// Allows squared weight 85 at 5 bits, and no more.
pub const LUT5: Budget = Budget::new(5, 1.0 / 4096.0 / 85.5, 0.0, 1.0);

/// Allows squared weight 16 at 2 bits, and 110 at 1.
const GATE: Budget = Budget::new(
    2,
    3.0 / 64.0 / 94.0,
    1.0 / 64.0 - 16.5 * 3.0 / 64.0 / 94.0,
    1.0,
);
/// Logic with fewer nodes than this is also mapped, and run as a program.
const MAPPED_NODES: usize = 4000;

const fn on_threads(threads: usize) -> Form {
    Form::TwosComplement {
        threads,
        costs: Budget::EXAMPLE.costs,
    }
}

const FORMS: [Form; 4] = [
    on_threads(1),
    on_threads(4),
    on_threads(256),
    Form::SignedDigits(LUT5),
];

const BINARY: [Binary; 18] = {
    use Binary::*;
    [
        Add,
        Subtract,
        Multiply,
        FloorDivide,
        Remainder,
        And,
        Or,
        Xor,
        ShiftLeft,
        ShiftRight,
        Maximum,
        Minimum,
        Less,
        LessOrEqual,
        Greater,
        GreaterOrEqual,
        Equal,
        NotEqual,
    ]
};
const UNARY: [Unary; 4] = [Unary::Negate, Unary::Not, Unary::Absolute, Unary::Signum];

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % bound as u64) as usize
    }

    /// An edge value, a small one, or one of a random length.
    fn value(&mut self, ty: Type) -> BigInt {
        let length = match self.below(6) {
            0 => return edges(ty).swap_remove(self.below(5)),
            1 => return wrap(self.below(2 * ty.width as usize + 1).into(), ty),
            2 => self.below(ty.width as usize) + 1,
            _ => ty.width as usize,
        };
        wrap(
            (0..length).fold(-BigInt::from(self.below(2)), |value, _| {
                2 * value + self.below(2)
            }),
            ty,
        )
    }
}

fn integer(width: u32, signed: bool) -> Type {
    Type {
        signed,
        ..Type::unsigned(width)
    }
}

fn edges(ty: Type) -> Vec<BigInt> {
    let top = BigInt::from(1) << (ty.width - 1);
    [&top - 1, top, (-1).into(), 0.into(), 1.into()]
        .map(|value| wrap(value, ty))
        .into()
}

fn all_values(ty: Type) -> Vec<BigInt> {
    (0..1 << ty.width)
        .map(|value: i32| wrap(value.into(), ty))
        .collect()
}

fn floor_divide(a: &BigInt, b: &BigInt) -> BigInt {
    let is_above = a % b != BigInt::ZERO && (a < &BigInt::ZERO) != (b < &BigInt::ZERO);
    a / b - u8::from(is_above)
}

fn wrap(value: BigInt, ty: Type) -> BigInt {
    let modulus = BigInt::from(1) << ty.width;
    let least = if ty.signed {
        -&modulus / 2
    } else {
        BigInt::ZERO
    };
    &value - floor_divide(&(&value - least), &modulus) * modulus
}

/// Before wrapping.
fn plain_binary(operation: Binary, a: &BigInt, b: &BigInt) -> BigInt {
    let distance = u32::try_from(b).map_or(2000, |distance| distance.min(2000));
    match operation {
        Binary::Add => a + b,
        Binary::Subtract => a - b,
        Binary::Multiply => a * b,
        Binary::FloorDivide if b == &BigInt::ZERO => (-1).into(),
        Binary::FloorDivide => floor_divide(a, b),
        Binary::Remainder if b == &BigInt::ZERO => a.clone(),
        Binary::Remainder => a - floor_divide(a, b) * b,
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        Binary::ShiftLeft if distance == 2000 => BigInt::ZERO,
        Binary::ShiftLeft => a << distance,
        Binary::ShiftRight => a >> distance,
        Binary::Maximum => a.max(b).clone(),
        Binary::Minimum => a.min(b).clone(),
        Binary::Less => (a < b).into(),
        Binary::LessOrEqual => (a <= b).into(),
        Binary::Greater => (a > b).into(),
        Binary::GreaterOrEqual => (a >= b).into(),
        Binary::Equal => (a == b).into(),
        Binary::NotEqual => (a != b).into(),
        Binary::Divide | Binary::Power => unreachable!("tested apart"),
    }
}

/// A trace, with every value's expected result on some rows of inputs.
struct Model {
    trace: Trace,
    rows: Vec<Vec<BigInt>>,
    values: Vec<Expected>,
    outputs: Vec<(Term, Vec<BigInt>, String)>,
}

#[derive(Clone)]
struct Expected {
    operand: Operand,
    on_rows: Vec<BigInt>,
}

impl Model {
    fn new(types: &[Type], rows: Vec<Vec<BigInt>>) -> Self {
        let mut trace = Trace::default();
        let input = |(index, &ty): (usize, &Type)| Expected {
            operand: trace.input(&format!("x{index}"), ty).unwrap().into(),
            on_rows: rows.iter().map(|row| row[index].clone()).collect(),
        };
        let values = types.iter().enumerate().map(input).collect();
        Self {
            trace,
            rows,
            values,
            outputs: Vec::new(),
        }
    }

    fn clear(&self, value: BigInt) -> Expected {
        Expected {
            on_rows: vec![value.clone(); self.rows.len()],
            operand: Operand::Integer(value),
        }
    }

    /// An exact result must need no wrapping.
    fn expect(&mut self, term: Term, what: String, plain: impl Fn(usize) -> BigInt) -> Expected {
        let wrapped = |row| {
            if term.is_exact() {
                plain(row)
            } else {
                wrap(plain(row), term.ty())
            }
        };
        let on_rows: Vec<_> = (0..self.rows.len()).map(wrapped).collect();
        self.outputs.push((term, on_rows.clone(), what));
        Expected {
            operand: term.into(),
            on_rows,
        }
    }

    fn binary(&mut self, operation: Binary, a: &Expected, b: &Expected) -> Result<Expected, Error> {
        let term = self.trace.binary(operation, &a.operand, &b.operand)?;
        let what = format!("{operation:?} of {:?} and {:?}", a.operand, b.operand);
        Ok(self.expect(term, what, |row| {
            plain_binary(operation, &a.on_rows[row], &b.on_rows[row])
        }))
    }

    fn unary(&mut self, operation: Unary, a: &Expected) -> Result<Expected, Error> {
        let term = self.trace.unary(operation, &a.operand)?;
        Ok(self.expect(term, format!("{operation:?}"), |row| {
            match (operation, &a.on_rows[row]) {
                (Unary::Negate, value) => -value,
                (Unary::Not, value) => i32::from(term.is_exact()) * 2 - 1 - value,
                (Unary::Absolute, value) => value.clone().max(-value),
                (Unary::Signum, value) => (value.cmp(&BigInt::ZERO) as i32).into(),
            }
        }))
    }

    fn round(&mut self, a: &Expected, position: u32) -> Result<Expected, Error> {
        let (term, step) = (
            self.trace.round(&a.operand, position as i32)?,
            BigInt::from(1) << position,
        );
        let nearest =
            |row: usize| floor_divide(&(2 * &a.on_rows[row] + &step), &(2 * &step)) * &step;
        Ok(self.expect(term, format!("round at {position}"), nearest))
    }

    fn cast(&mut self, a: &Expected, ty: Type) -> Result<Expected, Error> {
        let term = self.trace.cast(&a.operand, ty)?;
        Ok(self.expect(term, format!("cast to {ty:?}"), |row| {
            a.on_rows[row].clone()
        }))
    }

    fn select(
        &mut self,
        condition: &Expected,
        a: &Expected,
        b: &Expected,
    ) -> Result<Expected, Error> {
        let term = self
            .trace
            .select(&condition.operand, &a.operand, &b.operand)?;
        let side = |row: usize| {
            if condition.on_rows[row] == BigInt::ZERO {
                b
            } else {
                a
            }
        };
        Ok(self.expect(term, "select".into(), |row| side(row).on_rows[row].clone()))
    }

    fn sum(&mut self, values: &[&Expected]) -> Result<Expected, Error> {
        let term = self.trace.sum(
            &values
                .iter()
                .map(|value| value.operand.clone())
                .collect::<Vec<_>>(),
        )?;
        Ok(self.expect(term, "sum".into(), |row| {
            values.iter().map(|value| &value.on_rows[row]).sum()
        }))
    }

    fn lookup(
        &mut self,
        index: &Expected,
        bits: u32,
        ty: Type,
        random: &mut Random,
    ) -> Result<Expected, Error> {
        let index = self.cast(index, Type::unsigned(bits))?;
        let entries: Vec<BigInt> = (0..1 + random.below(2 << bits))
            .map(|_| random.value(ty))
            .collect();
        let last = self.clear((entries.len().min(1 << bits) - 1).into());
        let index = self.binary(Binary::Minimum, &index, &last)?;
        let table: Vec<_> = entries.iter().cloned().map(Operand::Integer).collect();
        let term = self.trace.lookup(
            &table,
            &index.operand,
            Some(ty).filter(|_| random.below(2) == 0),
        )?;
        let entry = |row: usize| entries[usize::try_from(&index.on_rows[row]).unwrap()].clone();
        Ok(self.expect(term, "lookup".into(), entry))
    }

    /// Lowers the values made since the last check, and forgets them.
    fn check(&mut self, forms: &[Form]) {
        let outputs = std::mem::take(&mut self.outputs);
        let named: Vec<_> = outputs
            .iter()
            .enumerate()
            .map(|(index, output)| (format!("y{index}"), output.0))
            .collect();
        for &form in forms {
            let circuit = self.trace.lower(&named, form).unwrap();
            for (row, found) in run(&circuit, &self.rows).into_iter().enumerate() {
                for ((term, expected, what), found) in outputs.iter().zip(found) {
                    assert_eq!(
                        found, expected[row],
                        "{what} as {term:?} on {:?} in {form:?}",
                        self.rows[row]
                    );
                }
            }
        }
    }
}

/// Also checks that its gates agree and, if it is small, the programs with and without controls.
fn run_logic(logic: &Logic, outputs: &[Signal], inputs: &[Vec<bool>]) -> Vec<Vec<bool>> {
    let simulate = |logic: &Logic, outputs: &[Signal]| {
        let mut results: Vec<Vec<bool>> = Vec::new();
        for rows in inputs.chunks(64) {
            let lanes = |at: usize| {
                rows.iter()
                    .rev()
                    .fold(0, |lanes, row| lanes << 1 | u64::from(row[at]))
            };
            let found =
                logic.simulate(&(0..logic.inputs()).map(lanes).collect::<Vec<_>>(), outputs);
            for row in 0..rows.len() {
                results.push(found.iter().map(|lanes| lanes >> row & 1 == 1).collect());
            }
        }
        results
    };
    let results = simulate(logic, outputs);
    let (gates, gate_outputs) = logic.in_gates(outputs, 1);
    assert_eq!(simulate(&gates, &gate_outputs), results);
    let size = gates.nodes().len();
    if size < MAPPED_NODES {
        let tries_controls = !logic.calls().is_empty() && size.is_multiple_of(3);
        let budget = if tries_controls {
            Budget::EXAMPLE
        } else {
            GATE
        };
        let program = plan(&[(logic, outputs)], &budget, 1 + size % 4, Cancel::NEVER).unwrap();
        assert!(program.fits(&budget));
        for (bits, result) in inputs.iter().zip(&results) {
            assert_eq!(&program.evaluate(bits), result);
        }
    }
    results
}

fn run(circuit: &Circuit, rows: &[Vec<BigInt>]) -> Vec<Vec<BigInt>> {
    let bits_of = |row: &Vec<BigInt>| -> Vec<bool> {
        let values = circuit.inputs().iter().zip(row);
        values
            .flat_map(|(port, value)| (0..port.ty.width).map(|at| value.bit(at.into())))
            .collect()
    };
    let inputs: Vec<Vec<bool>> = rows.iter().map(bits_of).collect();
    let outputs: Vec<Vec<bool>> = match circuit.body() {
        Body::Program(program) => {
            assert!(program.fits(&LUT5));
            inputs.iter().map(|bits| program.evaluate(bits)).collect()
        }
        Body::Logic { logic, outputs, .. } => run_logic(logic, outputs, &inputs),
    };
    let value = |bits: &[bool], port: &whorl_program::port::Port| {
        let mut value = BigInt::ZERO;
        (0..)
            .zip(&port.positions)
            .for_each(|(at, &position)| value.set_bit(at, bits[position as usize]));
        if port.ty.signed && value.bit(u64::from(port.ty.width) - 1) {
            value - (BigInt::from(1) << port.ty.width)
        } else {
            value
        }
    };
    outputs
        .iter()
        .map(|bits| {
            circuit
                .outputs()
                .iter()
                .map(|port| value(bits, port))
                .collect()
        })
        .collect()
}

fn pairs(a: &[BigInt], b: &[BigInt]) -> Vec<Vec<BigInt>> {
    a.iter()
        .flat_map(|a| b.iter().map(move |b| vec![a.clone(), b.clone()]))
        .collect()
}

/// Every operation on two inputs, and on an input with each clear number on either side.
fn check_every_operation(ty: Type, rows: Vec<Vec<BigInt>>, constants: &[BigInt], forms: &[Form]) {
    let mut random = Random(ty.width.into());
    let mut model = Model::new(&[ty, ty], rows);
    let (a, b) = (model.values[0].clone(), model.values[1].clone());
    for operation in BINARY {
        model.binary(operation, &a, &b).unwrap();
        model.check(forms);
        if ty.width > 64 && matches!(operation, Binary::FloorDivide | Binary::Remainder) {
            continue;
        }
        model.binary(operation, &a, &a).unwrap();
        for constant in constants
            .iter()
            .map(|constant| model.clear(constant.clone()))
            .collect::<Vec<_>>()
        {
            let is_shift = matches!(operation, Binary::ShiftLeft | Binary::ShiftRight);
            let refused = model.binary(operation, &a, &constant).is_err();
            assert_eq!(refused, is_shift && constant.on_rows[0] < BigInt::ZERO);
            model.binary(operation, &constant, &b).unwrap();
        }
        model.check(&[forms[0], forms[forms.len() - 1]]);
    }
    UNARY
        .into_iter()
        .for_each(|operation| drop(model.unary(operation, &a).unwrap()));
    for distance in
        (0..=2 * ty.width).filter(|distance| distance % ty.width.div_ceil(8) == 0 || *distance < 3)
    {
        let amount = model.clear(distance.into());
        model.binary(Binary::ShiftLeft, &a, &amount).unwrap();
        model.binary(Binary::ShiftRight, &a, &amount).unwrap();
        model.round(&a, distance).unwrap();
        model
            .cast(&a, integer(distance.clamp(1, 256), random.below(2) == 0))
            .unwrap();
    }
    let lowest = model.cast(&b, Type::unsigned(1)).unwrap();
    model.select(&lowest, &a, &b).unwrap();
    model.sum(&[&a, &b, &lowest, &a]).unwrap();
    model.lookup(&a, ty.width.min(9), ty, &mut random).unwrap();
    model.check(forms);
}

#[test]
fn every_operation_is_right_on_all_values_up_to_5_bits() {
    for (width, signed) in (1..=5).flat_map(|width| [(width, false), (width, true)]) {
        let ty = integer(width, signed);
        let values = all_values(ty);
        check_every_operation(ty, pairs(&values, &values), &[], &FORMS);
        check_every_operation(
            ty,
            values.iter().map(|value| vec![value.clone(); 2]).collect(),
            &values,
            &FORMS,
        );
    }
}

#[test]
fn every_operation_is_right_on_edges_and_random_values_up_to_256_bits() {
    let mut random = Random(1);
    for (width, signed) in [8, 13, 32, 64, 256]
        .into_iter()
        .flat_map(|width| [(width, false), (width, true)])
    {
        let ty = integer(width, signed);
        let mut rows = pairs(&edges(ty), &edges(ty));
        rows.extend(
            (0..if width < 64 { 103 } else { 14 })
                .map(|_| vec![random.value(ty), random.value(ty)]),
        );
        let mut constants = vec![wrap(3195.into(), ty)];
        if width < 64 {
            constants.extend(
                edges(ty)
                    .into_iter()
                    .chain([random.value(ty), random.value(ty)]),
            );
        }
        check_every_operation(ty, rows, &constants, &[FORMS[0], FORMS[3]]);
    }
}

#[test]
fn mixed_types_and_exact_values_are_right_on_all_small_values() {
    let types = || (1..=4).flat_map(|width| [integer(width, false), integer(width, true)]);
    for (left, right) in types().flat_map(|left| types().map(move |right| (left, right))) {
        let mut model = Model::new(&[left, right], pairs(&all_values(left), &all_values(right)));
        let (a, b) = (model.values[0].clone(), model.values[1].clone());
        let holds = |outer, inner| {
            all_values(inner)
                .iter()
                .all(|value| all_values(outer).contains(value))
        };
        assert_eq!(
            model.binary(Binary::Add, &a, &b).is_ok(),
            holds(left, right) || holds(right, left)
        );
        let (exact_a, exact_b) = (model.sum(&[&a]).unwrap(), model.sum(&[&b]).unwrap());
        for operation in BINARY {
            let _refused_if_neither_holds_the_other = model.binary(operation, &a, &b);
            model.binary(operation, &exact_a, &exact_b).unwrap();
        }
        model.check(&[FORMS[0], FORMS[3]]);
    }
}

#[test]
fn full_products_of_every_shape_are_right() {
    let mut random = Random(2);
    for (left, right) in [
        (16, 16),
        (17, 18),
        (19, 31),
        (33, 33),
        (40, 9),
        (64, 63),
        (70, 66),
    ] {
        let types = [
            integer(left, random.below(2) == 0),
            integer(right, random.below(2) == 0),
        ];
        let mut rows = pairs(&edges(types[0]), &edges(types[1]));
        rows.extend((0..14).map(|_| types.map(|ty| random.value(ty)).into()));
        let mut model = Model::new(&types, rows);
        let [a, b] = [0, 1].map(|index| model.sum(&[&model.values[index].clone()]).unwrap());
        let product = model.binary(Binary::Multiply, &a, &b).unwrap();
        let square = model.binary(Binary::Multiply, &a, &a).unwrap();
        model.check(&[FORMS[0], FORMS[3]]);
        let difference = model.binary(Binary::Subtract, &square, &product).unwrap();
        model.outputs.clear();
        model
            .cast(&difference, Type::unsigned(left + right / 3))
            .unwrap();
        model.check(&[FORMS[2], FORMS[3]]);
    }
}

fn random_expression(seed: u64, width: u32, steps: usize) {
    let random = &mut Random(seed);
    let ty = integer(width, random.below(2) == 0);
    let rows = (0..24)
        .map(|_| (0..3).map(|_| random.value(ty)).collect())
        .collect();
    let mut model = Model::new(&[ty; 3], rows);
    while model.values.len() < 3 + steps {
        let count = model.values.len();
        let [a, mut b, c] =
            [2, count, count].map(|recent| model.values[count - 1 - random.below(recent)].clone());
        if random.below(5) == 0 {
            b = model.clear(random.value(ty));
        }
        let result = match random.below(16) {
            0..4 => model.binary(BINARY[random.below(3)], &a, &b),
            4..9 => match BINARY[random.below(BINARY.len())] {
                Binary::FloorDivide | Binary::Remainder if width > 64 => continue,
                operation if random.below(2) == 0 => model.binary(operation, &a, &b),
                operation => model.binary(operation, &b, &a),
            },
            9 => model.unary(UNARY[random.below(4)], &a),
            10 => model.round(&a, random.below(width as usize) as u32),
            11 => model.cast(
                &a,
                integer(
                    1 + random.below(256.min(2 * width as usize)) as u32,
                    random.below(2) == 0,
                ),
            ),
            12 => model.cast(&a, ty),
            13 => model
                .binary(Binary::Less, &c, &a)
                .and_then(|less| model.select(&less, &a, &b)),
            14 => model.sum(&[&a, &b, &c]),
            _ => model.lookup(&a, 1 + random.below(4) as u32, ty, random),
        };
        model.values.extend(result.ok().filter(|value| {
            value
                .operand
                .term()
                .is_some_and(|term| term.ty().width <= 300)
        }));
    }
    // Values that are not outputs are merged into sums and computed only in part.
    let last = model.outputs.pop();
    model.outputs.retain(|_| random.below(6) == 0);
    model.outputs.extend(last);
    model.check(&[FORMS[seed as usize % 3], FORMS[3]]);
}

#[test]
fn random_expressions_are_right() {
    for (width, count, steps) in [
        (1, 60, 10),
        (3, 300, 14),
        (5, 200, 14),
        (8, 150, 14),
        (13, 80, 12),
        (32, 20, 10),
        (64, 6, 8),
        (256, 3, 5),
    ] {
        (0..count).for_each(|seed| random_expression(seed + 1000 * u64::from(width), width, steps));
    }
}

#[test]
#[ignore = "takes minutes"]
fn many_random_expressions_are_right() {
    (0..20_000)
        .for_each(|seed| random_expression(seed, 1 + seed as u32 % 20, 4 + seed as usize % 23));
}

#[test]
fn fixed_point_results_are_rounded_down() {
    for signed in [false, true] {
        let ty = Type {
            fraction: 2,
            ..integer(5, signed)
        };
        let mut model = Model::new(&[ty, ty], pairs(&all_values(ty), &all_values(ty)));
        let (a, b) = (model.values[0].clone(), model.values[1].clone());
        let divide = |x: &BigInt, y: &BigInt| plain_binary(Binary::FloorDivide, x, y);
        let mut expect =
            |operation, other: &Operand, plain: &dyn Fn(&BigInt, &BigInt) -> BigInt| {
                let term = model.trace.binary(operation, &a.operand, other).unwrap();
                model.expect(term, format!("{operation:?}"), |row| {
                    plain(&a.on_rows[row], &b.on_rows[row])
                });
            };
        expect(Binary::Multiply, &b.operand, &|x, y| (x * y) >> 2);
        expect(Binary::Divide, &b.operand, &|x, y| divide(&(4 * x), y));
        expect(Binary::FloorDivide, &b.operand, &|x, y| 4 * divide(x, y));
        expect(Binary::Add, &Operand::Integer(1.into()), &|x, _| x + 4);
        expect(Binary::Multiply, &Operand::Float(0.7), &|x, _| {
            floor_divide(&(x * 7), &10.into())
        });
        expect(Binary::Less, &Operand::Float(1.5), &|x, _| {
            (x < &6.into()).into()
        });
        expect(Binary::Power, &Operand::Integer(2.into()), &|x, _| {
            (x * x) >> 2
        });
        let whole = model.trace.cast(&a.operand, integer(8, true)).unwrap();
        model.expect(whole, "cast".into(), |row| &a.on_rows[row] >> 2);
        let nearest = model.trace.round(&a.operand, 0).unwrap();
        model.expect(nearest, "round".into(), |row| {
            (&a.on_rows[row] + 2) >> 2 << 2
        });
        model.check(&FORMS);
    }
}

#[test]
fn refusals_name_the_cure() {
    let mut trace = Trace::default();
    let a = trace.input("a", Type::unsigned(8)).unwrap().into();
    let b = trace.input("b", integer(8, true)).unwrap().into();
    let clear = |value: i32| Operand::Integer(value.into());
    let total = trace.sum(&[Operand::clone(&a), clear(1)]).unwrap().into();
    let refusals = [
        (trace.binary(Binary::Add, &a, &b), "neither u8 nor i8"),
        (
            trace.binary(Binary::Add, &a, &clear(256)),
            "256 does not fit u8, whose range is 0 to 255",
        ),
        (
            trace.binary(Binary::Add, &a, &total),
            "in the range 1 to 256, may not fit u8",
        ),
        (
            trace.binary(Binary::Add, &a, &Operand::Float(1.0)),
            "1.0 is a float",
        ),
        (trace.binary(Binary::Divide, &a, &a), "//"),
        (trace.binary(Binary::Power, &a, &a), "clear integer"),
        (
            trace.binary(Binary::Power, &total, &clear(200)),
            "more than 1024 bits",
        ),
        (trace.unary(Unary::Not, &total), "cast it"),
        (trace.select(&a, &a, &a), "x != 0"),
        (
            trace.lookup(&vec![clear(0); 255], &a, None),
            "0 to 255, but the table has 255 entries",
        ),
        (trace.lookup(&vec![clear(0); 256], &b, None), "-128 to 127"),
        (trace.input("c", Type::unsigned(257)), "1 to 256 bits"),
    ];
    for (result, cure) in refusals {
        let message = result.unwrap_err().to_string();
        assert!(message.contains(cure), "{message}");
    }
    let mut wide = trace.input("wide", Type::unsigned(256)).map(Operand::from);
    while let Ok(value) = &wide {
        wide = trace
            .binary(Binary::Multiply, value, value)
            .map(Operand::from);
    }
    assert!(matches!(wide, Err(Error::Limit(_))));
}
