//! Tables made of other tables: joins, selections, and the inputs of a run.

use std::collections::{HashMap, HashSet};

use super::{Row, RowStream, Shape, Table};
use crate::ciphertext::{Naming, Offer, bind};
use crate::error::{Result, bail};
use crate::options::Options;
use crate::port::{Port, Type};

/// Each view adds to the stack that reading a row takes, so a deeper one is copied to a file.
const MAX_DEPTH: usize = 64;

/// Columns whose bits follow one another.
pub(super) fn consecutive<'a>(columns: impl IntoIterator<Item = (&'a str, Type)>) -> Vec<Port> {
    let place = |first: &mut u32, (name, ty): (&str, Type)| {
        Some(Port::lone(
            name,
            ty,
            std::mem::replace(first, first.saturating_add(ty.width())),
        ))
    };
    columns.into_iter().scan(0, place).collect()
}

pub(super) fn check_names(columns: &[Port]) -> Result<()> {
    let mut seen = HashSet::new();
    if columns.is_empty() {
        bail!(Value, "a table needs at least one column");
    } else if let Some(twice) = columns.iter().find(|port| !seen.insert(port.name())) {
        bail!(
            Value,
            "two columns would be named {:?}; rename or drop one",
            twice.name()
        );
    }
    columns.iter().try_for_each(|port| port.ty().check())
}

/// The shape that `tables` share, with the first one's columns and rows.
fn common_shape(tables: &[Table]) -> Result<Shape> {
    let Some(first) = tables.first() else {
        bail!(Value, "at least one table is needed")
    };
    tables.iter().try_for_each(|table| {
        table
            .shape
            .owner
            .check(&table.name, &first.shape.owner, &first.name)
    })?;
    let has_inputs = tables
        .iter()
        .any(|table| table.shape.naming == Naming::Inputs);
    let naming = if has_inputs {
        Naming::Inputs
    } else {
        Naming::Outputs
    };
    Ok(Shape {
        naming,
        shrunk: tables.iter().any(|table| table.shape.shrunk),
        ..first.shape.clone()
    })
}

impl Table {
    fn view(
        shape: Shape,
        of: &[Self],
        open: impl Fn(&[Self]) -> RowStream + Send + Sync + 'static,
    ) -> Result<Self> {
        let (depth, sources) = (
            of.iter().map(|table| table.depth + 1).max().unwrap_or(0),
            of.to_vec(),
        );
        let mut view = Self {
            depth,
            ..Self::new(shape, move || open(&sources))
        };
        if depth > MAX_DEPTH {
            view = view.spooled(&std::env::temp_dir(), &Options::new())?;
        }
        if let [only] = of {
            view.name = only.name.clone();
        }
        Ok(view)
    }

    /// The rows of each table in turn. All must have the same columns, in any order.
    pub fn join_rows(tables: &[Self]) -> Result<Self> {
        let mut shape = common_shape(tables)?;
        let aligned = tables.iter().map(|table| match table.places_of(&shape.columns) {
            Some(places) if places.is_sorted() => Ok(table.clone()),
            Some(places) => table.picked(places, shape.columns.to_vec()),
            None => bail!(
                Value,
                "to be joined by rows, tables need the same columns, but {} has {} and {} has {}",
                tables[0].name,
                Port::list(&*shape.columns),
                table.name,
                Port::list(table.columns())
            ),
        });
        let aligned = aligned.collect::<Result<Vec<_>>>()?;
        shape.rows = tables.iter().map(Self::rows).fold(0, u64::saturating_add);
        Self::view(shape, &aligned, |tables| {
            let tables = tables.to_vec();
            Box::new(tables.into_iter().flat_map(|table| table.stream()))
        })
    }

    /// The columns of each table side by side. Rows are paired by position, so their counts must agree.
    pub fn join_columns(tables: &[Self]) -> Result<Self> {
        let joined = Self::beside(tables)?;
        check_names(joined.columns())?;
        Ok(joined)
    }

    /// The columns of these names, in this order.
    pub fn select(&self, names: &[impl AsRef<str>]) -> Result<Self> {
        let places = names
            .iter()
            .map(|name| self.place(name.as_ref()))
            .collect::<Result<Vec<_>>>()?;
        let columns = consecutive(
            places
                .iter()
                .map(|&place| &self.columns()[place])
                .map(|port| (port.name(), port.ty())),
        );
        check_names(&columns)?;
        Ok(Self {
            repeats: self.repeats,
            ..self.picked(places, columns)?
        })
    }

    /// The same table with new names for some columns, each given as (old, new).
    pub fn rename(&self, names: &[(impl AsRef<str>, impl AsRef<str>)]) -> Result<Self> {
        let mut columns: Vec<_> = self
            .columns()
            .iter()
            .map(|port| (port.name(), port.ty()))
            .collect();
        for (old, new) in names {
            columns[self.place(old.as_ref())?].0 = new.as_ref();
        }
        let mut renamed = self.clone();
        renamed.shape.columns = consecutive(columns).into();
        if self.shape.naming == Naming::Unnamed {
            renamed.shape.naming = Naming::Inputs;
        }
        check_names(renamed.columns())?;
        Ok(renamed)
    }

    fn place(&self, name: &str) -> Result<usize> {
        match self.columns().iter().position(|port| port.name() == name) {
            Some(place) => Ok(place),
            None => {
                bail!(
                    Value,
                    "{} has no column {name:?}; it has {}",
                    self.name,
                    Port::list(self.columns())
                )
            }
        }
    }

    /// Where each of `columns` stands here, if they are just this table's.
    fn places_of(&self, columns: &[Port]) -> Option<Vec<usize>> {
        let own: HashMap<_, _> = self
            .columns()
            .iter()
            .map(|port| (port.name(), port.ty()))
            .zip(0..)
            .collect();
        let places = columns
            .iter()
            .map(|port| own.get(&(port.name(), port.ty())).copied());
        places
            .collect::<Option<_>>()
            .filter(|_| columns.len() == self.columns().len())
    }

    fn picked(&self, places: Vec<usize>, columns: Vec<Port>) -> Result<Self> {
        let shape = Shape {
            columns: columns.into(),
            ..self.shape.clone()
        };
        Self::view(shape, std::slice::from_ref(self), move |of| {
            let places = places.clone();
            Box::new(of[0].stream().map(move |row| {
                row.map(|row| places.iter().map(|&place| row[place].clone()).collect())
            }))
        })
    }

    /// Like [`Self::join_columns`], but names may repeat.
    pub(super) fn beside(tables: &[Self]) -> Result<Self> {
        let mut shape = common_shape(tables)?;
        let mut sized = tables.iter().filter(|table| !table.repeats);
        let first = sized.next();
        if let Some((first, other)) =
            first.zip(sized.find(|other| first.is_some_and(|first| first.rows() != other.rows())))
        {
            let (name, rows, other_name, other_rows) =
                (&first.name, first.rows(), &other.name, other.rows());
            bail!(
                Value,
                "tables side by side need as many rows, but {name} has {rows} and {other_name} has {other_rows}"
            );
        }
        let rows = first.map_or(1, Self::rows);
        let columns = tables
            .iter()
            .flat_map(Self::columns)
            .map(|port| (port.name(), port.ty()));
        (shape.rows, shape.columns) = (rows, consecutive(columns).into());
        let view = Self::view(shape, tables, move |tables| {
            let open = |table: &Self| -> RowStream {
                let mut stream = table.stream();
                if table.repeats {
                    Box::new(stream.next().into_iter().cycle())
                } else {
                    stream
                }
            };
            let mut streams: Vec<_> = tables.iter().map(open).collect();
            Box::new((0..rows).map_while(move |_| {
                streams
                    .iter_mut()
                    .map(Iterator::next)
                    .collect::<Option<_>>()
                    .map(merged)
            }))
        })?;
        Ok(Self {
            repeats: first.is_none(),
            ..view
        })
    }

    /// Each `size` rows as one, with these columns. Rows that fill no group are left out.
    pub(super) fn grouped(&self, size: u64, columns: &[Port]) -> Result<Self> {
        let rows = self.rows() / size;
        let shape = Shape {
            columns: columns.into(),
            rows,
            ..self.shape.clone()
        };
        Self::view(shape, std::slice::from_ref(self), move |of| {
            let mut stream = of[0].stream();
            Box::new((0..rows).map(move |_| merged(stream.by_ref().take(size as usize).collect())))
        })
    }

    /// The rows from `start` on.
    pub(super) fn tail(&self, start: u64) -> Result<Self> {
        let shape = Shape {
            rows: self.rows() - start,
            ..self.shape.clone()
        };
        Self::view(shape, std::slice::from_ref(self), move |of| {
            of[0].stream_from(start)
        })
    }

    /// One column for each of `ports`. Tables that give the same ports follow one another; all others
    /// stand side by side, and are matched to ports as a run's ciphertexts are.
    pub(super) fn bound(ports: &[Port], tables: &[Self]) -> Result<Self> {
        let wanted: HashSet<&str> = ports.iter().map(Port::name).collect();
        let names_a_port = |table: &Self| {
            table
                .columns()
                .iter()
                .any(|column| wanted.contains(column.name()))
        };
        let mut stacks: Vec<Vec<Self>> = Vec::new();
        for table in tables {
            let continues = |stack: &&mut Vec<Self>| {
                !table.repeats
                    && !stack[0].repeats
                    && table.places_of(stack[0].columns()).is_some()
                    && names_a_port(table)
            };
            match stacks.iter_mut().find(continues) {
                Some(stack) => stack.push(table.clone()),
                None => stacks.push(vec![table.clone()]),
            }
        }
        let stacked = |stack: &Vec<Self>| {
            if let [only] = &stack[..] {
                Ok(only.clone())
            } else {
                Self::join_rows(stack)
            }
        };
        let tables = stacks.iter().map(stacked).collect::<Result<Vec<_>>>()?;
        let all = Self::beside(&tables)?;
        let offers = tables.iter().map(|table| {
            // A table may hold more columns than one circuit needs.
            let is_ample = !table.repeats && names_a_port(table);
            let naming = if is_ample {
                Naming::Outputs
            } else {
                table.shape.naming
            };
            Offer {
                name: &table.name,
                naming,
                ports: table.columns(),
            }
        });
        let starts: Vec<usize> = tables
            .iter()
            .scan(0, |next, table| {
                Some(std::mem::replace(next, *next + table.columns().len()))
            })
            .collect();
        let places = bind(ports, &offers.collect::<Vec<_>>())?
            .into_iter()
            .map(|(table, column)| starts[table] + column);
        Ok(Self {
            name: tables[0].name.clone(),
            ..all.picked(places.collect(), ports.to_vec())?
        })
    }
}

fn merged(rows: Vec<Result<Row>>) -> Result<Row> {
    Ok(rows.into_iter().collect::<Result<Vec<_>>>()?.concat())
}
