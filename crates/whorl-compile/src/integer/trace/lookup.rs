//! Reading and writing at an encrypted index, and finding an encrypted key.
//!
//! An entry is a *record* of one or more fields. A table is given as columns: one list for each field.

use std::collections::BTreeMap;
use std::sync::Arc;

use num_bigint::BigInt;

use super::{Trace, refuse_text};
use crate::integer::Error;
use crate::integer::dictionary::Dictionary;
use crate::integer::graph::{Id, Op};
use crate::integer::range::{Range, wrapped};
use crate::integer::typing::{Common, MAX_WIDTH, Operand, Term, describe, name};
use whorl_program::port::Type;

/// The most entries in a table, a list or a dictionary.
const MAX_ENTRIES: usize = 1 << 20;

/// One field of some clear records, in units of its last bit.
struct ClearColumn {
    common: Common,
    values: Vec<BigInt>,
}

impl Trace {
    /// The entry at an encrypted index: of type `ty`, or else of the type in which the entries meet.
    pub fn lookup(
        &mut self,
        table: &[Operand],
        index: &Operand,
        ty: Option<Type>,
    ) -> Result<Term, Error> {
        Ok(self.lookup_record(&[table], index, ty)?[0])
    }

    /// The same for each of several columns, of one length.
    pub fn lookup_record(
        &mut self,
        columns: &[&[Operand]],
        index: &Operand,
        ty: Option<Type>,
    ) -> Result<Vec<Term>, Error> {
        let length = columns.first().map_or(0, |column| column.len());
        let index = self.index(index, length)?;
        if columns.iter().all(|column| is_clear(column)) {
            let columns = clear_columns(columns, ty)?;
            let entries = packed(&columns).into();
            let record = self.graph.push(Op::Lookup { index, entries });
            return self.fields(record, &columns, self.reachable(index));
        }
        let mut fields = Vec::new();
        for &column in columns {
            let common = ty.map_or_else(|| Common::of(column), Common::declared)?;
            let mut entries = Vec::with_capacity(length);
            for entry in column {
                entries.push(self.admit(common, entry)?);
            }
            let entries = entries.into();
            let field = self.apply(common, Op::Read { index, entries })?;
            fields.push(field.inheriting(&column.iter().collect::<Vec<_>>()));
        }
        Ok(fields)
    }

    /// The list with `value` in place of its entry at an encrypted index.
    pub fn updated(
        &mut self,
        list: &[Operand],
        index: &Operand,
        value: &Operand,
    ) -> Result<Vec<Term>, Error> {
        let index = self.index(index, list.len())?;
        let mut updated = Vec::with_capacity(list.len());
        for (entry, is_chosen) in list.iter().zip(self.decoded(index, list.len())) {
            let is_chosen = self.result(Common::EXACT_INTEGER, is_chosen)?;
            updated.push(self.select(&is_chosen.into(), value, entry)?);
        }
        Ok(updated)
    }

    /// The record for an encrypted key among clear `keys`, or else `default`, which may be encrypted.
    /// Each column has a clear value for each key.
    pub fn find(
        &mut self,
        keys: &[Operand],
        columns: &[&[Operand]],
        key: &Operand,
        default: &[Operand],
        ty: Option<Type>,
    ) -> Result<Vec<Term>, Error> {
        if !is_clear(keys) || !columns.iter().all(|column| is_clear(column)) {
            return Err(Error::Type(
                "a dictionary's keys and values must be clear: let it give a position, and look that up in a \
                 list of the encrypted values"
                    .into(),
            ));
        } else if is_clear(default) {
            return self.find_with_clear_default(keys, columns, key, default, ty);
        }
        // A last field says whether the key was found. Until then, any record stands in for the default.
        let mut is_found = vec![Operand::Integer(1.into()); keys.len()];
        is_found.push(Operand::Integer(0.into()));
        let mut all_columns = Vec::new();
        for column in columns {
            let stand_in = column
                .first()
                .cloned()
                .unwrap_or(Operand::Integer(0.into()));
            all_columns.push(clear_column(&[column, &[stand_in][..]].concat(), ty)?);
        }
        all_columns.push(clear_column(&is_found, None)?);
        let mut fields = self.find_in_columns(keys, &all_columns, key)?;
        let is_found = fields.pop().expect("there is a last field").into();
        for (field, default) in fields.iter_mut().zip(default) {
            *field = self.select(&is_found, &(*field).into(), default)?;
        }
        Ok(fields)
    }

    /// Whether an encrypted key is one of the clear `keys`.
    pub fn contains(&mut self, keys: &[Operand], key: &Operand) -> Result<Term, Error> {
        let ones = vec![Operand::Integer(1.into()); keys.len()];
        Ok(self.find(keys, &[&ones], key, &[Operand::Integer(0.into())], None)?[0])
    }

    fn find_with_clear_default(
        &mut self,
        keys: &[Operand],
        columns: &[&[Operand]],
        key: &Operand,
        default: &[Operand],
        ty: Option<Type>,
    ) -> Result<Vec<Term>, Error> {
        let mut with_default = Vec::new();
        for (column, default) in columns.iter().zip(default) {
            with_default.push(clear_column(
                &[column, std::slice::from_ref(default)].concat(),
                ty,
            )?);
        }
        self.find_in_columns(keys, &with_default, key)
    }

    /// Each column has a value for each key, and then one for a key that is missing.
    fn find_in_columns(
        &mut self,
        keys: &[Operand],
        columns: &[ClearColumn],
        key: &Operand,
    ) -> Result<Vec<Term>, Error> {
        check_length(keys.len())?;
        let key = self.term(key)?;
        if key.ty.width > MAX_WIDTH {
            return Err(Error::Limit(format!(
                "a key may have {MAX_WIDTH} bits, and {} has more: cast it to a narrower type",
                name(key.ty)
            )));
        }
        let mut packed = packed(columns);
        let missing = packed.pop().expect("there is a record for a missing key");
        let mut records = BTreeMap::new();
        for (clear_key, record) in keys.iter().zip(packed) {
            // As with ==, a key that the encrypted one cannot be is simply never found.
            let units = Common::for_comparing_with(key.ty).clear_units(clear_key)?;
            if !self.range(key).holds(&Range::around([&units])) {
                continue;
            }
            if records
                .insert(units, record.clone())
                .is_some_and(|other| other != record)
            {
                return Err(Error::Value(format!(
                    "the key {clear_key} and another are the same as {}, but their values differ: drop one",
                    name(key.ty)
                )));
            }
        }
        let dictionary = Arc::new(Dictionary { records, missing });
        let record = self.graph.push(Op::Find {
            key: key.node,
            dictionary,
        });
        self.fields(record, columns, 0..=keys.len())
    }

    /// An index that cannot leave a list of this length.
    fn index(&mut self, index: &Operand, length: usize) -> Result<Id, Error> {
        refuse_text(&[index])?;
        check_length(length)?;
        let (kind, [index]) = self.unify([index])?;
        let range = self.graph.range(index);
        if kind.fraction > 0 || !Range::new(0, length as i64 - 1).holds(range) {
            return Err(Error::Type(format!(
                "the index has the range {}, but the table has {length} entries: fill the table, or bound the \
                 index with minimum and maximum",
                describe(range, kind.fraction),
            )));
        }
        Ok(index)
    }

    fn reachable(&self, index: Id) -> std::ops::RangeInclusive<usize> {
        self.graph.range(index).positions()
    }

    /// For each position, whether the index is that. Each costs one AND of a test of the low half of the
    /// index and one of the high half.
    fn decoded(&mut self, index: Id, length: usize) -> Vec<Id> {
        let low_bits = (self.graph.range(index).width() / 2).max(1);
        let low = self.graph.push(Op::Wrap {
            value: index,
            width: low_bits,
            signed: false,
        });
        let high = self.graph.scaled(index, -i64::from(low_bits));
        let mut is_chosen = Vec::with_capacity(length);
        for position in 0..length {
            let low_part = self.constant(position % (1 << low_bits));
            let high_part = self.constant(position >> low_bits);
            let low_agrees = self.graph.push(Op::Equal(low, low_part));
            let high_agrees = self.graph.push(Op::Equal(high, high_part));
            is_chosen.push(self.graph.push(Op::And(low_agrees, high_agrees)));
        }
        is_chosen
    }

    /// The fields of a record that [`packed`] made of one of these rows.
    fn fields(
        &mut self,
        record: Id,
        columns: &[ClearColumn],
        rows: std::ops::RangeInclusive<usize>,
    ) -> Result<Vec<Term>, Error> {
        let mut fields = Vec::new();
        let mut first = 0;
        for column in columns {
            let field = Op::Field {
                value: record,
                first,
                range: Range::around(&column.values[rows.clone()]),
            };
            fields.push(self.apply(column.common, field)?);
            first += Range::around(&column.values).width();
        }
        Ok(fields)
    }
}

fn is_clear(values: &[Operand]) -> bool {
    values.iter().all(|value| value.term().is_none())
}

fn check_length(length: usize) -> Result<(), Error> {
    if length > MAX_ENTRIES {
        return Err(Error::Limit(format!(
            "a table may have {MAX_ENTRIES} entries, not {length}"
        )));
    }
    Ok(())
}

fn clear_columns(columns: &[&[Operand]], ty: Option<Type>) -> Result<Vec<ClearColumn>, Error> {
    columns
        .iter()
        .map(|column| clear_column(column, ty))
        .collect()
}

fn clear_column(column: &[Operand], ty: Option<Type>) -> Result<ClearColumn, Error> {
    let common = ty.map_or_else(|| Common::of(column), Common::declared)?;
    let values = column.iter().map(|value| common.entry_units(value));
    Ok(ClearColumn {
        common,
        values: values.collect::<Result<_, _>>()?,
    })
}

/// Each row as one unsigned number, with the first field lowest.
fn packed(columns: &[ClearColumn]) -> Vec<BigInt> {
    let length = columns.first().map_or(0, |column| column.values.len());
    let mut records = vec![BigInt::ZERO; length];
    let mut first = 0;
    for column in columns {
        let width = Range::around(&column.values).width();
        for (record, value) in records.iter_mut().zip(&column.values) {
            *record += wrapped(value, width, false) << first;
        }
        first += width;
    }
    records
}
