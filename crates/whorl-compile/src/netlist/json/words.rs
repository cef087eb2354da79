//! Word-level cells without state: logic, comparisons, arithmetic and shifts.
//!
//! Bitwise cells and sums become gates at once, since Verilog often feeds one bit of a word into
//! the next. The others become [`functions`], which see their operands' constants.

use super::design::{Bit, Cell};
use super::functions::{self, Shift};
use super::{Lowering, MAX_NODES};
use crate::logic::Signal;
use crate::netlist::graph::{Defect, Gate, Net};

#[rustfmt::skip]
pub const KINDS: [&str; 40] = [
    "$buf", "$pos", "$not", "$and", "$or", "$xor", "$xnor", "$mux", "$tribuf", "$bmux", "$lut",
    "$reduce_and", "$reduce_or", "$reduce_bool", "$reduce_xor", "$reduce_xnor",
    "$logic_not", "$logic_and", "$logic_or",
    "$eq", "$ne", "$eqx", "$nex", "$lt", "$le", "$gt", "$ge",
    "$add", "$sub", "$neg", "$mul", "$div", "$mod", "$pow",
    "$shl", "$sshl", "$shr", "$sshr", "$shift", "$shiftx",
];

impl Lowering<'_> {
    /// `None` if the cell is malformed, or could not fit in a circuit.
    pub(super) fn add_word_cell(&mut self, cell: &Cell) -> Option<()> {
        let width = cell.bits("Y").len();
        let value = match cell.kind() {
            "$buf" | "$pos" | "$not" | "$and" | "$or" | "$xor" | "$xnor" => {
                self.bitwise(cell, width)
            }
            "$mux" | "$tribuf" => self.multiplexer(cell)?,
            "$bmux" => self.indexed_read(cell, width)?,
            "$lut" => self.lookup_table(cell)?,
            "$eq" | "$ne" | "$eqx" | "$nex" => vec![self.equality(cell)],
            "$lt" | "$le" | "$gt" | "$ge" => vec![self.comparison(cell)],
            "$add" | "$sub" | "$neg" => self.sum(cell, width),
            "$mul" | "$div" | "$mod" | "$pow" => self.product(cell, width)?,
            "$shl" | "$sshl" | "$shr" | "$sshr" | "$shift" | "$shiftx" => self.shift(cell, width),
            _ => vec![self.reduction(cell)],
        };
        self.drive(cell, "Y", &value);
        Some(())
    }

    /// An operand's bits, cut or extended to `width` by the cell's sign.
    fn operand(&mut self, cell: &Cell, pin: &str, width: usize) -> Vec<Net> {
        let bits = extended(cell.bits(pin), is_signed(cell), width);
        self.nets_read_by(cell, &bits)
    }

    fn bitwise(&mut self, cell: &Cell, width: usize) -> Vec<Net> {
        let mut value = self.operand(cell, "A", width);
        let gate = match cell.kind() {
            "$and" => Some(Gate::And),
            "$or" => Some(Gate::Or),
            "$xor" | "$xnor" => Some(Gate::Xor),
            _ => None,
        };
        if let Some(gate) = gate {
            for (a, b) in value.iter_mut().zip(self.operand(cell, "B", width)) {
                *a = self.graph.gate(gate, &[*a, b], 0);
            }
        }
        let invert = matches!(cell.kind(), "$not" | "$xnor");
        value.iter().map(|net| net.inverted_if(invert)).collect()
    }

    fn multiplexer(&mut self, cell: &Cell) -> Option<Vec<Net>> {
        let a = self.pin(cell, "A");
        let mut value = Vec::new();
        if cell.kind() == "$tribuf" {
            let enable = self.single(cell, "EN")?;
            for (&bit, driven) in cell.bits("Y").iter().zip(a) {
                let output = self.driven_net(bit);
                let floating = self.graph.defective(Defect::HighImpedance, output, 0);
                value.push(self.graph.mux(enable, driven, floating));
            }
        } else {
            let select = self.single(cell, "S")?;
            for (if_false, if_true) in a.into_iter().zip(self.pin(cell, "B")) {
                value.push(self.graph.mux(select, if_true, if_false));
            }
        }
        (value.len() == cell.bits("Y").len()).then_some(value)
    }

    fn indexed_read(&mut self, cell: &Cell, width: usize) -> Option<Vec<Net>> {
        let index = self.pin(cell, "S");
        let words = self.pin(cell, "A");
        let rows = 1usize.checked_shl(index.len() as u32)?;
        (words.len() == width.checked_mul(rows)?).then(|| self.read(&index, &words, width))
    }

    /// The word at `index`, where `words` holds one of `width` bits for every index.
    pub(super) fn read(&mut self, index: &[Net], words: &[Net], width: usize) -> Vec<Net> {
        let index_bits = index.len();
        let operands = [index, words].concat();
        self.graph.word(&operands, width, move |logic, operands| {
            let (index, words) = operands.split_at(index_bits);
            functions::read(logic, index, words, width)
        })
    }

    fn lookup_table(&mut self, cell: &Cell) -> Option<Vec<Net>> {
        let inputs = self.pin(cell, "A");
        if inputs.len() > crate::netlist::covers::MAX_LUT_INPUTS {
            return None;
        }
        let rows = (0..1 << inputs.len()).map(|row| cell.parameter_bit("LUT", row));
        let gate = self.graph.lookup_table(rows.collect());
        Some(vec![self.graph.gate(gate, &inputs, 0)])
    }

    fn reduction(&mut self, cell: &Cell) -> Net {
        let a = self.pin(cell, "A");
        let b = self.pin(cell, "B");
        let graph = &mut self.graph;
        match cell.kind() {
            "$reduce_and" => graph.gate(Gate::And, &a, 0),
            "$reduce_xor" => graph.gate(Gate::Xor, &a, 0),
            "$reduce_xnor" => !graph.gate(Gate::Xor, &a, 0),
            "$logic_not" => !graph.gate(Gate::Or, &a, 0),
            "$logic_and" => {
                let truths = [a, b].map(|word| graph.gate(Gate::Or, &word, 0));
                graph.gate(Gate::And, &truths, 0)
            }
            _ => graph.gate(Gate::Or, &[a, b].concat(), 0),
        }
    }

    /// The bits that an equality compares, in pairs.
    pub(super) fn compared_bits(&self, cell: &Cell) -> impl Iterator<Item = (Bit, Bit)> + use<> {
        let words = ["A", "B"].map(|pin| self.origins(cell, pin));
        let width = words[0].len().max(words[1].len());
        let [a, b] = words.map(|word| extended(&word, is_signed(cell), width));
        a.into_iter().zip(b)
    }

    /// Every wire is 0 or 1, so none equals `x` or `z`. Where Verilog's result is then `x`, it is 0
    /// here, which takes the same branch of an `if`.
    fn equality(&mut self, cell: &Cell) -> Net {
        let is_exact = matches!(cell.kind(), "$eqx" | "$nex");
        let is_unknown = |bit| matches!(bit, Bit::Undefined | Bit::Floating);
        let mut differences = Vec::new();
        for (a, b) in self.compared_bits(cell) {
            differences.push(match (a, b) {
                _ if is_unknown(a) || is_unknown(b) => {
                    let differs = if is_exact {
                        a != b
                    } else {
                        cell.kind() == "$eq"
                    };
                    self.graph.constant(differs)
                }
                (bit, Bit::Constant(value)) | (Bit::Constant(value), bit) => {
                    self.net(bit, bit).inverted_if(value)
                }
                _ => {
                    let nets = [a, b].map(|bit| self.net(bit, bit));
                    self.graph.gate(Gate::Xor, &nets, 0)
                }
            });
        }
        let differ = self.graph.gate(Gate::Or, &differences, 0);
        differ.inverted_if(matches!(cell.kind(), "$eq" | "$eqx"))
    }

    /// The bits that an operand needs, with a sign bit. Verilog widens most operands to 32 bits,
    /// and gates on copies of a sign would not fold away.
    fn significant_width(&self, cell: &Cell, pin: &str) -> usize {
        let bits = self.origins(cell, pin);
        let mut bits = extended(&bits, is_signed(cell), bits.len() + 1);
        while bits.len() > 1 && bits[bits.len() - 1] == bits[bits.len() - 2] {
            bits.pop();
        }
        bits.len()
    }

    /// The carry out of a − b, by a chain of majorities.
    fn comparison(&mut self, cell: &Cell) -> Net {
        let [left, right] = match cell.kind() {
            "$lt" | "$ge" => ["A", "B"],
            _ => ["B", "A"],
        };
        let width = self.significant_width(cell, "A");
        let width = width.max(self.significant_width(cell, "B"));
        let a = self.operand(cell, left, width);
        let b = self.operand(cell, right, width);
        let mut less = self.graph.constant(false);
        for position in 0..width {
            let is_sign = position + 1 == width;
            let bits = [!a[position], b[position]].map(|net| net.inverted_if(is_sign));
            less = self
                .graph
                .gate(Gate::Majority, &[bits[0], bits[1], less], 0);
        }
        less.inverted_if(matches!(cell.kind(), "$ge" | "$le"))
    }

    /// A ripple carry takes one bootstrap a bit, where a look-ahead unit would take several.
    fn sum(&mut self, cell: &Cell, width: usize) -> Vec<Net> {
        let needed = self.significant_width(cell, "A");
        let needed = width.min(1 + needed.max(self.significant_width(cell, "B")));
        // A negation subtracts A from its absent B, which reads as 0.
        let [left, right] = match cell.kind() {
            "$neg" => ["B", "A"],
            _ => ["A", "B"],
        };
        let subtracts = cell.kind() != "$add";
        let a = self.operand(cell, left, needed);
        let b = self.operand(cell, right, needed);
        let mut carry = self.graph.constant(subtracts);
        let mut value = Vec::with_capacity(width);
        for (a, b) in a.into_iter().zip(b) {
            let b = b.inverted_if(subtracts);
            value.push(self.graph.gate(Gate::Xor, &[carry, a, b], 0));
            carry = self.graph.gate(Gate::Majority, &[a, b, carry], 0);
        }
        if let Some(&sign) = value.last() {
            value.resize(width, sign);
        }
        value
    }

    fn product(&mut self, cell: &Cell, width: usize) -> Option<Vec<Net>> {
        let a = self.pin(cell, "A");
        let b = self.pin(cell, "B");
        let (function, signs): (functions::Binary, _) = match cell.kind() {
            "$mul" => (functions::multiply, [is_signed(cell); 2]),
            "$div" => (functions::quotient, [is_signed(cell); 2]),
            "$mod" => (functions::remainder, [is_signed(cell); 2]),
            _ => (
                functions::power,
                ["A_SIGNED", "B_SIGNED"].map(|name| cell.flag(name)),
            ),
        };
        if a.len().max(width) * b.len() > MAX_NODES {
            return None;
        }
        let split = a.len();
        let operands = [a, b].concat();
        Some(self.graph.word(&operands, width, move |logic, operands| {
            let a = functions::number(&operands[..split], signs[0]);
            let b = functions::number(&operands[split..], signs[1]);
            function(&mut functions::gates(logic), &a, &b, width)
        }))
    }

    fn shift(&mut self, cell: &Cell, width: usize) -> Vec<Net> {
        let kind = cell.kind();
        let is_signed = cell.flag("A_SIGNED") && kind != "$shiftx";
        let length = width.max(cell.bits("A").len());
        let value = self.nets_read_by(cell, &extended(cell.bits("A"), is_signed, length));
        let shift = Shift {
            left: matches!(kind, "$shl" | "$sshl"),
            fills_with_sign: kind == "$sshr" && is_signed,
            amount_is_signed: matches!(kind, "$shift" | "$shiftx") && cell.flag("B_SIGNED"),
            width,
        };
        let known = |bit: &Bit| match *bit {
            Bit::Constant(value) => Some(Signal::constant(value)),
            _ => None,
        };
        let amount: Option<Vec<Signal>> = self.origins(cell, "B").iter().map(known).collect();
        if let Some(amount) = amount {
            return shift.wired(&value, &amount, self.graph.constant(false));
        }
        let operands = [value, self.pin(cell, "B")].concat();
        self.graph.word(&operands, width, move |logic, operands| {
            shift.build(logic, &operands[..length], &operands[length..])
        })
    }
}

/// An operation is signed only if all its operands are.
fn is_signed(cell: &Cell) -> bool {
    cell.flag("A_SIGNED") && (cell.flag("B_SIGNED") || cell.bits("B").is_empty())
}

fn extended(bits: &[Bit], is_signed: bool, width: usize) -> Vec<Bit> {
    let sign = bits.last().copied().filter(|_| is_signed);
    let mut bits = bits.to_vec();
    bits.resize(width, sign.unwrap_or(Bit::Constant(false)));
    bits
}
