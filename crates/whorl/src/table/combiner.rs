//! A user's circuit that turns two rows into one, and which column each of its ports stands for.

use whorl_program::message::listed;
use whorl_program::names::{Found, match_names};

use super::Table;
use crate::Notice;
use crate::circuit::Circuit;
use crate::error::{Result, bail};
use crate::options::Options;
use crate::port::Port;
use crate::program::Program;

/// The ways in which a port's name may hold its column's: `id`, `a.id`, `a_id`, `id_a` and `id1`.
const COLUMN_NAME_IN: [fn(&str) -> &str; 5] = [
    |name| name,
    |name| name.rsplit_once('.').map_or(name, |(_, field)| field),
    |name| name.split_once('_').map_or(name, |(_, rest)| rest),
    |name| name.rsplit_once('_').map_or(name, |(rest, _)| rest),
    |name| name.trim_end_matches(|c: char| c.is_ascii_digit()),
];

#[derive(Clone)]
pub(super) struct Combiner {
    pub program: Program,
    /// For each input, its place among the columns of two rows side by side.
    inputs: Vec<usize>,
    /// For each column, the output that gives it.
    outputs: Vec<usize>,
}

impl Combiner {
    /// For a program that takes the columns of any number of rows, and gives them, in their order.
    pub fn in_order(program: Program) -> Self {
        Self {
            inputs: (0..program.inputs().len()).collect(),
            outputs: (0..program.outputs().len()).collect(),
            program,
        }
    }

    /// Ports that are named for the columns are matched by name. Others go in the order of the first row's.
    pub fn new(
        circuit: &Circuit,
        table: &Table,
        compile: impl FnOnce(&Circuit) -> Result<Program>,
        options: &Options,
    ) -> Result<Self> {
        let columns = table.columns();
        let count = columns.len();
        if circuit.inputs().len() != 2 * count || circuit.outputs().len() != count {
            return refuse(circuit, table);
        }
        let (first, second) = circuit.inputs().split_at(count);
        let first_order = column_order(first, columns, &(0..count).collect::<Vec<_>>(), options);
        let second_order = column_order(second, columns, &first_order, options);
        let output_order = column_order(circuit.outputs(), columns, &first_order, options);

        let ports = circuit.inputs().iter().chain(circuit.outputs());
        let orders = [&first_order[..], &second_order, &output_order].concat();
        for (port, column) in ports.zip(orders) {
            if port.check_type(columns[column].ty()).is_err() {
                return refuse(circuit, table);
            }
        }
        let mut inputs = first_order;
        inputs.extend(second_order.iter().map(|column| count + column));
        Ok(Self {
            program: compile(circuit)?,
            inputs,
            outputs: inverse(&output_order),
        })
    }

    /// The program's inputs, from a table with the columns of several rows side by side.
    pub fn inputs(&self, rows: &Table) -> Result<Table> {
        rows.picked(self.inputs.clone(), self.program.inputs().to_vec())
    }

    /// The program's outputs as these columns, which have the same widths.
    pub fn columns(&self, outputs: &Table, columns: &[Port]) -> Result<Table> {
        outputs.picked(self.outputs.clone(), columns.to_vec())
    }

    /// Tells it from the same program with its ports matched otherwise.
    pub fn wiring(&self) -> String {
        if self.inputs.is_sorted() && self.outputs.is_sorted() {
            return String::new();
        }
        format!(" {:?} {:?}", self.inputs, self.outputs)
    }
}

fn refuse<T>(circuit: &Circuit, table: &Table) -> Result<T> {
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

/// The column of each port: by name if every column is named, and otherwise as in `fallback`.
fn column_order(
    ports: &[Port],
    columns: &[Port],
    fallback: &[usize],
    options: &Options,
) -> Vec<usize> {
    let names: Vec<&str> = columns.iter().map(Port::name).collect();
    let mut is_doubtful = false;
    for column_name_in in COLUMN_NAME_IN {
        let labels: Vec<&str> = ports.iter().map(|p| column_name_in(p.name())).collect();
        let mut port_of_column = Vec::new();
        for (column, found) in match_names(&names, &labels).into_iter().enumerate() {
            match found {
                Found::At(port) => {
                    is_doubtful |= fallback[port] != column;
                    port_of_column.push(port);
                }
                Found::Twice(..) => is_doubtful = true,
                Found::Nowhere => {}
            }
        }
        if port_of_column.len() == columns.len() {
            return inverse(&port_of_column);
        }
    }
    if is_doubtful {
        options.notify(Notice::warning(format_args!(
            "the fold's ports {} stand for the columns {}, in that order, though their names suggest \
             another; name one port for each column",
            listed(ports.iter().map(Port::name)),
            listed(fallback.iter().map(|&column| names[column]))
        )));
    }
    fallback.to_vec()
}

fn inverse(permutation: &[usize]) -> Vec<usize> {
    let mut inverse = vec![0; permutation.len()];
    for (from, &to) in permutation.iter().enumerate() {
        inverse[to] = from;
    }
    inverse
}
