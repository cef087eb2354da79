//! The saved form of a program, and of the budget that it was planned for.
//!
//! Format 1 has only lookups, encrypted inputs, and budgets without controls.

use whorl_program::budget::{Budget, ControlGadget, Controls};
use whorl_program::program::{
    Branch, ClearRow, Expand, Extraction, Lookup, Node, Pack, Parts, Program, Promote, Row, Source,
    Step, Table, WireKind,
};
use whorl_program::sum::{Sum, Torus, Wire};

use super::{Error, MISFIT, OUT_OF_RANGE, Reader, Writer};

const LOOKUP: u8 = 0;
const PROMOTE: u8 = 1;
const PACK: u8 = 2;
const BRANCH: u8 = 3;
const EXPAND: u8 = 4;

/// An input's kind is saved as its place here.
const INPUT_KINDS: [WireKind; 3] = [WireKind::Sample, WireKind::Public, WireKind::Fresh];

impl Writer {
    /// Torus points have their set bits at the top, so they are short when reversed.
    fn point(&mut self, point: Torus) {
        self.number(point.reverse_bits());
    }

    fn variance(&mut self, variance: f64) {
        self.number(variance.to_bits());
    }

    fn sum(&mut self, sum: &Sum) {
        self.list(sum.terms(), |out, &(wire, weight)| {
            out.number(wire.0);
            out.number(((weight << 1) ^ (weight >> 31)) as u32);
        });
        self.point(sum.constant());
    }

    /// The costs are left out: they are those of the processor.
    pub(super) fn budget(&mut self, budget: &Budget) {
        self.number(budget.unit_bits);
        self.variance(budget.wire_variance);
        self.variance(budget.lookup_variance);
        self.variance(budget.variance_per_squared_margin);
        self.variance(budget.fresh_variance);
        self.list(budget.controls.as_slice(), |out, controls| {
            out.size(controls.row_len);
            out.list(&controls.gadgets, |out, gadget| {
                out.number(gadget.base_log);
                out.number(gadget.levels);
                out.variance(gadget.promote_variance);
                out.variance(gadget.cmux_gaussian);
                out.variance(gadget.cmux_product);
                out.variance(gadget.fresh_cmux_product);
            });
            out.variance(controls.pack_variance);
            out.variance(controls.bridge_variance);
        });
    }

    pub(super) fn program(&mut self, program: &Program) {
        self.number(program.unit_bits());
        self.list(program.tables(), |out, table| {
            out.list(table.entries(), |out, &entry| out.point(entry));
        });
        self.size(program.row_len());
        for &kind in program.input_kinds() {
            let place = INPUT_KINDS.iter().position(|&known| known == kind);
            self.size(place.expect("a circuit's inputs are points"));
        }
        self.number(program.has_wide_outputs());
        self.list(program.nodes(), Self::node);
        self.list(program.outputs(), Self::sum);
    }

    fn node(&mut self, node: &Node) {
        match node {
            Node::Lookup(lookup) => {
                self.number(LOOKUP);
                self.sum(&lookup.sum);
                self.number(lookup.table);
            }
            Node::Promote(promote) => {
                self.number(PROMOTE);
                self.sum(&promote.sum);
                self.number(promote.pair);
                self.number(promote.gadget);
            }
            Node::Expand(expand) => {
                self.number(EXPAND);
                self.list(&expand.sums, Self::sum);
                self.number(expand.pair);
                self.number(expand.gadget);
            }
            Node::Pack(pack) => {
                self.number(PACK);
                self.list(&pack.sums, Self::sum);
                self.size(pack.stride);
            }
            Node::Branch(branch) => {
                self.number(BRANCH);
                self.branch(branch);
            }
        }
    }

    fn branch(&mut self, branch: &Branch) {
        self.list(&branch.controls, |out, wire| out.number(wire.0));
        self.list(&branch.rows, |out, wire| out.number(wire.0));
        self.list(&branch.clear, |out, row| {
            let (value_bits, words) = row.parts();
            out.number(value_bits);
            out.list(words, |out, &word| out.point(word));
        });
        self.list(&branch.steps, |out, step| {
            out.list(step.control.as_slice(), |out, &control| out.number(control));
            for row in step.rows {
                let (list, index) = match row.source {
                    Source::Clear(index) => (0u8, index),
                    Source::Wire(index) => (1, index),
                    Source::Step(index) => (2, index),
                };
                out.number(list);
                out.number(index);
                out.number(row.rotation);
                out.point(row.offset);
            }
        });
        self.list(&branch.results, |out, result| {
            out.number(result.step);
            out.number(result.coefficient);
        });
    }
}

impl Reader<'_> {
    fn point(&mut self) -> Result<Torus, Error> {
        Ok(self.number::<u32>()?.reverse_bits())
    }

    fn variance(&mut self) -> Result<f64, Error> {
        Ok(f64::from_bits(self.number()?))
    }

    fn wire(&mut self) -> Result<Wire, Error> {
        Ok(Wire(self.number()?))
    }

    fn sum(&mut self) -> Result<Sum, Error> {
        let terms = self.list(|from| {
            let wire = from.wire()?;
            let zigzag: u32 = from.number()?;
            Ok((wire, (zigzag >> 1) as i32 ^ -((zigzag & 1) as i32)))
        })?;
        Ok(Sum::new(terms, self.point()?))
    }

    pub(super) fn budget(&mut self, format: u64) -> Result<Budget, Error> {
        let mut budget = Budget::new(
            self.number()?,
            self.variance()?,
            self.variance()?,
            self.variance()?,
        );
        if format == 1 {
            return Ok(budget);
        }
        budget.fresh_variance = self.variance()?;
        if self.flag()? {
            let row_len = self.number()?;
            let gadgets = self.list(|from| {
                Ok(ControlGadget {
                    base_log: from.number()?,
                    levels: from.number()?,
                    promote_variance: from.variance()?,
                    cmux_gaussian: from.variance()?,
                    cmux_product: from.variance()?,
                    fresh_cmux_product: from.variance()?,
                })
            })?;
            budget.controls = Some(Controls {
                row_len,
                gadgets: gadgets.try_into().or(Err(OUT_OF_RANGE))?,
                pack_variance: self.variance()?,
                bridge_variance: self.variance()?,
            });
        }
        Ok(budget)
    }

    pub(super) fn program(
        &mut self,
        format: u64,
        input_bits: usize,
        output_bits: usize,
    ) -> Result<Program, Error> {
        let mut parts = Parts {
            unit_bits: self.number()?,
            tables: self.list(Self::table)?,
            inputs: vec![WireKind::Sample; input_bits],
            ..Parts::default()
        };
        if format == 1 {
            parts.nodes = self.list(Self::lookup)?;
        } else {
            parts.row_len = self.number()?;
            for kind in &mut parts.inputs {
                *kind = *INPUT_KINDS
                    .get(self.number::<usize>()?)
                    .ok_or(OUT_OF_RANGE)?;
            }
            parts.has_wide_outputs = self.flag()?;
            parts.nodes = self.list(Self::node)?;
        }
        parts.outputs = self.list(Self::sum)?;
        if parts.outputs.len() != output_bits {
            return Err(MISFIT);
        }
        Program::from_parts(parts)
            .filter(Program::is_plausible)
            .ok_or(Error::Damaged("its program is unsound"))
    }

    fn table(&mut self) -> Result<Table, Error> {
        let entries = self.list(Self::point)?;
        if !entries.len().is_power_of_two() || entries.len() > 1 << 24 {
            return Err(OUT_OF_RANGE);
        }
        let bits = entries.len().ilog2() + 1;
        Ok(Table::new(bits, |slot| entries[slot as usize]))
    }

    fn lookup(&mut self) -> Result<Node, Error> {
        Ok(Node::Lookup(Lookup {
            sum: self.sum()?,
            table: self.number()?,
        }))
    }

    fn node(&mut self) -> Result<Node, Error> {
        Ok(match self.number()? {
            LOOKUP => self.lookup()?,
            PROMOTE => Node::Promote(Promote {
                sum: self.sum()?,
                pair: self.flag()?,
                gadget: self.number()?,
            }),
            EXPAND => Node::Expand(Expand {
                sums: self.list(Self::sum)?,
                pair: self.flag()?,
                gadget: self.number()?,
            }),
            PACK => Node::Pack(Pack {
                sums: self.list(Self::sum)?,
                stride: self.number()?,
            }),
            BRANCH => Node::Branch(Box::new(self.branch()?)),
            _ => return Err(OUT_OF_RANGE),
        })
    }

    fn branch(&mut self) -> Result<Branch, Error> {
        Ok(Branch {
            controls: self.list(Self::wire)?,
            rows: self.list(Self::wire)?,
            clear: self.list(|from| {
                ClearRow::from_parts(from.number()?, from.list(Self::point)?).ok_or(OUT_OF_RANGE)
            })?,
            steps: self.list(|from| {
                Ok(Step {
                    control: from.flag()?.then(|| from.number()).transpose()?,
                    rows: [from.row()?, from.row()?],
                })
            })?,
            results: self.list(|from| {
                Ok(Extraction {
                    step: from.number()?,
                    coefficient: from.number()?,
                })
            })?,
            kept: Vec::new(),
        })
    }

    fn row(&mut self) -> Result<Row, Error> {
        let source = match self.number::<u8>()? {
            0 => Source::Clear(self.number()?),
            1 => Source::Wire(self.number()?),
            2 => Source::Step(self.number()?),
            _ => return Err(OUT_OF_RANGE),
        };
        Ok(Row {
            source,
            rotation: self.number()?,
            offset: self.point()?,
        })
    }
}
