//! Turns look-ahead and prefix adders back into ripple adders, which take one lookup a bit.
//!
//! No cut shows that a prefix network's carry is the majority of the column before it. Simulation
//! suggests such pairs and decision diagrams prove them; what is not proved is left alone.

use rustc_hash::{FxHashMap, FxHashSet};

use super::bdd::{Diagrams, FALSE, Function};
use super::choices::{Choices, Column};
use crate::logic::{Logic, Node, Signal};

/// A carry that simulation takes for the majority of a column's two bits and its carry in.
#[derive(Clone, Copy)]
struct Link {
    carry: Signal,
    operands: [Signal; 3],
    ripples: bool,
}

/// The same function with ripple carries, if any adder in it has others.
pub fn rippled(logic: &Logic, choices: &Choices) -> Option<(Logic, Vec<Signal>)> {
    if choices.columns.iter().all(|column| column.ripples) {
        return None;
    }
    let links = suggested_links(logic, choices);
    let mut following: FxHashMap<usize, &Link> = links
        .iter()
        .rev()
        .map(|link| (link.operands[2].node(), link))
        .collect();
    let carries: FxHashSet<usize> = links.iter().map(|link| link.carry.node()).collect();
    let mut prover = Prover {
        logic,
        choices,
        fuel: (1 << 21) + 64 * logic.nodes().len(),
        proved: FxHashMap::default(),
    };
    for first in links
        .iter()
        .filter(|link| !carries.contains(&link.operands[2].node()))
    {
        let chain: Vec<&Link> =
            std::iter::successors(Some(first), |link| following.remove(&link.carry.node()))
                .collect();
        if let Some(last) = chain.iter().rposition(|link| !link.ripples) {
            // The network may read the first carry, or the bits that it is made of.
            prover
                .prove(&chain[..=last], true)
                .or_else(|| prover.prove(&chain[..=last], false));
        }
    }
    if prover.proved.is_empty() {
        None
    } else {
        prover.rebuilt()
    }
}

fn suggested_links(logic: &Logic, choices: &Choices) -> Vec<Link> {
    let mut state = 0x9e37_79b9_7f4a_7c15u64;
    let mut random = || {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        state.wrapping_mul(0x2545_f491_4f6c_dd1d)
    };
    // Dense patterns too, or the upper carries of a multiplier would all look like 0.
    let rounds = [0, 0, 1, 2].map(|density| {
        let inputs: Vec<u64> = (0..logic.inputs())
            .map(|_| (0..=density).fold(0, |word, _| word | random()))
            .collect();
        logic.simulate_nodes(&inputs)
    });
    let values = |signal: Signal| rounds.each_ref().map(|round| signal.read(round));
    let normalised = |words: [u64; 4]| {
        (
            words.map(|word| word ^ (words[0] & 1).wrapping_neg()),
            words[0] & 1 == 1,
        )
    };
    let carries_in = choices
        .columns
        .iter()
        .map(|column| column.nodes[2] as usize);
    let mut known: FxHashMap<[u64; 4], Signal> = FxHashMap::default();
    for node in carries_in.chain(choices.outputs.iter().map(|signal| signal.node())) {
        let (words, inverted) = normalised(values(Signal::new(node, false)));
        known.entry(words).or_insert(Signal::new(node, inverted));
    }
    let link = |&Column { nodes, ripples }: &Column| {
        (0..4).find_map(|flipped| {
            let operands =
                [0, 1, 2].map(|index| Signal::new(nodes[index] as usize, index == flipped));
            let [a, b, c] = operands.map(values);
            let (words, inverted) =
                normalised([0, 1, 2, 3].map(|at| a[at] & b[at] | (a[at] | b[at]) & c[at]));
            let carry = known.get(&words)?.inverted_if(inverted);
            (!nodes.contains(&(carry.node() as u32))).then_some(Link {
                carry,
                operands,
                ripples,
            })
        })
    };
    choices.columns.iter().filter_map(link).collect()
}

struct Prover<'a> {
    logic: &'a Logic,
    choices: &'a Choices,
    /// The steps left for all proofs together, which keeps the work linear.
    fuel: usize,
    /// The nodes that are the majority of three signals.
    proved: FxHashMap<usize, [Signal; 3]>,
}

impl Prover<'_> {
    fn operands(&self, node: usize) -> Option<[Signal; 2]> {
        match self.logic.nodes()[node] {
            Node::And(a, b) | Node::Xor(a, b) => {
                Some([a, b].map(|operand| self.choices.representative(operand)))
            }
            Node::False | Node::Input(_) | Node::Wide { .. } => None,
        }
    }

    /// Proves a chain's links in turn, for any values of its columns' bits. `None` unless all hold.
    fn prove(&mut self, chain: &[&Link], cut_first_carry: bool) -> Option<()> {
        let fuel = self.fuel.min(200 * (chain.len() + 2).pow(2));
        let mut diagrams = Diagrams::new(fuel);
        let mut functions: FxHashMap<usize, Function> = [(0, FALSE)].into_iter().collect();
        let mut attempt = || {
            let bits = chain.iter().flat_map(|link| &link.operands[..2]);
            for bit in chain[0].operands[2..]
                .iter()
                .filter(|_| cut_first_carry)
                .chain(bits)
            {
                functions.insert(bit.node(), diagrams.variable()?);
            }
            for link in chain {
                let [a, b, c, carry] = [
                    link.operands[0],
                    link.operands[1],
                    link.operands[2],
                    link.carry,
                ]
                .map(|signal| self.function(signal, &mut diagrams, &mut functions));
                if diagrams.majority([a?, b?, c?])? != carry? {
                    return None;
                }
                if !link.ripples {
                    self.proved.insert(
                        link.carry.node(),
                        link.operands
                            .map(|operand| operand.inverted_if(link.carry.is_inverted())),
                    );
                }
            }
            Some(())
        };
        let outcome = attempt();
        self.fuel -= fuel - diagrams.fuel;
        outcome
    }

    fn function(
        &self,
        signal: Signal,
        diagrams: &mut Diagrams,
        functions: &mut FxHashMap<usize, Function>,
    ) -> Option<Function> {
        let known = |functions: &FxHashMap<usize, Function>, signal: Signal| {
            Some(functions.get(&signal.node())? ^ u32::from(signal.is_inverted()))
        };
        let mut stack = vec![signal.node()];
        while let Some(&node) = stack.last().filter(|node| !functions.contains_key(node)) {
            diagrams.fuel = diagrams.fuel.checked_sub(1)?;
            let function = match self
                .operands(node)
                .map(|operands| operands.map(|operand| known(functions, operand).ok_or(operand)))
            {
                None => diagrams.variable()?,
                Some([Ok(a), Ok(b)]) if matches!(self.logic.nodes()[node], Node::Xor(..)) => {
                    diagrams.xor(a, b)?
                }
                Some([Ok(a), Ok(b)]) => diagrams.and(a, b)?,
                Some([Err(unknown), _] | [_, Err(unknown)]) => {
                    stack.push(unknown.node());
                    continue;
                }
            };
            functions.insert(node, function);
            stack.pop();
        }
        known(functions, signal)
    }

    /// The logic with the proved carries replaced, unless one then depends on itself.
    fn rebuilt(&self) -> Option<(Logic, Vec<Signal>)> {
        let mut logic = Logic::default();
        let inputs: Vec<Signal> = (0..self.logic.inputs()).map(|_| logic.input()).collect();
        let mut copies: Vec<Option<Signal>> = vec![None; self.logic.nodes().len()];
        let copy_of = |copies: &[Option<Signal>], signal: Signal| {
            Some(copies[signal.node()]?.inverted_if(signal.is_inverted()))
        };
        copies[0] = Some(Signal::FALSE);
        self.choices
            .inputs
            .iter()
            .for_each(|&(node, input)| copies[node] = Some(inputs[input as usize]));
        let needed = self.logic.nodes_in_use(&self.choices.outputs);
        let mut stack = Vec::new();
        for root in (0..copies.len()).filter(|&node| needed[node] && self.choices.fanouts[node] > 0)
        {
            stack.push(root);
            while let Some(&node) = stack.last() {
                let (majority, pair) = (self.proved.get(&node), self.operands(node));
                let operands = majority
                    .map(|operands| &operands[..])
                    .or(pair.as_ref().map(|operands| &operands[..]))
                    .unwrap_or_default();
                if let Some(missing) = operands
                    .iter()
                    .find(|operand| copies[operand.node()].is_none())
                {
                    stack.push(missing.node());
                    if stack.len() > copies.len() {
                        return None;
                    }
                    continue;
                }
                let [a, b, c] = [0, 1, 2].map(|index| copy_of(&copies, *operands.get(index)?));
                copies[node] = match (a, b, c) {
                    (Some(a), Some(b), Some(c)) => Some(logic.majority(a, b, c)),
                    (Some(a), Some(b), None)
                        if matches!(self.logic.nodes()[node], Node::Xor(..)) =>
                    {
                        Some(logic.xor(a, b))
                    }
                    (Some(a), Some(b), None) => Some(logic.and(a, b)),
                    _ => copies[node],
                };
                stack.pop();
            }
        }
        let outputs = self
            .choices
            .outputs
            .iter()
            .map(|&signal| copy_of(&copies, signal))
            .collect::<Option<_>>()?;
        Some((logic, outputs))
    }
}
