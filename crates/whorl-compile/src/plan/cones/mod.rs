//! Finds the tables that a flat netlist has spelled out in gates, such as S-boxes and decoders.
//!
//! A *cone* is all the gates that a few *leaves* decide. As a table it costs little more than the controls
//! for its leaves, however many gates it has. [`cuts`] proposes leaves below each gate, [`closure`] gathers
//! their cones, this module picks those that save the most lookups, and [`tabulate`] builds their tables.
//! Nothing here knows any cipher.

mod closure;
mod cuts;
mod tabulate;

use rustc_hash::{FxHashMap, FxHashSet};

use self::closure::{Closures, Cone};
use self::cuts::CutSearch;
use self::tabulate::tabulate;
use crate::logic::{Logic, Node, Signal};
use whorl_program::budget::Budget;
use whorl_program::cancel::{Cancel, Cancelled};

/// Enough for a byte that is blurred with a byte of key. Simulating a cone doubles with each leaf.
const MAX_LEAVES: usize = 16;

/// A cone must save this many times its table's cost, since the mapper will do a little worse around it.
const MIN_SAVING_RATIO: f64 = 1.15;

/// A gate that the searches from this many roots have taken in is no root itself: it would find the
/// same cuts. This keeps the time linear.
const MAX_SEARCHES_OVER_A_ROOT: u8 = 2;

/// A cone that would be quicker as a table.
struct TableCandidate {
    cone: Cone,
    /// What its table would take, in g.
    cost: f64,
    /// What its gates take.
    lookups: f64,
}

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
    let mut closures = Closures::new(logic, &fanouts);
    let mut searches = vec![0u8; fanouts.len()];
    let mut known_leaves = FxHashSet::default();
    let mut candidates = Vec::new();
    // From the outputs down, a block is first met at its last gates, which see the whole of it.
    for root in (0..fanouts.len()).rev() {
        if lookups_by_node[root] == 0 || searches[root] >= MAX_SEARCHES_OVER_A_ROOT {
            continue;
        }
        cancel.check()?;
        let mut best: Option<usize> = None;
        for leaves in search.cuts_below(root, MAX_LEAVES) {
            if !known_leaves.insert(leaves.clone()) {
                continue;
            }
            let cone = closures.cone_of(leaves);
            let candidate = TableCandidate::new(cone, logic, lookups_by_node, budget);
            if candidate.ratio() >= MIN_SAVING_RATIO {
                let is_better =
                    |best: usize| candidate.ratio() > TableCandidate::ratio(&candidates[best]);
                if best.is_none_or(is_better) {
                    best = Some(candidates.len());
                }
                candidates.push(candidate);
            }
        }
        // A search runs past its best cone into the blocks before it, which need roots of their own.
        let seen = match best {
            Some(best) => &candidates[best].cone.gates,
            None => &search.gates,
        };
        for &gate in seen {
            searches[gate as usize] = searches[gate as usize].saturating_add(1);
        }
    }
    candidates.sort_by(|a, b| b.ratio().total_cmp(&a.ratio()));
    Ok(candidates)
}

impl TableCandidate {
    fn new(cone: Cone, logic: &Logic, lookups_by_node: &[u8], budget: &Budget) -> Self {
        let is_xor = |&&leaf: &&u32| matches!(logic.nodes()[leaf as usize], Node::Xor(..));
        let at_half = cone.leaves.iter().filter(is_xor).count();
        let cost = budget.table_cost(cone.leaves.len(), at_half, cone.outputs);
        let lookups = cone
            .gates
            .iter()
            .map(|&gate| lookups_by_node[gate as usize]);
        Self {
            cost: cost.unwrap_or(f64::INFINITY),
            lookups: lookups.map(f64::from).sum(),
            cone,
        }
    }

    fn ratio(&self) -> f64 {
        self.lookups / self.cost
    }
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
