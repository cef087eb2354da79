//! What a table is made of, and its joins.

use std::fmt;
use std::sync::Arc;

use whorl_sql::Schema;

use super::store::Record;
use crate::bgv::Params;
use crate::binding::Naming;
use crate::error::{Result, bail};
use crate::identity::{KeyIdentity, identified};
use crate::port::Port;

/// What a table's columns are.
#[derive(Clone, PartialEq)]
pub(crate) enum Layout {
    /// A circuit's inputs or outputs, bit by bit.
    Ports(Vec<Port>, Naming),
    /// Columns for SQL.
    Schema(Schema),
    /// A query's constants, the same in every slot of one chunk.
    Parameters {
        fingerprint: String,
        widths: Vec<usize>,
    },
}

impl Layout {
    /// The ciphertexts that each stored column takes in a chunk.
    pub fn parts(&self) -> Vec<usize> {
        match self {
            Self::Ports(ports, _) => ports
                .iter()
                .map(|port| port.ty().width() as usize)
                .collect(),
            Self::Schema(schema) => schema
                .stored()
                .iter()
                .map(whorl_sql::Stored::parts)
                .collect(),
            Self::Parameters { widths, .. } => widths.clone(),
        }
    }
}

#[derive(Clone)]
pub(crate) struct Chunk {
    pub rows: usize,
    /// Each stored column's ciphertexts, lowest first.
    pub columns: Vec<Vec<Record>>,
}

/// Encrypted rows under a BGV key. They stay in a file, of which a run reads only the columns that it needs.
/// Clones and joins are cheap.
#[derive(Clone)]
pub struct Table {
    pub(crate) identity: KeyIdentity<Params>,
    pub(crate) layout: Layout,
    pub(crate) chunks: Arc<[Chunk]>,
    /// For messages.
    pub(crate) name: String,
}

identified!(Params => Table);

impl Table {
    fn identity(&self) -> &KeyIdentity<Params> {
        &self.identity
    }

    /// The number of rows, which is public.
    pub fn rows(&self) -> u64 {
        self.chunks.iter().map(|chunk| chunk.rows as u64).sum()
    }

    /// The name and type of each column. It refuses a table that was encrypted for queries.
    pub fn columns(&self) -> Result<&[Port]> {
        match &self.layout {
            Layout::Ports(ports, _) => Ok(ports),
            _ => bail!(
                Value,
                "{} was encrypted for queries, and only a query can read it",
                self.name
            ),
        }
    }

    /// The rows of each table in turn. All must have the same columns, in the same order.
    pub fn join_rows(tables: &[Self]) -> Result<Self> {
        let Some(first) = tables.first() else {
            bail!(Value, "at least one table is needed");
        };
        for table in tables {
            table
                .identity
                .check(&table.name, &first.identity, &first.name)?;
            if table.layout != first.layout {
                bail!(
                    Value,
                    "{} and {} differ in their columns or their types; encrypt all rows for one circuit, or under one schema",
                    table.name,
                    first.name
                );
            }
        }
        let chunks = tables.iter().flat_map(|table| table.chunks.iter().cloned());
        Ok(Self {
            chunks: chunks.collect(),
            ..first.clone()
        })
    }

    /// The columns of these names, in this order.
    pub fn select(&self, names: &[impl AsRef<str>]) -> Result<Self> {
        let (ports, mut places) = (self.columns()?, Vec::new());
        for name in names.iter().map(AsRef::as_ref) {
            let Some(place) = ports.iter().position(|port| port.name() == name) else {
                bail!(
                    Value,
                    "{} has no column {name:?}; it has {}",
                    self.name,
                    Port::list(ports)
                );
            };
            places.push(place);
        }
        let ports: Vec<Port> = places.iter().map(|&place| ports[place].clone()).collect();
        crate::table::columns::check_names(&ports)?;
        let chunk = |chunk: &Chunk| Chunk {
            rows: chunk.rows,
            columns: places
                .iter()
                .map(|&place| chunk.columns[place].clone())
                .collect(),
        };
        Ok(Self {
            layout: Layout::Ports(ports, Naming::Outputs),
            chunks: self.chunks.iter().map(chunk).collect(),
            ..self.clone()
        })
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "slots::Table({} rows; key {})",
            self.rows(),
            self.key_id()
        )
    }
}
