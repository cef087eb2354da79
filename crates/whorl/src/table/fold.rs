//! Folding a table's rows into one.
//!
//! A tree fold is a few runs, each of a circuit that turns a group of rows into one row. So it fills
//! batches, resumes and spreads over a cluster just as any run does.

use whorl_compile::reduce::Reduction;

use super::cluster::Cluster;
use super::columns::consecutive;
use super::combiner::Combiner;
use super::job::{Job, Progress, check_program, program_digest};
use super::{Cell, Destination, Shape, Table, threads_for_each_row};
use crate::ciphertext::Naming;
use crate::circuit::Circuit;
use crate::error::{Result, bail};
use crate::key::ServerKey;
use crate::options::Options;
use crate::port::Port;
use crate::types::Type;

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
    /// result so far and then those of the next row, and gives the same types. Ports that are named for
    /// the columns, such as `a.id`, `a_id` or `id`, are matched by name, and others in order.
    InOrder(Circuit),
    /// The same for a circuit that is associative, which lets rows be combined as a tree, in parallel.
    /// It need not be commutative.
    Associative(Circuit),
}

impl Fold {
    /// What the first level of the tree does, unless it is a user's circuit.
    fn reduction(&self) -> Option<Reduction> {
        match self {
            Self::Sum => Some(Reduction::Sum),
            Self::Count => Some(Reduction::Count),
            Self::Min => Some(Reduction::Min),
            Self::Max => Some(Reduction::Max),
            Self::InOrder(_) | Self::Associative(_) => None,
        }
    }

    /// A checkpoint's name for it.
    fn name(&self) -> &'static str {
        match self {
            Self::Sum => "sum",
            Self::Count => "count",
            Self::Min => "min",
            Self::Max => "max",
            Self::InOrder(_) => "in order",
            Self::Associative(_) => "tree",
        }
    }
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
        ..server.admit_table(table)?
    };
    check_foldable(table, fold)?;
    let combiner = |circuit, threads| {
        let compile = |circuit: &Circuit| {
            let program = circuit.compile_for(server, &options.clone().threads(threads))?;
            check_program(&program, server, options).map(|()| program)
        };
        Combiner::new(circuit, table, compile, options)
    };
    let combiner = match fold {
        Fold::InOrder(circuit) => Some(combiner(circuit, options.thread_count())?),
        Fold::Associative(circuit) => Some(combiner(circuit, 1)?),
        _ => None,
    };
    let is_in_order = matches!(fold, Fold::InOrder(_));
    // One row after another leaves a cluster nothing to share.
    let cluster = cluster.filter(|_| !is_in_order);
    let identity = || {
        let digest = |combiner: &Combiner| program_digest(&combiner.program) + &combiner.wiring();
        let digest = combiner.as_ref().map(digest).unwrap_or_default();
        format!("{} {digest}", fold.name())
    };
    let mut job = Job::open(table, identity, server, cluster, to, options)?;
    let folded = match (&combiner, fold.reduction()) {
        (Some(combiner), _) if is_in_order => in_order(&mut job, table, combiner)?,
        (Some(combiner), _) => in_pairs(&mut job, table, |_, _| Ok(combiner.clone()))?,
        (None, Some(extreme @ (Reduction::Min | Reduction::Max))) => {
            in_pairs(&mut job, table, |job, level| {
                let widths = table.columns().iter().map(|port| port.ty().width());
                built_in(job, extreme, level, 2, &widths.collect::<Vec<_>>())
            })?
        }
        (None, reduction) => total(&mut job, table, reduction.unwrap_or(Reduction::Sum))?,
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

fn check_foldable(table: &Table, fold: &Fold) -> Result<()> {
    if table.rows() == 0 && !matches!(fold, Fold::Sum | Fold::Count) {
        bail!(
            Value,
            "{} has no rows, and this fold needs at least one",
            table.name
        );
    }
    let is_text = |port: &&Port| port.ty().text_bytes().is_some();
    if let Some(text) = table.columns().iter().find(is_text)
        && matches!(fold, Fold::Sum | Fold::Min | Fold::Max)
    {
        bail!(
            Value,
            "the column {text} is text, which has no {}; select the other columns",
            fold.name()
        );
    }
    Ok(())
}

/// What a checkpoint carries, if it has the widths that this step expects.
fn carried(job: &Job<'_>, fits: impl FnOnce(&Table) -> bool) -> Result<Option<Table>> {
    match job.carried() {
        None if job.step() == 0 => Ok(None),
        Some(table) if job.step() > 0 && fits(table) => Ok(Some(table.clone())),
        _ => Err(job.damaged()),
    }
}

fn widths(table: &Table) -> impl Iterator<Item = u32> {
    table.columns().iter().map(|port| port.ty().width())
}

fn in_order(job: &mut Job<'_>, table: &Table, combiner: &Combiner) -> Result<Table> {
    let one_row = |row| Table::filled(table.shape.with_rows(1), row);
    let mut rows = table.stream_from(job.step().min(table.rows() - 1));
    let Some(first) = rows.next().transpose()? else {
        return Err(job.damaged());
    };
    let fits = |result: &Table| result.rows() == 1 && widths(result).eq(widths(table));
    let mut result = carried(job, fits)?.unwrap_or_else(|| one_row(first));
    for row in rows {
        let pair = combiner.inputs(&Table::beside(&[result, one_row(row?)])?)?;
        let progress = Progress::Rows(job.step() + 1, table.rows());
        let next = job.run(&combiner.program, &pair, progress)?;
        result = job.advance(&combiner.columns(&next, table.columns())?)?;
    }
    Ok(result)
}

/// Combines neighbours, level by level. `combiner_for` gets each level.
fn in_pairs(
    job: &mut Job<'_>,
    table: &Table,
    combiner_for: impl Fn(&Job<'_>, &Table) -> Result<Combiner>,
) -> Result<Table> {
    let fits = |level: &Table| level.rows() > 0 && widths(level).eq(widths(table));
    let mut level = carried(job, fits)?.unwrap_or_else(|| table.clone());
    while level.rows() > 1 {
        let combiner = combiner_for(job, &level)?;
        let pairs = combiner.inputs(&level.grouped(2)?)?;
        let outputs = job.run(&combiner.program, &pairs, Progress::Bootstraps)?;
        let combined = combiner.columns(&outputs, level.columns())?;
        // An odd row waits, in its place, for the next level.
        let odd_row = level.slice(level.rows() / 2 * 2..level.rows())?;
        level = job.advance(&Table::join_rows(&[combined, odd_row])?)?;
    }
    Ok(level)
}

/// Adds up groups of rows, level by level. `first` is what the first level does.
fn total(job: &mut Job<'_>, table: &Table, first: Reduction) -> Result<Table> {
    let final_width = |port: &Port| first.result_type(port.ty().0, table.rows()).width;
    let widest: Vec<u32> = table.columns().iter().map(final_width).collect();
    let fits = |level: &Table| level.rows() > 0 && level.columns().len() == widest.len();
    let mut level = carried(job, fits)?.unwrap_or_else(|| table.clone());
    // Even one row must be counted, and no rows have a total.
    while level.rows() > 1 || job.step() == 0 {
        let rows = level.rows().max(1);
        let row_bits = Port::total_width(level.columns()) as u64;
        let most_rows = (MAX_GROUP_BITS / row_bits).clamp(2, MAX_GROUP_ROWS);
        // Groups of one size leave the fewest rows of padding.
        let size = rows.div_ceil(rows.div_ceil(most_rows));
        let padded = padded_with_zeros(&level, rows.next_multiple_of(size))?;
        let reduction = if job.step() == 0 {
            first
        } else {
            Reduction::Sum
        };
        let adder = built_in(job, reduction, &padded, size, &widest)?;
        let groups = adder.inputs(&padded.grouped(size)?)?;
        let totals = job.run(&adder.program, &groups, Progress::Bootstraps)?;
        level = job.advance(&totals)?;
    }
    Ok(level)
}

fn padded_with_zeros(table: &Table, rows: u64) -> Result<Table> {
    let zero = |port: &Port| Cell::zero(&table.shape.owner, port.ty());
    let zeros = table.columns().iter().map(zero).collect();
    let padding = Table::filled(table.shape.with_rows(rows - table.rows()), zeros);
    Table::join_rows(&[table.clone(), padding])
}

/// The program that reduces each `size` rows of `level` to one.
fn built_in(
    job: &Job<'_>,
    reduction: Reduction,
    level: &Table,
    size: u64,
    widest: &[u32],
) -> Result<Combiner> {
    let types: Vec<_> = level.columns().iter().map(|port| port.ty().0).collect();
    for &ty in &types {
        Type(reduction.result_type(ty, size)).check()?;
    }
    let circuit = Circuit::new(reduction.circuit(&types, size as usize, widest));
    let threads = threads_for_each_row(level.rows() / size, job.options);
    let program = circuit.compile_for(job.server, &job.options.clone().threads(threads))?;
    Ok(Combiner::in_order(program))
}
