//! From a leveled result to an ordinary wire: a switch to the LWE key, then one blind rotation.

use whorl_math::random::{SecretRng, Seed};
use whorl_math::simd::Backend;
use whorl_math::torus::Word;
use whorl_params::noise::{digit_moment, rounding_variance};
use whorl_params::{Gadget, Params};

use super::{Key, Parameters};
use crate::lwe::{Lwe, MIN_LOG2_SIGMA};
use crate::secret::SecretKey;
use crate::server::{ServerKey, Table, Threading, Workspace};
use crate::switch::{Shape, SwitchKey};

/// The stored form of the switch from a leveled key to one party's LWE key.
#[derive(Clone, Debug)]
pub struct Conversion {
    pub gadget: Gadget,
    pub seed: Seed,
    /// One for each coefficient of the leveled key and each level.
    pub bodies: Vec<u32>,
}

impl Conversion {
    /// The variance that the switch with this gadget adds.
    pub fn switch_variance(from: &Parameters, to: &Params, gadget: Gadget) -> f64 {
        let row = (2.0 * to.lwe_log2_sigma.max(MIN_LOG2_SIGMA)).exp2() + rounding_variance(32);
        let rounding = rounding_variance(gadget.base_log * gadget.levels as u32) / 4.0;
        from.dimension() as f64 * (gadget.levels as f64 * digit_moment(gadget) * row + rounding)
    }

    /// The gadgets, shortest first, with which the deepest result still keeps the failure bound.
    pub fn gadgets(from: &Parameters, to: &Params) -> Vec<Gadget> {
        let room = from.result_variance() - to.noise().modulus_switch;
        let all =
            (1..=16).flat_map(|levels| (1..=15).map(move |base_log| Gadget { base_log, levels }));
        all.filter(|gadget| gadget.base_log as usize * gadget.levels <= 24)
            .filter(|&gadget| Self::switch_variance(from, to, gadget) <= room)
            .collect()
    }

    /// `None` if the target's parameters are too noisy for any gadget.
    pub fn generate(
        from: &Key,
        to: &SecretKey,
        params: &Params,
        rng: &mut SecretRng,
    ) -> Option<Self> {
        let (gadget, seed) = (
            *Self::gadgets(&from.parameters, params).first()?,
            rng.seed(),
        );
        let (shape, log2_sigma) = (
            shape(&from.parameters, params, gadget),
            params.lwe_log2_sigma.max(MIN_LOG2_SIGMA),
        );
        Some(Self {
            gadget,
            seed,
            bodies: shape.generate(&from.coefficients, to.lwe_key(), log2_sigma, &seed, rng),
        })
    }

    pub fn prepare(&self, from: &Parameters, to: &Params) -> SwitchKey {
        SwitchKey::from_seeded(
            shape(from, to, self.gadget),
            Backend::detect(),
            &self.seed,
            &self.bodies,
        )
    }

    /// Turns a batch of results into wires that hold their bits in the server key's encoding.
    pub fn apply(
        switch: &SwitchKey,
        server: &ServerKey,
        workspace: &mut Workspace,
        results: &[Lwe],
    ) -> Vec<Lwe> {
        // The table gives −half at 0, and so +half at 1/2.
        let half_unit = u32::power(server.literal().table_bits + 1);
        let table = [half_unit.negated()];
        let switched = switch.switch(results.iter());
        let lookups: Vec<_> = switched
            .iter()
            .map(|sample| (sample, Table::Clear(&table)))
            .collect();
        let mut wires = server.to_wires(server.rotate(workspace, &lookups, Threading::One));
        for wire in &mut wires {
            wire.body = wire.body.plus(half_unit);
        }
        wires
    }
}

fn shape(from: &Parameters, to: &Params, gadget: Gadget) -> Shape {
    let (switched, target_dimension) = (from.dimension(), to.lwe_dimension);
    Shape {
        shared: 0,
        switched,
        switched_mean: 0.5,
        target_dimension,
        gadget,
        word_bits: 32,
    }
}
