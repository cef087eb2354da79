//! Tables, lists and dictionaries at an encrypted index or key.

use std::iter::once;

use super::int::{Int, Operand};
use super::operation::Operation;
use crate::error::{Result, bail};
use crate::types::Type;

impl<'a> Int<'a> {
    /// The entry at the index `self`, of clear integers or of encrypted values. The table must cover all
    /// that `self` can be.
    #[must_use]
    #[track_caller]
    pub fn lookup(self, table: impl IntoIterator<Item = impl Into<Operand<'a>>>) -> Self {
        self.entry(table.into_iter().map(Into::into), None)
    }

    /// Like [`Self::lookup`], for entries of a declared type, which may be fixed-point.
    #[must_use]
    #[track_caller]
    pub fn lookup_as(
        self,
        table: impl IntoIterator<Item = impl Into<Operand<'a>>>,
        ty: Type,
    ) -> Self {
        self.entry(table.into_iter().map(Into::into), Some(ty))
    }

    /// A copy of `list` with `value` at the index `self`. The list must cover all that `self` can be.
    #[must_use]
    #[track_caller]
    pub fn update(
        self,
        list: impl IntoIterator<Item = impl Into<Operand<'a>>>,
        value: impl Into<Operand<'a>>,
    ) -> Vec<Self> {
        let list: Vec<Operand<'a>> = list.into_iter().map(Into::into).collect();
        let length = list.len();
        let operands = [self.into(), value.into()].into_iter().chain(list);
        self.builder
            .record_several(Operation::Update, operands, length)
    }

    /// The value for the key `self` among clear pairs of a key and a value, or else `default`.
    #[must_use]
    #[track_caller]
    pub fn lookup_key(
        self,
        pairs: impl IntoIterator<Item = (impl Into<Operand<'a>>, impl Into<Operand<'a>>)>,
        default: impl Into<Operand<'a>>,
    ) -> Self {
        let records = pairs.into_iter().map(|(key, value)| (key, [value]));
        self.lookup_record(records, [default])[0]
    }

    /// Like [`Self::lookup_key`], for records of as many fields as `default` has. One search finds them all.
    #[must_use]
    #[track_caller]
    pub fn lookup_record<Record>(
        self,
        pairs: impl IntoIterator<Item = (impl Into<Operand<'a>>, Record)>,
        default: impl IntoIterator<Item = impl Into<Operand<'a>>>,
    ) -> Vec<Self>
    where
        Record: IntoIterator<Item: Into<Operand<'a>>>,
    {
        let default: Vec<Operand<'a>> = default.into_iter().map(Into::into).collect();
        let fields = default.len();
        let mut keys = Vec::new();
        let mut columns = vec![Vec::new(); fields];
        for (key, record) in pairs {
            let record: Vec<Operand<'a>> = record.into_iter().map(Into::into).collect();
            self.builder.attempt(|_| check_fields(record.len(), fields));
            keys.push(key.into());
            for (column, field) in columns.iter_mut().zip(record) {
                column.push(field);
            }
        }
        let operands = once(self.into()).chain(default).chain(keys);
        let operands = operands.chain(columns.into_iter().flatten());
        let operation = Operation::LookupKey { fields, ty: None };
        self.builder.record_several(operation, operands, fields)
    }

    /// 1 if `self` is one of the clear `keys`, else 0.
    #[must_use]
    #[track_caller]
    pub fn is_in(self, keys: impl IntoIterator<Item = impl Into<Operand<'a>>>) -> Self {
        let operands = once(self.into()).chain(keys.into_iter().map(Into::into));
        self.builder.record(Operation::IsIn, operands)
    }

    #[track_caller]
    fn entry(self, table: impl Iterator<Item = Operand<'a>>, ty: Option<Type>) -> Self {
        let operation = Operation::Lookup { fields: 1, ty };
        self.builder
            .record(operation, once(self.into()).chain(table))
    }
}

fn check_fields(given: usize, wanted: usize) -> Result<()> {
    if given != wanted {
        bail!(
            Value,
            "a record has {given} fields, and the default has {wanted}"
        );
    }
    Ok(())
}
