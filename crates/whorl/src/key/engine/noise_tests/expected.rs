//! The noise that the model expects of a sum when every wire's value is known.
//!
//! The account must hold for any input, so it takes the worst path through each branch and lets results that
//! share a control add before they are squared. Here the real path is followed, and each independent error is kept
//! apart, so the result can be set beside a measurement from both sides.

use std::collections::HashMap;

use whorl_program::budget::{Budget, Controls};
use whorl_program::program::{Branch, Node, Program, Source, WireKind};
use whorl_program::sum::{Sum, Torus, Wire};

#[derive(Clone, Copy, Debug)]
pub struct Moments {
    pub variance: f64,
    pub kurtosis: f64,
}

/// An error that is uncorrelated with every other.
#[derive(PartialEq, Eq, Hash)]
enum Origin {
    /// A lookup's own, or the bridge's in a branch's result.
    Wire(Wire),
    Pack {
        row: Wire,
        place: usize,
    },
    Cmux {
        node: usize,
        step: u32,
        place: usize,
        control: Wire,
    },
}

/// How often each error occurs in a sum.
struct Errors<'a> {
    program: &'a Program,
    trace: &'a [Torus],
    weights: HashMap<Origin, i32>,
}

pub fn expected(program: &Program, budget: &Budget, trace: &[Torus], sum: &Sum) -> Moments {
    let mut errors = Errors {
        program,
        trace,
        weights: HashMap::new(),
    };
    errors.add_sum(sum, 1);

    let controls: &Controls = budget.controls.as_ref().unwrap();
    let gadget_of = |control| controls.gadgets[usize::from(program.gadget(control))];
    let mut variance = 0.0;
    let mut products: HashMap<Wire, f64> = HashMap::new();
    for (origin, weight) in errors.weights {
        let square = f64::from(weight).powi(2);
        variance += square
            * match origin {
                Origin::Wire(wire) => match program.driver(wire).map(|at| &program.nodes()[at]) {
                    Some(Node::Branch(_)) => controls.bridge_variance,
                    Some(_) => budget.wire_variance,
                    // The inputs of these tests come straight from the secret key.
                    None => 0.0,
                },
                Origin::Pack { .. } => controls.pack_variance,
                Origin::Cmux { control, .. } => {
                    let gadget = gadget_of(control);
                    *products.entry(control).or_default() += square * gadget.cmux_product;
                    // What the digits leave out is multiplied by the control's bit.
                    let is_set = trace[control.index()] != 0;
                    gadget.cmux_product + if is_set { gadget.cmux_gaussian } else { 0.0 }
                }
            };
    }
    // Given the controls' errors the sum is Gaussian. Each level's share of its variance is a χ² of one degree.
    let spread = |(&control, product): (&Wire, &f64)| {
        2.0 * product * product / f64::from(gadget_of(control).levels)
    };
    let variance_of_variance: f64 = products.iter().map(spread).sum();
    Moments {
        variance,
        kurtosis: 3.0 + 3.0 * variance_of_variance / (variance * variance),
    }
}

impl Errors<'_> {
    fn add(&mut self, origin: Origin, weight: i32) {
        *self.weights.entry(origin).or_default() += weight;
    }

    fn add_sum(&mut self, sum: &Sum, factor: i32) {
        let program = self.program;
        for &(wire, weight) in sum.terms() {
            if program.kind(wire) == WireKind::Public {
                continue;
            }
            self.add(Origin::Wire(wire), factor * weight);
            if let Some(node) = program.driver(wire)
                && let Node::Branch(branch) = &program.nodes()[node]
            {
                let first = program.outputs_of(node).next().unwrap();
                let result = branch.results[wire.index() - first.index()];
                let place = result.coefficient as usize;
                self.add_step(node, branch, result.step, place, factor * weight);
            }
        }
    }

    /// Adds the errors in one coefficient of a step's row.
    fn add_step(&mut self, node: usize, branch: &Branch, step: u32, place: usize, weight: i32) {
        let both = branch.steps[step as usize].rows;
        let mut rows = &both[..];
        if let Some(control) = branch.steps[step as usize].control {
            let control = branch.controls[control as usize];
            // A CMux works on the digits of its rows' difference. Without a mask there, it adds next to nothing.
            let [low, high] = both.map(|row| match row.source {
                Source::Clear(_) => None,
                source => Some((source, row.rotation)),
            });
            if low != high {
                let origin = Origin::Cmux {
                    node,
                    step,
                    place,
                    control,
                };
                self.add(origin, weight);
            }
            rows = std::slice::from_ref(&both[usize::from(self.trace[control.index()] != 0)]);
        }
        for row in rows {
            let (sign, place, _) = row.locate(place, self.program.row_len());
            match row.source {
                Source::Clear(_) => {}
                Source::Step(earlier) => self.add_step(node, branch, earlier, place, sign * weight),
                Source::Wire(at) => self.add_pack(branch.rows[at as usize], place, sign * weight),
            }
        }
    }

    fn add_pack(&mut self, row: Wire, place: usize, weight: i32) {
        self.add(Origin::Pack { row, place }, weight);
        let program = self.program;
        let Node::Pack(pack) = &program.nodes()[program.driver(row).unwrap()] else {
            panic!("every row of a whole program comes from a pack");
        };
        if let Some(sum) = pack.at(place) {
            self.add_sum(sum, weight);
        }
    }
}
