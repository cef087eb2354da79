//! Finds the tables that a flat netlist has spelled out in gates, such as S-boxes and decoders.
//!
//! A *cone* is all the gates that a few *leaves* decide. As a table it costs little more than the controls
//! for its leaves, however many gates it has. [`cuts`] proposes leaves below each gate, [`closure`] gathers
//! their cones, [`edges`] sees through the XORs that synthesis has mixed into them, this module picks those that save the most lookups, and [`tabulate`] builds their tables.
//! Nothing here knows any cipher.

mod appraise;
mod closure;
mod cuts;
mod edges;
mod tabulate;

use rustc_hash::FxHashMap;

use self::appraise::{Appraiser, TableCandidate};
use self::cuts::CutSearch;
use self::tabulate::tabulate;
use crate::logic::{Logic, Node, Signal};
use whorl_program::budget::Budget;
use whorl_program::cancel::{Cancel, Cancelled};

/// Enough for a byte that is blurred with a byte of key, and a little more. Simulating a cone doubles with each leaf.
const MAX_LEAVES: usize = 20;

/// A cone must save this many times its table's cost, since the mapper will do a little worse around it.
const MIN_SAVING_RATIO: f64 = 1.15;

/// A gate is no root once this many searches have found it in their best cone, or one has passed it and
/// found nothing: it would find the same. This keeps the time linear.
const MAX_SEARCHES_OVER_A_ROOT: u8 = 2;

/// The same function with tables in place of cones, if any would save time. `lookups_by_node` is what each
/// node costs as the logic stands.
pub fn with_tables(
    logic: &Logic,
    outputs: &[Signal],
    lookups_by_node: &[u8],
    budget: &Budget,
    cancel: Cancel,
) -> Result<Option<(Logic, Vec<Signal>)>, Cancelled> {
    if budget.controls.is_none() {
        return Ok(None);
    }
    let candidates = find_candidates(logic, outputs, lookups_by_node, budget, cancel)?;
    let owners = choose_owners(&candidates, lookups_by_node);
    if owners.is_empty() {
        return Ok(None);
    }
    rebuild(logic, outputs, &candidates, &owners, cancel).map(Some)
}

/// The cones that would pay by themselves, those that save most for their cost first.
fn find_candidates(
    logic: &Logic,
    outputs: &[Signal],
    lookups_by_node: &[u8],
    budget: &Budget,
    cancel: Cancel,
) -> Result<Vec<TableCandidate>, Cancelled> {
    let fanouts = logic.fanouts(outputs);
    let mut search = CutSearch::new(logic);
    let mut appraiser = Appraiser::new(logic, &fanouts, lookups_by_node, budget);
    let mut searches = vec![0u8; fanouts.len()];
    // From the outputs down, a block is first met at its last gates, which see the whole of it.
    for root in (0..fanouts.len()).rev() {
        if lookups_by_node[root] == 0 || searches[root] >= MAX_SEARCHES_OVER_A_ROOT {
            continue;
        }
        cancel.check()?;
        let cuts = search.cuts_below(root, MAX_LEAVES).into_iter();
        let found: Vec<usize> = cuts.filter_map(|cut| appraiser.appraise(cut)).collect();
        // A search runs past its best cone into the blocks before it, which need roots of their own.
        match appraiser.best_of(found.into_iter()) {
            Some(best) => {
                for &gate in &appraiser.candidates[best].cone.gates {
                    searches[gate as usize] = searches[gate as usize].saturating_add(1);
                }
            }
            None => {
                for &gate in &search.gates {
                    searches[gate as usize] = MAX_SEARCHES_OVER_A_ROOT;
                }
            }
        }
    }
    let mut candidates = appraiser.candidates;
    candidates.sort_by(|a, b| b.ratio().total_cmp(&a.ratio()));
    Ok(candidates)
}

/// For each gate that a table is to give, that table's candidate. A later candidate takes over the gates
/// of an earlier one if it pays with the lookups that are left and the tables that it makes needless.
fn choose_owners(candidates: &[TableCandidate], lookups_by_node: &[u8]) -> FxHashMap<u32, usize> {
    let mut owners: FxHashMap<u32, usize> = FxHashMap::default();
    let mut gates_owned = vec![0; candidates.len()];
    for (index, candidate) in candidates.iter().enumerate() {
        let gates = &candidate.cone.gates;
        let mut saving = 0.0;
        let mut taken_from: FxHashMap<usize, usize> = FxHashMap::default();
        for gate in gates {
            match owners.get(gate) {
                Some(&owner) => *taken_from.entry(owner).or_default() += 1,
                None => saving += f64::from(lookups_by_node[*gate as usize]),
            }
        }
        for (&owner, &taken) in &taken_from {
            if taken == gates_owned[owner] {
                saving += candidates[owner].cost;
            }
        }
        if saving < MIN_SAVING_RATIO * candidate.cost {
            continue;
        }
        for (owner, taken) in taken_from {
            gates_owned[owner] -= taken;
        }
        gates_owned[index] = gates.len();
        owners.extend(gates.iter().map(|&gate| (gate, index)));
    }
    // A table is read only after its last leaf, which might depend on the cone's earlier gates.
    owners.retain(|gate, &mut owner| candidates[owner].cone.leaves.last() < Some(gate));
    owners
}

fn rebuild(
    logic: &Logic,
    outputs: &[Signal],
    candidates: &[TableCandidate],
    owners: &FxHashMap<u32, usize>,
    cancel: Cancel,
) -> Result<(Logic, Vec<Signal>), Cancelled> {
    let nodes = logic.nodes().len();
    let mut needed = vec![false; nodes];
    for output in outputs {
        needed[output.node()] = true;
    }
    // The gates that each table must give.
    let mut wanted: Vec<Vec<u32>> = vec![Vec::new(); candidates.len()];
    for node in (0..nodes).rev() {
        if !needed[node] {
            continue;
        }
        if let Some(&owner) = owners.get(&(node as u32)) {
            wanted[owner].push(node as u32);
            for &leaf in &candidates[owner].cone.leaves {
                needed[leaf as usize] = true;
            }
            continue;
        }
        match logic.nodes()[node] {
            // A call's first output stands for them all.
            Node::Wide { call, output: 1.. } => needed[logic.call(call).first_node] = true,
            _ => {
                for operand in logic.operands(node) {
                    needed[operand.node()] = true;
                }
            }
        }
    }

    let (mut target, inputs) = Logic::with_inputs(logic.inputs());
    let mut copies = vec![Signal::FALSE; nodes];
    for node in (0..nodes).filter(|&node| needed[node]) {
        let Some(&owner) = owners.get(&(node as u32)) else {
            logic.copy_node(node, &mut target, &inputs, &mut copies);
            continue;
        };
        let gates = std::mem::take(&mut wanted[owner]);
        if gates.is_empty() {
            continue;
        }
        cancel.check()?;
        let cone = &candidates[owner].cone;
        let leaves: Vec<Signal> = cone
            .leaves
            .iter()
            .map(|&leaf| copies[leaf as usize])
            .collect();
        let results = tabulate(logic, cone, &gates, &mut target, &leaves);
        for (gate, result) in gates.into_iter().zip(results) {
            copies[gate as usize] = result;
        }
    }
    let outputs = outputs.iter().map(|bit| bit.translated(&copies)).collect();
    Ok((target, outputs))
}
