//! Folding a table's rows into one.
//!
//! A tree fold is a few runs, each of a circuit that turns a group of rows into one row. So it fills
//! batches, resumes and spreads over a cluster just as any run does.

use super::cluster::Cluster;
use super::job::{Job, Progress, check_program, program_digest};
use super::join::consecutive;
use super::reduce::{self, Reduction};
use super::{Cell, Destination, Shape, Table};
use crate::ciphertext::Naming;
use crate::circuit::Circuit;
use crate::error::{Result, bail};
use crate::key::ServerKey;
use crate::options::Options;
use crate::port::Port;
use crate::program::Program;

/// A larger group wastes fewer bootstraps on carries, and holds more wires at once.
const MAX_GROUP_ROWS: u64 = 32;
const MAX_GROUP_BITS: u64 = 2048;

/// How rows are folded into one. Every column is folded, and keeps its name.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Fold {
    /// The total, in a type that is widened so that it cannot overflow.
    Sum,
    /// The number of rows where the value is not zero.
    Count,
    /// The least value.
    Min,
    /// The greatest value.
    Max,
    /// `f(f(f(row 0, row 1), row 2), ...)`, one row after another. The circuit takes the columns of the
    /// result so far and then those of the next row, and gives the same types.
    InOrder(Circuit),
    /// The same for a circuit that is associative, which lets rows be combined as a tree, in parallel.
    /// It need not be commutative.
    Associative(Circuit),
}

impl Table {
    /// Folds all rows into a table of one row.
    pub fn fold(
        &self,
        fold: &Fold,
        server: &ServerKey,
        to: &Destination,
        options: &Options,
    ) -> Result<Self> {
        fold_on(None, self, fold, server, to, options)
    }
}

pub(super) fn fold_on<'a>(
    cluster: Option<&'a mut dyn Cluster>,
    table: &Table,
    fold: &Fold,
    server: &'a ServerKey,
    to: &'a Destination,
    options: &'a Options,
) -> Result<Table> {
    let table = &Table {
        repeats: false,
        ..table.clone()
    };
    if table.rows() == 0 && !matches!(fold, Fold::Sum | Fold::Count) {
        bail!(
            Value,
            "{} has no rows, and this fold needs at least one",
            table.name
        );
    }
    let (name, program) = match fold {
        Fold::Sum => ("sum", None),
        Fold::Count => ("count", None),
        Fold::Min => ("min", None),
        Fold::Max => ("max", None),
        Fold::InOrder(circuit) => ("in order", Some(combiner(circuit, table, server, options)?)),
        Fold::Associative(circuit) => (
            "tree",
            Some(combiner(
                circuit,
                table,
                server,
                &options.clone().threads(1),
            )?),
        ),
    };
    // One row after another leaves a cluster nothing to share.
    let cluster = cluster.filter(|_| !matches!(fold, Fold::InOrder(_)));
    let identity = || {
        format!(
            "{name} {}",
            program.as_ref().map(program_digest).unwrap_or_default()
        )
    };
    let mut job = Job::open(table, identity, server, cluster, to, options)?;
    let folded = match (fold, &program) {
        (Fold::InOrder(_), Some(program)) => in_order(&mut job, table, program)?,
        _ => tree(&mut job, table, fold, program.as_ref())?,
    };
    let columns = table
        .columns()
        .iter()
        .zip(folded.columns())
        .map(|(named, typed)| (named.name(), typed.ty()));
    let shape = Shape {
        columns: consecutive(columns).into(),
        naming: Naming::Outputs,
        ..folded.shape.clone()
    };
    job.finish(&Table { shape, ..folded }, Job::deliver_table)
}

/// A user's circuit, once it is seen to turn two of the table's rows into one.
fn combiner(
    circuit: &Circuit,
    table: &Table,
    server: &ServerKey,
    options: &Options,
) -> Result<Program> {
    let fits = |ports: &[Port], rows: usize| {
        let columns = table.columns().iter().cycle();
        ports.len() == rows * table.columns().len()
            && ports
                .iter()
                .zip(columns)
                .all(|(port, column)| port.check_type(column.ty()).is_ok())
    };
    if !fits(circuit.inputs(), 2) || !fits(circuit.outputs(), 1) {
        bail!(
            Circuit,
            "to fold {} ({}), a circuit must take those types twice and give them once, but this one takes {} \
             and gives {}; select or widen the columns first",
            table.name,
            Port::list(table.columns()),
            Port::list(circuit.inputs()),
            Port::list(circuit.outputs())
        );
    }
    let program = circuit.compile(server.params(), options)?;
    check_program(&program, server, options).map(|()| program)
}

/// The same cells under other names, or types of the same widths.
fn relabelled(table: &Table, columns: &[Port]) -> Table {
    Table {
        shape: Shape {
            columns: columns.into(),
            ..table.shape.clone()
        },
        ..table.clone()
    }
}

/// What a checkpoint carries, if it has the widths that this step expects.
fn carried(job: &Job<'_>, fits: impl FnOnce(&Table) -> bool) -> Result<Option<Table>> {
    match job.carried() {
        None if job.step() == 0 => Ok(None),
        Some(table) if job.step() > 0 && fits(table) => Ok(Some(table.clone())),
        _ => Err(job.damaged()),
    }
}

fn same_widths(left: &Table, right: &Table) -> bool {
    left.columns()
        .iter()
        .map(|port| port.ty().width())
        .eq(right.columns().iter().map(|port| port.ty().width()))
}

fn in_order(job: &mut Job<'_>, table: &Table, program: &Program) -> Result<Table> {
    let one_row = |row| {
        Table::filled(
            Shape {
                rows: 1,
                ..table.shape.clone()
            },
            row,
        )
    };
    let mut rows = table.stream_from(job.step().min(table.rows() - 1));
    let Some(first) = rows.next().transpose()? else {
        return Err(job.damaged());
    };
    let mut result = carried(job, |result| {
        result.rows() == 1 && same_widths(result, table)
    })?
    .unwrap_or_else(|| one_row(first));
    for row in rows {
        let pair = Table::beside(&[result, one_row(row?)])?;
        let next = job.run(program, &pair, Progress::Rows(job.step() + 1, table.rows()))?;
        result = job.advance(&relabelled(&next, table.columns()))?;
    }
    Ok(result)
}

fn tree(
    job: &mut Job<'_>,
    table: &Table,
    fold: &Fold,
    combiner: Option<&Program>,
) -> Result<Table> {
    let is_total = matches!(fold, Fold::Sum | Fold::Count);
    let fits = |level: &Table| {
        level.rows() > 0
            && level.columns().len() == table.columns().len()
            && (is_total || same_widths(level, table))
    };
    let mut level = carried(job, fits)?.unwrap_or_else(|| table.clone());
    // Even one row must be counted, and no rows have a total.
    while level.rows() > 1 || is_total && job.step() == 0 {
        let rows = level.rows().max(1);
        let most = if is_total {
            (MAX_GROUP_BITS / Port::total_width(level.columns()) as u64).clamp(2, MAX_GROUP_ROWS)
        } else {
            2
        };
        let size = rows.div_ceil(rows.div_ceil(most));
        if is_total {
            let zeros = level
                .columns()
                .iter()
                .map(|port| Cell::zero(&level.shape.owner, port.ty()))
                .collect();
            let padding = Shape {
                rows: rows.next_multiple_of(size) - level.rows(),
                ..level.shape.clone()
            };
            level = Table::join_rows(&[level, Table::filled(padding, zeros)])?;
        }
        let program = match combiner {
            Some(program) => program.clone(),
            None => {
                let threads = (job.options.thread_count() as u64).div_ceil(level.rows() / size);
                let circuit = reduce::circuit(
                    reduction(fold, job.step()),
                    level.columns(),
                    size as usize,
                    &widest(fold, table),
                )?;
                circuit.compile(
                    job.server.params(),
                    &job.options.clone().threads(threads as usize),
                )?
            }
        };
        let mut next = job.run(
            &program,
            &level.grouped(size, program.inputs())?,
            Progress::Bootstraps,
        )?;
        if !is_total {
            // An odd row waits, in its place, for the next level.
            next = Table::join_rows(&[
                relabelled(&next, level.columns()),
                level.tail(level.rows() / 2 * 2)?,
            ])?;
        }
        level = job.advance(&next)?;
    }
    Ok(level)
}

fn reduction(fold: &Fold, step: u64) -> Reduction {
    match fold {
        Fold::Count if step == 0 => Reduction::Count,
        Fold::Min => Reduction::Min,
        Fold::Max => Reduction::Max,
        _ => Reduction::Sum,
    }
}

/// For each column, the width that holds any total of all the rows.
fn widest(fold: &Fold, table: &Table) -> Vec<u32> {
    let rows = table.rows().max(1);
    let width = |port: &Port| match fold {
        Fold::Count => rows.ilog2() + 1,
        _ => port.ty().width() + (u64::BITS - (rows - 1).leading_zeros()),
    };
    table.columns().iter().map(width).collect()
}
