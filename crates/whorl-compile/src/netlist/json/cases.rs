//! `case` statements, which Yosys writes as one comparison for each label and a `$pmux` cell.
//!
//! So does it write a read of any array that it could not keep as a memory. Where the labels decode
//! one short index, the whole is put together again as a read at that index.

use super::Lowering;
use super::design::{Bit, Cell};
use crate::netlist::graph::{Gate, Net};

/// The widest index that is looked for: a table of 65,536 rows.
const MAX_INDEX_BITS: usize = 16;
/// With fewer labels, the comparisons cost no more than a tree of multiplexers.
const MIN_LABELS: usize = 4;
/// A row of constants costs next to nothing, so a table of them may be mostly its default.
const CONSTANT_ROWS_PER_LABEL: usize = 16;
/// A row of wires costs a multiplexer, as a label does.
const WIRE_ROWS_PER_LABEL: usize = 2;

/// The index values that a label matches: those with `value` in the bits of `mask`.
#[derive(Clone, Copy)]
struct Label {
    mask: usize,
    value: usize,
    branch: usize,
}

/// The bits that some labels test, and the labels.
#[derive(Default)]
struct Decoder {
    index: Vec<Bit>,
    labels: Vec<Label>,
}

impl Lowering<'_> {
    /// `None` if the cell is malformed.
    pub(super) fn add_case(&mut self, cell: &Cell) -> Option<()> {
        let width = cell.bits("Y").len();
        let default = self.pin(cell, "A");
        let branches = self.pin(cell, "B");
        if default.len() != width || branches.len() != width * cell.bits("S").len() {
            return None;
        }
        let value = match self.decode(cell) {
            Some((index, rows)) => {
                let mut words = Vec::with_capacity(rows.len() * width);
                for branch in rows {
                    words.extend(match branch {
                        Some(branch) => &branches[branch * width..][..width],
                        None => &default,
                    });
                }
                let index = self.nets_read_by(cell, &index);
                self.read(&index, &words, width)
            }
            None => self.one_hot(cell, &default, &branches),
        };
        self.drive(cell, "Y", &value);
        Some(())
    }

    /// At most one select is set.
    fn one_hot(&mut self, cell: &Cell, default: &[Net], branches: &[Net]) -> Vec<Net> {
        let selects = self.pin(cell, "S");
        let graph = &mut self.graph;
        let any = graph.gate(Gate::Or, &selects, 0);
        let mut value = Vec::new();
        for (position, &otherwise) in default.iter().enumerate() {
            let mut terms = vec![graph.gate(Gate::And, &[!any, otherwise], 0)];
            for (branch, &select) in selects.iter().enumerate() {
                let bit = branches[branch * default.len() + position];
                terms.push(graph.gate(Gate::And, &[select, bit], 0));
            }
            value.push(graph.gate(Gate::Or, &terms, 0));
        }
        value
    }

    /// The index that the selects decode, and the branch of each of its values, if that pays.
    fn decode(&self, cell: &Cell) -> Option<(Vec<Bit>, Vec<Option<usize>>)> {
        if !self.finds_tables {
            return None;
        }
        let mut decoder = Decoder::default();
        for (branch, &select) in cell.bits("S").iter().enumerate() {
            match self.driver(self.origin(select)) {
                Some((any, 0)) if matches!(any.kind(), "$reduce_or" | "$reduce_bool") => {
                    for &label in any.bits("A") {
                        self.add_label(&mut decoder, label, branch)?;
                    }
                }
                _ => self.add_label(&mut decoder, select, branch)?,
            }
        }
        let mut words = cell.bits("A").iter().chain(cell.bits("B"));
        let rows_per_label = match words.any(|&bit| matches!(self.origin(bit), Bit::Net(_))) {
            true => WIRE_ROWS_PER_LABEL,
            false => CONSTANT_ROWS_PER_LABEL,
        };
        let mut rows = vec![None; 1 << decoder.index.len()];
        let labels = decoder.labels.len();
        if labels < MIN_LABELS || rows.len() > labels * rows_per_label {
            return None;
        }
        for label in decoder.labels {
            // Counts through the settings of the bits that the label leaves free.
            let free = (rows.len() - 1) & !label.mask;
            let mut setting = 0;
            loop {
                let earlier = rows[label.value | setting].replace(label.branch);
                if earlier.is_some_and(|earlier| earlier != label.branch) {
                    return None;
                }
                setting = setting.wrapping_sub(free) & free;
                if setting == 0 {
                    break;
                }
            }
        }
        Some((decoder.index, rows))
    }

    /// `None` unless `select` compares some bits with constants.
    fn add_label(&self, decoder: &mut Decoder, select: Bit, branch: usize) -> Option<()> {
        let compared: Vec<(Bit, Bit)> = match self.driver(self.origin(select))? {
            (cell, 0) if cell.kind() == "$eq" => self.compared_bits(cell).collect(),
            (cell, 0) if cell.kind() == "$logic_not" => {
                let bits = self.origins(cell, "A").into_iter();
                bits.map(|bit| (bit, Bit::Constant(false))).collect()
            }
            _ => return None,
        };
        let mut label = Label {
            mask: 0,
            value: 0,
            branch,
        };
        for pair in compared {
            let (bit, wanted) = match pair {
                (Bit::Constant(a), Bit::Constant(b)) if a == b => continue,
                // The label never matches.
                (Bit::Constant(_), Bit::Constant(_)) => return Some(()),
                (bit @ Bit::Net(_), Bit::Constant(wanted))
                | (Bit::Constant(wanted), bit @ Bit::Net(_)) => (bit, wanted),
                _ => return None,
            };
            let position = decoder.position(bit)?;
            let value = usize::from(wanted) << position;
            if label.mask >> position & 1 == 1 && label.value & (1 << position) != value {
                return Some(());
            }
            label.mask |= 1 << position;
            label.value |= value;
        }
        decoder.labels.push(label);
        Some(())
    }
}

impl Decoder {
    /// The bit's place in the index, which it joins if there is room.
    fn position(&mut self, bit: Bit) -> Option<usize> {
        if !self.index.contains(&bit) && self.index.len() < MAX_INDEX_BITS {
            self.index.push(bit);
        }
        self.index.iter().position(|&known| known == bit)
    }
}
