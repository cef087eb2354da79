//! Circuits that turn a group of a table's rows into one row.

use whorl_program::port::{Port, Type};

use crate::circuit::Circuit;
use crate::integer::words;
use crate::logic::{Logic, Signal};

/// What becomes of a column's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    Sum,
    /// Of the values that are not zero.
    Count,
    Min,
    Max,
}

impl Reduction {
    /// The type that holds the result for any `rows` values of type `ty`.
    pub fn result_type(self, ty: Type, rows: u64) -> Type {
        let rows = rows.max(1);
        match self {
            Self::Sum => Type {
                width: ty.width + (u64::BITS - (rows - 1).leading_zeros()),
                ..ty
            },
            Self::Count => Type::unsigned(rows.ilog2() + 1),
            Self::Min | Self::Max => ty,
        }
    }

    /// A circuit that takes `columns` for each of `rows` rows in turn, and gives one value for each column.
    ///
    /// The caller may know that a total is smaller than its type allows: none gets more bits than `widest`
    /// gives its column.
    pub fn circuit(self, columns: &[Type], rows: usize, widest: &[u32]) -> Circuit {
        let mut logic = Logic::default();
        let mut values_by_column = vec![Vec::new(); columns.len()];
        for _ in 0..rows {
            for (values, ty) in values_by_column.iter_mut().zip(columns) {
                values.push((0..ty.width).map(|_| logic.input()).collect());
            }
        }
        let mut output_types = Vec::new();
        let mut output_bits = Vec::new();
        for (column, values) in values_by_column.iter().enumerate() {
            let mut ty = self.result_type(columns[column], rows as u64);
            ty.width = ty.width.min(widest[column]);
            output_bits.extend(self.apply(&mut logic, values, ty));
            output_types.push(ty);
        }
        let inputs = numbered(&columns.repeat(rows));
        Circuit::from_logic(inputs, numbered(&output_types), logic, output_bits)
    }

    fn apply(self, logic: &mut Logic, values: &[Vec<Signal>], result: Type) -> Vec<Signal> {
        match self {
            Self::Sum => words::sum(logic, values, result.signed, result.width as usize),
            Self::Count => {
                let mut flags = Vec::new();
                for bits in values {
                    let any = bits
                        .iter()
                        .fold(Signal::FALSE, |any, &bit| logic.or(any, bit));
                    flags.push(vec![any]);
                }
                words::sum(logic, &flags, false, result.width as usize)
            }
            Self::Min | Self::Max => {
                words::extreme(logic, values, result.signed, self == Self::Max)
            }
        }
    }
}

fn numbered(types: &[Type]) -> Vec<Port> {
    let named = types.iter().enumerate();
    Port::consecutive(named.map(|(index, &ty)| (index.to_string(), ty)))
}
