//! Turns look-ahead and prefix adders back into ripple adders, which take one lookup a bit.
//!
//! No cut shows that a prefix network's carry is the majority of the column before it. Simulation
//! suggests such pairs and decision diagrams prove them; what is not proved is left alone.

use rustc_hash::{FxHashMap, FxHashSet};

use super::choices::{AdderColumn, Choices};
use super::cuts::complemented_if;
use crate::logic::{Bdd, Logic, Node, Signal, Xorshift};

/// The most variables in a proof, which bounds its recursion: enough for a 512-bit adder.
const MAX_VARIABLES: usize = 1100;

// The steps for all proofs together: enough for any one adder, and then linear in the logic.
const BASE_STEPS: usize = 1 << 21;
const STEPS_PER_NODE: usize = 64;

/// One adder's diagrams grow with the square of its width. A proof that passes this many steps for
/// each such unit has met something else.
const STEPS_PER_SQUARED_COLUMN: usize = 200;

/// For each round of simulation, the random words that are ORed into each input. Without dense
/// patterns the upper carries of a multiplier would all look like 0.
const DENSITIES: [usize; 4] = [1, 1, 2, 3];

/// A signal's words in the rounds of simulation.
type Signature = [u64; DENSITIES.len()];

/// A carry that simulation takes for the majority of a column's two bits and its carry in.
#[derive(Clone, Copy)]
struct CarryLink {
    bits: [Signal; 2],
    carry_in: Signal,
    carry_out: Signal,
    /// Whether it is written as a majority already.
    ripples: bool,
}

/// The same function with ripple carries, if any adder in it has others.
pub fn rippled(logic: &Logic, choices: &Choices) -> Option<(Logic, Vec<Signal>)> {
    if choices.columns.iter().all(|column| column.ripples) {
        return None;
    }
    let mut prover = CarryProver {
        logic,
        choices,
        steps_left: BASE_STEPS + STEPS_PER_NODE * logic.nodes().len(),
        majorities: FxHashMap::default(),
    };
    for chain in chains(&suggested_links(logic, choices)) {
        let Some(last) = chain.iter().rposition(|link| !link.ripples) else {
            continue;
        };
        // The network may read the first carry, or the bits that it is made of.
        if !prover.prove(&chain[..=last], true) {
            prover.prove(&chain[..=last], false);
        }
    }
    if prover.majorities.is_empty() {
        None
    } else {
        prover.rebuilt()
    }
}

fn suggested_links(logic: &Logic, choices: &Choices) -> Vec<CarryLink> {
    let mut random = Xorshift::default();
    let rounds = DENSITIES.map(|density| {
        let dense_word = |_| (0..density).fold(0, |word, _| word | random.word());
        let inputs: Vec<u64> = (0..logic.inputs()).map(dense_word).collect();
        logic.simulate_nodes(&inputs)
    });
    let signature = |signal: Signal| rounds.each_ref().map(|round| signal.read(round));

    // A carry is the next column's carry in, or an output.
    let mut possible_carries: FxHashMap<Signature, Signal> = FxHashMap::default();
    let carries_in = choices
        .columns
        .iter()
        .map(|column| column.nodes[2] as usize);
    for node in carries_in.chain(choices.outputs.iter().map(|signal| signal.node())) {
        let (words, inverted) = normalised(signature(Signal::new(node, false)));
        let carry = Signal::new(node, inverted);
        possible_carries.entry(words).or_insert(carry);
    }

    let link = |&AdderColumn { nodes, ripples }: &AdderColumn, inverted_node: usize| {
        let [a, b, c] = [0, 1, 2].map(|at| Signal::new(nodes[at] as usize, at == inverted_node));
        let [x, y, z] = [a, b, c].map(signature);
        let majority = std::array::from_fn(|at| (x[at] & y[at]) | ((x[at] | y[at]) & z[at]));
        let (words, inverted) = normalised(majority);
        let carry_out = possible_carries.get(&words)?.inverted_if(inverted);
        (!nodes.contains(&(carry_out.node() as u32))).then_some(CarryLink {
            bits: [a, b],
            carry_in: c,
            carry_out,
            ripples,
        })
    };
    // Up to a complement, three nodes have four majorities: with one of them inverted, or none.
    let any_link = |column| (0..4).find_map(|inverted_node| link(column, inverted_node));
    choices.columns.iter().filter_map(any_link).collect()
}

/// The words or their complements, whichever start with 0, and whether those are the complements.
fn normalised(words: Signature) -> (Signature, bool) {
    let invert = words[0] & 1 == 1;
    (words.map(|word| complemented_if(word, invert)), invert)
}

/// The links in runs, each carrying into the next.
fn chains(links: &[CarryLink]) -> Vec<Vec<CarryLink>> {
    let mut by_carry_in = FxHashMap::default();
    for link in links {
        by_carry_in.entry(link.carry_in.node()).or_insert(*link);
    }
    let carries_out: FxHashSet<usize> = links.iter().map(|link| link.carry_out.node()).collect();
    let mut chains = Vec::new();
    for &first in links {
        if carries_out.contains(&first.carry_in.node()) {
            continue;
        }
        let mut chain = vec![first];
        while let Some(next) = by_carry_in.remove(&chain[chain.len() - 1].carry_out.node()) {
            chain.push(next);
        }
        chains.push(chain);
    }
    chains
}

/// The diagrams of some nodes, as functions of the nodes that were made variables.
struct NodeDiagrams {
    bdd: Bdd,
    functions: FxHashMap<usize, Signal>,
    variables: usize,
}

impl NodeDiagrams {
    /// Later variables are nearer the root, so that each carry's diagram reuses the one before.
    fn make_variable(&mut self, node: usize) -> Option<()> {
        self.variables += 1;
        let level = MAX_VARIABLES.checked_sub(self.variables)?;
        self.functions.insert(node, self.bdd.variable(level)?);
        Some(())
    }

    fn known(&self, signal: Signal) -> Option<Signal> {
        let function = self.functions.get(&signal.node())?;
        Some(function.inverted_if(signal.is_inverted()))
    }
}

struct CarryProver<'a> {
    logic: &'a Logic,
    choices: &'a Choices,
    steps_left: usize,
    /// The nodes that are proved to be the majority of three signals.
    majorities: FxHashMap<usize, [Signal; 3]>,
}

impl CarryProver<'_> {
    /// Proves a chain's links in turn, for any values of its columns' bits, and says whether all hold.
    fn prove(&mut self, chain: &[CarryLink], first_carry_is_variable: bool) -> bool {
        let fair_share = STEPS_PER_SQUARED_COLUMN * (chain.len() + 2).pow(2);
        let steps = self.steps_left.min(fair_share);
        let mut diagrams = NodeDiagrams {
            bdd: Bdd::new(usize::MAX, steps),
            functions: FxHashMap::from_iter([(0, Signal::FALSE)]),
            variables: 0,
        };
        let first_carry = first_carry_is_variable.then_some(chain[0].carry_in);
        let bits = chain.iter().flat_map(|link| link.bits);
        let mut variables = first_carry.into_iter().chain(bits);
        let holds = variables.all(|bit| diagrams.make_variable(bit.node()).is_some())
            && (chain.iter()).all(|link| self.prove_link(link, &mut diagrams).is_some());
        self.steps_left -= steps - diagrams.bdd.steps_left();
        holds
    }

    fn prove_link(&mut self, link: &CarryLink, diagrams: &mut NodeDiagrams) -> Option<()> {
        let operands = [link.bits[0], link.bits[1], link.carry_in];
        let [a, b, c] = operands.map(|operand| self.diagram_of(operand, diagrams));
        let carry = self.diagram_of(link.carry_out, diagrams)?;
        if diagrams.bdd.majority(a?, b?, c?)? != carry {
            return None;
        }
        if !link.ripples {
            // A majority's complement is the majority of the complements.
            let of_node = operands.map(|bit| bit.inverted_if(link.carry_out.is_inverted()));
            self.majorities.insert(link.carry_out.node(), of_node);
        }
        Some(())
    }

    fn diagram_of(&self, signal: Signal, diagrams: &mut NodeDiagrams) -> Option<Signal> {
        let mut stack = vec![signal.node()];
        while let Some(&node) = stack.last() {
            if diagrams.functions.contains_key(&node) {
                stack.pop();
                continue;
            }
            diagrams.bdd.step()?;
            let gate = self.logic.nodes()[node];
            let (Node::And(a, b) | Node::Xor(a, b)) = gate else {
                diagrams.make_variable(node)?;
                continue;
            };
            let [a, b] = [a, b].map(|operand| self.choices.representative(operand));
            match (diagrams.known(a), diagrams.known(b)) {
                (None, _) => stack.push(a.node()),
                (_, None) => stack.push(b.node()),
                (Some(a), Some(b)) => {
                    let function = match gate {
                        Node::Xor(..) => diagrams.bdd.xor(a, b)?,
                        _ => diagrams.bdd.and(a, b)?,
                    };
                    diagrams.functions.insert(node, function);
                }
            }
        }
        diagrams.known(signal)
    }

    /// What a node reads in the rippled logic.
    fn new_operands(&self, node: usize) -> Vec<Signal> {
        if let Some(majority) = self.majorities.get(&node) {
            return majority.to_vec();
        }
        let operands = self.logic.operands(node);
        operands
            .map(|bit| self.choices.representative(bit))
            .collect()
    }

    /// The logic with the proved carries replaced, unless one then depends on itself.
    fn rebuilt(&self) -> Option<(Logic, Vec<Signal>)> {
        let old = self.logic;
        let (mut logic, inputs) = Logic::with_inputs(old.inputs());
        let mut copies: Vec<Option<Signal>> = vec![None; old.nodes().len()];
        let copy_of = |copies: &[Option<Signal>], signal: &Signal| {
            Some(copies[signal.node()]?.inverted_if(signal.is_inverted()))
        };
        let needed = old.nodes_in_use(&self.choices.outputs);
        // A carry may now read later nodes, so operands are fetched as they are missed.
        let mut stack = Vec::new();
        for root in (0..copies.len()).filter(|&node| needed[node] && self.choices.fanouts[node] > 0)
        {
            stack.push(root);
            while let Some(&node) = stack.last() {
                if copies[node].is_some() {
                    stack.pop();
                    continue;
                }
                let operands = self.new_operands(node);
                if let Some(missing) = operands.iter().find(|bit| copies[bit.node()].is_none()) {
                    stack.push(missing.node());
                    if stack.len() > copies.len() {
                        return None;
                    }
                    continue;
                }
                let operands = operands.iter().map(|operand| copy_of(&copies, operand));
                let operands: Vec<Signal> = operands.collect::<Option<_>>()?;
                copies[node] = Some(match (old.nodes()[node], &operands[..]) {
                    (_, &[a, b, c]) if self.majorities.contains_key(&node) => {
                        logic.majority(a, b, c)
                    }
                    (Node::False, _) => Signal::FALSE,
                    (Node::Input(index), _) => inputs[index as usize],
                    (Node::And(..), _) => logic.and(operands[0], operands[1]),
                    (Node::Xor(..), _) => logic.xor(operands[0], operands[1]),
                    (Node::Wide { call, output }, _) => {
                        let call = old.call(call);
                        let results = logic.apply(&call.operation, &operands);
                        for (node, &result) in call.nodes().zip(&results) {
                            copies[node].get_or_insert(result);
                        }
                        results[output as usize]
                    }
                });
            }
        }
        let outputs = self.choices.outputs.iter();
        let outputs: Option<Vec<Signal>> = outputs.map(|bit| copy_of(&copies, bit)).collect();
        Some((logic, outputs?))
    }
}
