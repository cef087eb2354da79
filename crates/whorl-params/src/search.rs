//! From what a user needs to the fastest set that provides it.
//!
//! The search walks through every rotation, ring and LWE dimension. Security fixes both noise levels. The cost
//! depends on a gadget's levels and not on its base, so each number of levels takes its quietest base.

use crate::check::{self, within};
use crate::cost::Cost;
use crate::noise::{self, KeyNoise};
use crate::security::{self, Estimator, Key};
use crate::{
    Error, Gadget, KeySwitch, Literal, Noise, Order, Params, RingSecret, Rotation, multikey,
};

const LWE_DIMENSIONS: (usize, usize) = (400, 3200);
const LOG2_POLYNOMIAL_SIZES: (u32, u32) = (8, 15);
/// Past this ring dimension, a higher rank adds no security that is needed.
const MAX_RANKED_DIMENSION: usize = 8192;
const MAX_RANK: usize = 8;
const MAX_LEVELS: usize = 16;
/// Noise levels are multiples of 1/STEPS_PER_BIT.
const STEPS_PER_BIT: i32 = 20;

/// What a parameter set must provide.
#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    pub name: String,
    pub table_bits: u32,
    pub squared_weight: u64,
    /// The level to claim. The lattice estimator must give 4 bits more, or 6 for a block key.
    pub security: f64,
    pub log2_failure: f64,
    /// The methods to choose from.
    pub rotations: Vec<Rotation>,
    pub parties: usize,
    pub max_server_key_bytes: u64,
}

impl Request {
    /// A secure single-key set with any rotation that the policy allows.
    pub fn new(table_bits: u32, squared_weight: u64) -> Self {
        let blocks = (2..=security::MAX_BLOCK_LENGTH).rev();
        let blocks = blocks
            .clone()
            .map(Rotation::Block)
            .chain(blocks.map(Rotation::QuietBlock));
        Self {
            name: "searched".into(),
            table_bits,
            squared_weight,
            security: security::LEVEL,
            log2_failure: security::LOG2_FAILURE,
            rotations: blocks
                .chain([
                    Rotation::Addends(2),
                    Rotation::Addends(3),
                    Rotation::Classic,
                ])
                .collect(),
            parties: 1,
            max_server_key_bytes: u64::MAX,
        }
    }

    fn check(&self) -> Result<(), Error> {
        check::name(&self.name)?;
        within("table_bits", self.table_bits, 1..=check::MAX_TABLE_BITS)?;
        within("squared_weight", self.squared_weight, 1..=u64::MAX)?;
        within("security", self.security, 70.0..=240.0)?;
        within("log2_failure", self.log2_failure, -1e6..=-2.0)?;
        within("parties", self.parties, 1..=check::MAX_PARTIES)?;
        within("rotations", self.rotations.len(), 1..=32)?;
        self.rotations.iter().copied().try_for_each(check::rotation)
    }
}

/// The fastest set by the cost model. Its `max_squared_weight` is the largest that keeps the failure bound.
pub fn search(request: &Request) -> Result<Params, Error> {
    request.check()?;
    let estimator = Estimator::new();
    let mut best: Option<Literal> = None;
    for &rotation in &request.rotations {
        let to_beat = best
            .as_ref()
            .map_or(f64::INFINITY, |set| Cost::of(set).typical_ms());
        best = Family::new(request, &estimator, rotation)
            .fastest_secure(to_beat)
            .or(best);
    }
    let mut set = best.ok_or_else(|| Error::Impossible(binding_constraint(request, &estimator)))?;
    let weight = Noise::of(&set).max_squared_weight(request.table_bits, request.log2_failure);
    set.max_squared_weight = weight.clamp(
        request.squared_weight.min(check::MAX_SQUARED_WEIGHT),
        check::MAX_SQUARED_WEIGHT,
    );
    Params::new(set)
}

/// Says which part of an impossible request to relax, and how far.
fn binding_constraint(request: &Request, estimator: &Estimator) -> String {
    let Request {
        table_bits,
        squared_weight,
        security,
        log2_failure,
        parties,
        ..
    } = *request;
    if request.max_server_key_bytes < u64::MAX {
        return match search(&Request {
            max_server_key_bytes: u64::MAX,
            ..request.clone()
        }) {
            Ok(set) => format!(
                "the limit on the server key binds; without it the fastest set has a key of {:.1} MB",
                set.sizes().server_key as f64 / 1e6
            ),
            Err(Error::Impossible(constraint)) => constraint,
            Err(error) => error.to_string(),
        };
    }
    let quietest: Vec<Noise> = request
        .rotations
        .iter()
        .flat_map(|&rotation| Family::new(request, estimator, rotation).quietest())
        .collect();
    let most_weight = quietest
        .iter()
        .map(|noise| noise.max_squared_weight(table_bits, log2_failure))
        .max();
    let least_failure = quietest
        .iter()
        .map(|noise| noise.log2_failure_bound(table_bits, 1))
        .fold(0.0, f64::min)
        .ceil()
        + 0.0;
    match most_weight {
        None => {
            format!("the security level binds: no key within the size limits has {security} bits")
        }
        Some(0) => format!(
            "the precision and the failure rate bind: at {security}-bit security, {table_bits}-bit tables fail at \
             about 2^{least_failure} at best, not 2^{log2_failure}; ask for fewer bits or allow more failures"
        ),
        Some(weight) if weight < squared_weight => format!(
            "the squared weight binds: {table_bits}-bit tables allow about {weight} at this security and failure \
             rate, not {squared_weight}; ask for less weight or fewer bits"
        ),
        Some(_) => {
            format!(
                "the key size binds: a set for {parties} parties would need a server key above 256 GiB"
            )
        }
    }
}

/// The sets with one rotation.
struct Family<'a> {
    request: &'a Request,
    estimator: &'a Estimator,
    rotation: Rotation,
    /// What the fitted model must give on top of the policy, for the LWE key and the ring key.
    extra_bits: [f64; 2],
}

impl<'a> Family<'a> {
    fn new(request: &'a Request, estimator: &'a Estimator, rotation: Rotation) -> Self {
        Self {
            request,
            estimator,
            rotation,
            extra_bits: [0.0; 2],
        }
    }

    /// Block guessing is too slow to estimate for each candidate. So only a winner is checked, and if it falls
    /// short, the search runs again with that many more bits.
    fn fastest_secure(mut self, to_beat: f64) -> Option<Literal> {
        let level = self.request.security;
        for _ in 0..12 {
            let set = self.fastest(to_beat)?;
            let missing = [Key::lwe(&set), Key::ring(&set)].map(|key| {
                let attacks = self.estimator.attacks(&key);
                let lattice = key.required_lattice_bits(level) - attacks.lattice.unwrap_or(0.0);
                lattice.max(level - attacks.block_hybrid.unwrap_or(f64::INFINITY))
            });
            if missing.iter().all(|&bits| bits <= 0.0) {
                return Some(set);
            }
            for (extra, bits) in self.extra_bits.iter_mut().zip(missing) {
                *extra += if bits > 0.0 { bits + 0.2 } else { 0.0 };
            }
        }
        None
    }

    fn fastest(&self, mut to_beat: f64) -> Option<Literal> {
        let Request {
            table_bits,
            squared_weight,
            log2_failure,
            max_server_key_bytes,
            ..
        } = *self.request;
        let allowed = noise::allowed_variance(table_bits, log2_failure);
        let mut best = None;
        self.each_shape(self.rotation.width(), |set| {
            let fits = |set: &Literal| {
                let sizes = set.sizes();
                sizes.server_key <= max_server_key_bytes
                    && sizes.prepared_key <= check::MAX_PREPARED_BYTES
            };
            // All three only grow with the LWE dimension, or all but: the least key switch is next to nothing.
            if Cost::of(set).typical_ms() >= to_beat
                || KeyNoise::of(set).modulus_switch(set) > allowed
                || !fits(set)
            {
                return false;
            }
            if !self.set_ring_noise(set) {
                return true;
            }
            let switches = switches(set);
            for gadget in rotation_gadgets(set) {
                set.rotation_gadget = gadget;
                for switch in &switches {
                    (set.key_switch, set.lwe_log2_sigma) = *switch;
                    let cost = Cost::of(set).typical_ms();
                    if cost < to_beat
                        && Noise::of(set).at_rotation(squared_weight) <= allowed
                        && fits(set)
                    {
                        (to_beat, best) = (cost, Some(set.clone()));
                    }
                }
            }
            true
        });
        best
    }

    /// The noise of the quietest gadgets, over a coarse grid of shapes.
    fn quietest(&self) -> Vec<Noise> {
        let mut found = Vec::new();
        self.each_shape(24, |set| {
            if self.set_ring_noise(set) {
                set.rotation_gadget = rotation_gadgets(set).pop().unwrap_or(set.rotation_gadget);
                for switch in switches(set) {
                    (set.key_switch, set.lwe_log2_sigma) = switch;
                    found.push(Noise::of(set));
                }
            }
            true
        });
        found
    }

    /// Visits each ring with each secure LWE key, in rising dimension until `visit` returns false. The set comes
    /// with the cheapest gadgets.
    fn each_shape(&self, dimension_step: usize, mut visit: impl FnMut(&mut Literal) -> bool) {
        let start = self.start();
        let lwe_keys = self.lwe_keys(dimension_step);
        for polynomial_size in
            (LOG2_POLYNOMIAL_SIZES.0..=LOG2_POLYNOMIAL_SIZES.1).map(|log| 1 << log)
        {
            for glwe_rank in 1..=(MAX_RANKED_DIMENSION / polynomial_size).clamp(1, MAX_RANK) {
                for &(lwe_dimension, lwe_log2_sigma) in &lwe_keys {
                    let mut set = Literal {
                        lwe_dimension,
                        lwe_log2_sigma,
                        glwe_rank,
                        polynomial_size,
                        ..start.clone()
                    };
                    if lwe_dimension >= set.glwe_dimension() || !visit(&mut set) {
                        break;
                    }
                }
            }
        }
    }

    fn start(&self) -> Literal {
        let gadget = Gadget {
            base_log: 1,
            levels: 1,
        };
        let mut set = Literal {
            name: self.request.name.clone(),
            lwe_dimension: 0,
            lwe_log2_sigma: 0.0,
            glwe_rank: 0,
            polynomial_size: 0,
            glwe_log2_sigma: 0.0,
            ring_secret: RingSecret::Binary,
            rotation: self.rotation,
            rotation_gadget: gadget,
            key_switch: KeySwitch {
                gadget,
                shared: true,
                word_bits: 16,
            },
            order: Order::SwitchThenRotate,
            table_bits: self.request.table_bits,
            max_squared_weight: 1,
            parties: self.request.parties,
        };
        if set.parties > 1 {
            multikey::adapt_search(&mut set);
        }
        set
    }

    /// Each secure dimension with its least noise, up to the one whose noise is the least that a word holds.
    fn lwe_keys(&self, step: usize) -> Vec<(usize, f64)> {
        let mut set = self.start();
        let mut keys = Vec::new();
        for dimension in (LWE_DIMENSIONS.0.next_multiple_of(step)..=LWE_DIMENSIONS.1).step_by(step)
        {
            set.lwe_dimension = dimension;
            let key = Key::lwe(&set);
            if key
                .may_bits()
                .is_some_and(|bits| bits < self.request.security)
            {
                continue;
            }
            keys.extend(
                self.least_noise(key, 32, self.extra_bits[0])
                    .map(|sigma| (dimension, sigma)),
            );
            if keys
                .last()
                .is_some_and(|&(_, sigma)| sigma == security::least_log2_sigma(32))
            {
                break;
            }
        }
        keys
    }

    fn set_ring_noise(&self, set: &mut Literal) -> bool {
        self.least_noise(Key::ring(set), 64, self.extra_bits[1])
            .map(|sigma| set.glwe_log2_sigma = sigma)
            .is_some()
    }

    fn least_noise(&self, mut key: Key, word_bits: u32, extra_bits: f64) -> Option<f64> {
        let required = key.required_lattice_bits(self.request.security) + extra_bits;
        let sigma = |steps: i32| f64::from(steps) / f64::from(STEPS_PER_BIT);
        let mut is_enough = |steps| {
            key.problem.log2_sigma = sigma(steps);
            self.estimator
                .modelled(&key.problem)
                .is_some_and(|bits| bits >= required)
        };
        let (mut low, mut high) = (
            security::least_log2_sigma(word_bits) as i32 * STEPS_PER_BIT,
            -6 * STEPS_PER_BIT,
        );
        if !is_enough(high) {
            return None;
        }
        while low < high {
            let middle = (low + high).div_euclid(2);
            if is_enough(middle) {
                high = middle
            } else {
                low = middle + 1
            }
        }
        Some(sigma(high))
    }
}

/// The quietest gadget for each number of levels, for as long as one more level is quieter.
fn useful_gadgets(
    word_bits: u32,
    max_base_log: u32,
    mut variance: impl FnMut(Gadget) -> f64,
) -> Vec<Gadget> {
    let (mut gadgets, mut least) = (Vec::new(), f64::INFINITY);
    for levels in 1..=MAX_LEVELS {
        let bases = 1..=max_base_log.min(word_bits / levels as u32);
        let candidates = bases
            .map(|base_log| Gadget { base_log, levels })
            .map(|gadget| (gadget, variance(gadget)));
        if let Some((gadget, here)) = candidates
            .min_by(|a, b| a.1.total_cmp(&b.1))
            .filter(|best| best.1 < least)
        {
            gadgets.push(gadget);
            least = here;
        }
    }
    gadgets
}

fn rotation_gadgets(set: &Literal) -> Vec<Gadget> {
    let (keys, mut set) = (KeyNoise::of(set), set.clone());
    useful_gadgets(
        check::MAX_ROTATION_BITS,
        check::MAX_ROTATION_BITS,
        |gadget| {
            set.rotation_gadget = gadget;
            keys.rotation(&set)
        },
    )
}

/// Each useful key switch, with the LWE noise that its word needs.
fn switches(set: &Literal) -> Vec<(KeySwitch, f64)> {
    let mut found = Vec::new();
    for word_bits in [16, 32] {
        let mut set = set.clone();
        set.key_switch.word_bits = word_bits;
        set.lwe_log2_sigma = set
            .lwe_log2_sigma
            .max(security::least_log2_sigma(word_bits));
        let keys = KeyNoise::of(&set);
        let gadgets = useful_gadgets(word_bits, check::MAX_SWITCH_BASE_LOG, |gadget| {
            set.key_switch.gadget = gadget;
            keys.key_switch(&set)
        });
        found.extend(gadgets.into_iter().map(|gadget| {
            (
                KeySwitch {
                    gadget,
                    ..set.key_switch
                },
                set.lwe_log2_sigma,
            )
        }));
    }
    found
}
