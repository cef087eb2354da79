//! Word-level flip-flops and latches.

use super::Lowering;
use super::design::Cell;
use crate::netlist::cells::FlipFlop;
use crate::netlist::graph::{Defect, Net};

pub const KINDS: [&str; 16] = [
    "$ff",
    "$dff",
    "$dffe",
    "$adff",
    "$adffe",
    "$sdff",
    "$sdffe",
    "$sdffce",
    "$aldff",
    "$aldffe",
    "$dffsr",
    "$dffsre",
    "$dlatch",
    "$adlatch",
    "$dlatchsr",
    "$sr",
];

impl Lowering<'_> {
    /// `None` if the cell is malformed. Its pins tell what it does, as each kind has its own.
    pub(super) fn add_registers(&mut self, cell: &Cell) -> Option<()> {
        let data = self.pin(cell, "D");
        let loaded = self.pin(cell, "AD");
        let [clock, enable, reset, async_reset, load] =
            ["CLK", "EN", "SRST", "ARST", "ALOAD"].map(|pin| self.control(cell, pin).pop());
        let [set, clear] = ["SET", "CLR"].map(|pin| self.control(cell, pin));
        for (position, &bit) in cell.bits("Q").iter().enumerate() {
            let output = self.driven_net(bit);
            if !cell.kind().contains("ff") {
                let mut value = self.graph.defective(Defect::LevelSensitive, output, 0);
                // A latch that is always open is a wire.
                if cell.kind() == "$dlatch" {
                    value = self.graph.mux(enable?, *data.get(position)?, value);
                }
                self.graph.connect(output, value, 0);
                continue;
            }
            let mut flip_flop = FlipFlop::new(output, *data.get(position)?);
            flip_flop.clock = clock;
            flip_flop.enable = enable;
            if let Some(reset) = reset {
                let value = cell.parameter_bit("SRST_VALUE", position);
                let value = self.graph.constant(value);
                match cell.kind() {
                    "$sdffce" => flip_flop.data = self.graph.mux(reset, value, flip_flop.data),
                    _ => flip_flop.reset = Some((reset, value)),
                }
            }
            if let Some(reset) = async_reset {
                let value = cell.parameter_bit("ARST_VALUE", position);
                let value = self.graph.constant(value);
                flip_flop.asynchronous.push((reset, value));
            }
            if let Some(load) = load {
                flip_flop.asynchronous.push((load, *loaded.get(position)?));
            }
            for (conditions, value) in [(&set, true), (&clear, false)] {
                if let Some(&condition) = conditions.get(position) {
                    let value = self.graph.constant(value);
                    flip_flop.asynchronous.push((condition, value));
                }
            }
            flip_flop.add(&mut self.graph, self.starts_at_one.contains(&bit), 0);
        }
        Some(())
    }

    /// A control pin's nets, made active when high.
    pub(super) fn control(&mut self, cell: &Cell, pin: &str) -> Vec<Net> {
        let is_low = !cell.flag(&format!("{pin}_POLARITY"));
        let nets = self.pin(cell, pin).into_iter();
        nets.map(|net| net.inverted_if(is_low)).collect()
    }
}
