//! The circuits that turn a group of rows into one, for the built-in folds.

use std::collections::VecDeque;

use whorl_compile::circuit;
use whorl_compile::logic::{Logic, Signal};
use whorl_program::port;

use crate::circuit::Circuit;
use crate::error::Result;
use crate::port::{Port, Type};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reduction {
    Sum,
    Count,
    Min,
    Max,
}

/// It takes the columns of each of `rows` rows in turn. No total gets more bits than `widest` gives its column.
pub(super) fn circuit(
    reduction: Reduction,
    columns: &[Port],
    rows: usize,
    widest: &[u32],
) -> Result<Circuit> {
    let mut logic = Logic::default();
    let types = || columns.iter().map(Port::ty);
    let all_types = || types().cycle().take(rows * columns.len());
    let cells: Vec<Vec<Signal>> = all_types()
        .map(|ty| (0..ty.width()).map(|_| logic.input()).collect())
        .collect();
    let (mut output_types, mut output_bits) = (Vec::new(), Vec::new());
    for (column, (ty, &widest)) in types().zip(widest).enumerate() {
        let values = cells.iter().skip(column).step_by(columns.len()).cloned();
        let (ty, bits) = match reduction {
            Reduction::Sum => {
                let width = widest.min(ty.width() + rows.next_power_of_two().ilog2());
                (
                    Type(port::Type { width, ..ty.0 }),
                    total(&mut logic, values.collect(), ty.is_signed(), width),
                )
            }
            Reduction::Count => {
                let any = |bits: Vec<Signal>| {
                    vec![
                        bits.into_iter()
                            .fold(Signal::FALSE, |any, bit| logic.or(any, bit)),
                    ]
                };
                let (flags, width) = (values.map(any).collect(), widest.min(rows.ilog2() + 1));
                (
                    Type::unsigned(width),
                    total(&mut logic, flags, false, width),
                )
            }
            Reduction::Min | Reduction::Max => {
                let better = |a: Vec<_>, b: Vec<_>| {
                    extreme(
                        &mut logic,
                        &a,
                        &b,
                        ty.is_signed(),
                        reduction == Reduction::Max,
                    )
                };
                (ty, values.reduce(better).unwrap_or_default())
            }
        };
        ty.check()?;
        output_types.push(ty);
        output_bits.extend(bits);
    }
    let ports = |types: Vec<Type>| {
        port::Port::consecutive(
            (0..)
                .zip(types)
                .map(|(index, ty)| (index.to_string(), ty.0)),
        )
    };
    Ok(Circuit::new(circuit::Circuit::from_logic(
        ports(all_types().collect()),
        ports(output_types),
        logic,
        output_bits,
    )))
}

/// The sum modulo 2^width, by one full adder for each bit that is added.
fn total(logic: &mut Logic, values: Vec<Vec<Signal>>, signed: bool, width: u32) -> Vec<Signal> {
    let mut places = vec![VecDeque::new(); width as usize + 1];
    let (count, top) = (values.len() as i64, values[0].len() - 1);
    for (place, &bit) in values.iter().flat_map(|bits| bits.iter().enumerate()) {
        places[place].push_back(bit.inverted_if(signed && place == top));
    }
    // A sign bit s counts −s = (1 − s) − 1: its complement is added, and all the −1s as one constant.
    for place in
        (top..width as usize).filter(|place| signed && -count >> (place - top).min(63) & 1 == 1)
    {
        places[place].push_back(Signal::TRUE);
    }
    let mut sum_at = |place: usize| loop {
        let [a, b, c] = [(); 3].map(|()| places[place].pop_front());
        let (Some(a), Some(b), c) = (a, b, c.unwrap_or(Signal::FALSE)) else {
            break a.unwrap_or(Signal::FALSE);
        };
        let partial = logic.xor(a, b);
        places[place].push_back(logic.xor(partial, c));
        places[place + 1].push_back(logic.majority(a, b, c));
    };
    (0..width as usize).map(&mut sum_at).collect()
}

fn extreme(
    logic: &mut Logic,
    a: &[Signal],
    b: &[Signal],
    signed: bool,
    greatest: bool,
) -> Vec<Signal> {
    let a_is_less =
        a.iter()
            .zip(b)
            .enumerate()
            .fold(Signal::FALSE, |less, (place, (&a_bit, &b_bit))| {
                let is_sign = signed && place + 1 == a.len();
                logic.majority(
                    a_bit.inverted_if(!is_sign),
                    b_bit.inverted_if(is_sign),
                    less,
                )
            });
    a.iter()
        .zip(b)
        .map(|(&a, &b)| logic.mux(a_is_less.inverted_if(greatest), a, b))
        .collect()
}
