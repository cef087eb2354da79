//! Tables made of other tables: joins, selections, and the inputs of a run.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::columns::{check_names, consecutive, detached};
use super::{Cell, Row, RowStream, Shape, Table};
use crate::binding::{Naming, Offer, bind_offers};
use crate::error::{Result, bail};
use crate::options::Options;
use crate::port::Port;

/// Each view adds to the stack that reading a row takes, so a deeper one is copied to a file.
const MAX_DEPTH: usize = 64;

/// The shape that `tables` share, with the first one's columns and rows.
fn common_shape(tables: &[Table]) -> Result<Shape> {
    let Some(first) = tables.first() else {
        bail!(Value, "at least one table is needed")
    };
    for table in tables {
        let owner = &table.shape.owner;
        owner.check(&table.name, &first.shape.owner, &first.name)?;
    }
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
        let depth = of.iter().map(|table| table.depth + 1).max().unwrap_or(0);
        let sources = of.to_vec();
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
        let mut aligned = Vec::new();
        for table in tables {
            let Some(places) = table.places_of(&shape.columns) else {
                bail!(
                    Value,
                    "to be joined by rows, tables need the same columns, but {} has {} and {} has {}",
                    tables[0].name,
                    Port::list(&*shape.columns),
                    table.name,
                    Port::list(table.columns())
                );
            };
            if places.is_sorted() {
                aligned.push(table.clone());
            } else {
                aligned.push(table.picked(places, shape.columns.to_vec())?);
            }
        }
        // What is known of one table's values need not hold for another's.
        if tables
            .iter()
            .any(|table| table.columns() != &*shape.columns)
        {
            shape.columns = detached(&*shape.columns).into();
        }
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
        let columns = detached(places.iter().map(|&place| &self.columns()[place]));
        check_names(&columns)?;
        Ok(Self {
            repeats: self.repeats,
            ..self.picked(places, columns)?
        })
    }

    /// The rows in this range, counted from 0. Those before it are still read, and checked, on the way.
    pub fn slice(&self, rows: Range<u64>) -> Result<Self> {
        if rows.start > rows.end || rows.end > self.rows() {
            bail!(
                Value,
                "{} has {} rows, so it has no rows {} up to {}",
                self.name,
                self.rows(),
                rows.start,
                rows.end
            );
        }
        let count = rows.end - rows.start;
        let shape = self.shape.with_rows(count);
        Self::view(shape, std::slice::from_ref(self), move |of| {
            Box::new(of[0].stream_from(rows.start).take(count as usize))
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
        let Some(place) = self.columns().iter().position(|port| port.name() == name) else {
            let columns = Port::list(self.columns());
            bail!(
                Value,
                "{} has no column {name:?}; it has {columns}",
                self.name
            );
        };
        Ok(place)
    }

    /// Where each of `columns` stands here, if they are just this table's.
    fn places_of(&self, columns: &[Port]) -> Option<Vec<usize>> {
        if columns.len() != self.columns().len() {
            return None;
        }
        let mut own = HashMap::new();
        for (place, port) in self.columns().iter().enumerate() {
            own.insert((port.name(), port.ty()), place);
        }
        let place = |port: &Port| own.get(&(port.name(), port.ty())).copied();
        columns.iter().map(place).collect()
    }

    /// The cells at `places`, as `columns`.
    pub(super) fn picked(&self, places: Vec<usize>, columns: Vec<Port>) -> Result<Self> {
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
        let sized: Vec<&Self> = tables.iter().filter(|table| !table.repeats).collect();
        let rows = sized.first().map_or(1, |first| first.rows());
        if let Some(other) = sized.iter().find(|other| other.rows() != rows) {
            bail!(
                Value,
                "tables side by side need as many rows, but {} has {rows} and {} has {}",
                sized[0].name,
                other.name,
                other.rows()
            );
        }
        shape.rows = rows;
        shape.columns = detached(tables.iter().flat_map(Self::columns)).into();
        let view = Self::view(shape, tables, move |tables| {
            let mut streams: Vec<_> = tables.iter().map(Self::stream_beside_others).collect();
            Box::new((0..rows).map_while(move |_| {
                let parts: Option<_> = streams.iter_mut().map(Iterator::next).collect();
                parts.map(merged)
            }))
        })?;
        Ok(Self {
            repeats: sized.is_empty(),
            ..view
        })
    }

    fn stream_beside_others(&self) -> RowStream {
        let mut stream = self.stream();
        if self.repeats {
            return Box::new(stream.next().into_iter().cycle());
        }
        stream
    }

    /// Each `size` rows side by side, as one. Rows that fill no group are left out.
    pub(super) fn grouped(&self, size: u64) -> Result<Self> {
        let rows = self.rows() / size;
        let columns = detached((0..size).flat_map(|_| self.columns()));
        let shape = Shape {
            columns: columns.into(),
            ..self.shape.with_rows(rows)
        };
        Self::view(shape, std::slice::from_ref(self), move |of| {
            let mut stream = of[0].stream();
            Box::new((0..rows).map(move |_| merged(stream.by_ref().take(size as usize).collect())))
        })
    }

    /// One column for each of `ports`. Tables that give the same ports follow one another; all others
    /// stand side by side, and are matched to ports as a run's ciphertexts are.
    pub(super) fn bound(ports: &[Port], tables: &[Self]) -> Result<Self> {
        let wanted: HashSet<&str> = ports.iter().map(Port::name).collect();
        let is_wanted = |column: &Port| wanted.contains(column.name());
        let feeds_by_name = |table: &Self| !table.repeats && table.columns().iter().any(is_wanted);
        let mut tables = stacked(tables, feeds_by_name)?;

        let mut offers = Vec::new();
        let mut first_columns = Vec::new();
        let mut column_count = 0;
        for table in &tables {
            // A table may hold more columns than one circuit needs, as a result may.
            let naming = if feeds_by_name(table) {
                Naming::Outputs
            } else {
                table.shape.naming
            };
            offers.push(Offer {
                name: &table.name,
                naming,
                ports: table.columns(),
            });
            first_columns.push(column_count);
            column_count += table.columns().len();
        }
        let shape = common_shape(&tables)?;
        let mut places = Vec::new();
        for (port, place) in ports.iter().zip(bind_offers(ports, &offers)?) {
            if let Some((table, column)) = place {
                places.push(first_columns[table] + column);
            } else {
                tables.push(idle_clock(&shape, port));
                places.push(column_count);
                column_count += 1;
            }
        }
        Ok(Self {
            name: tables[0].name.clone(),
            ..Self::beside(&tables)?.picked(places, ports.to_vec())?
        })
    }
}

/// The same tables, with those that `may_follow` joined by rows where their columns are the same.
fn stacked(tables: &[Table], may_follow: impl Fn(&Table) -> bool) -> Result<Vec<Table>> {
    let mut stacks: Vec<Vec<Table>> = Vec::new();
    for table in tables {
        let follows = |top: &Table| {
            may_follow(top) && may_follow(table) && table.places_of(top.columns()).is_some()
        };
        match stacks.iter_mut().find(|stack| follows(&stack[0])) {
            Some(stack) => stack.push(table.clone()),
            None => stacks.push(vec![table.clone()]),
        }
    }
    let joined = |stack: &Vec<Table>| match &stack[..] {
        [only] => Ok(only.clone()),
        several => Table::join_rows(several),
    };
    stacks.iter().map(joined).collect()
}

/// A zero beside every row, for a clock that was given no value.
fn idle_clock(like: &Shape, clock: &Port) -> Table {
    let shape = Shape {
        columns: [clock.clone()].into(),
        ..like.with_rows(1)
    };
    let row = vec![Cell::zero(&like.owner, clock.ty())];
    Table {
        repeats: true,
        ..Table::filled(shape, row)
    }
}

fn merged(rows: Vec<Result<Row>>) -> Result<Row> {
    Ok(rows.into_iter().collect::<Result<Vec<_>>>()?.concat())
}
