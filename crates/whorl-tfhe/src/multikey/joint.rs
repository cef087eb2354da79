//! Aggregation: the parties' shares as one server key. It needs no secret.

use whorl_math::random::Seed;
use whorl_math::simd::Backend;
use whorl_params::Literal;

use super::party::SwitchShare;
use super::rows::{RotationShare, ggsw_rows};
use super::sum;
use crate::ServerKey;
use crate::switch::{Shape, SwitchKey};

/// One party's part of a joint key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    pub rotation: RotationShare,
    pub switch: SwitchShare,
}

/// The stored form of a joint server key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JointKey {
    /// In the order of their LWE keys.
    pub members: Vec<Member>,
}

impl JointKey {
    pub fn prepare(&self, set: &Literal, threads: usize) -> ServerKey {
        let (backend, size) = (Backend::detect(), set.polynomial_size);
        let switch = joint_switch(
            set,
            backend,
            &self
                .members
                .iter()
                .map(|member| &member.switch)
                .collect::<Vec<_>>(),
        );
        let ggsws = set.rotation_keys() / set.parties;
        ServerKey::assemble(
            backend,
            set,
            self.members.len(),
            switch,
            threads,
            |index, words| {
                let RotationShare { masks, bodies } = &self.members[index / ggsws].rotation;
                for (row, words) in words
                    .chunks_exact_mut((set.glwe_rank + 1) * size)
                    .enumerate()
                {
                    let start = (index % ggsws * ggsw_rows(set) + row) * size;
                    for (column, polynomial) in masks
                        .iter()
                        .chain([bodies])
                        .zip(words.chunks_exact_mut(size))
                    {
                        polynomial.copy_from_slice(&column[start..][..size]);
                    }
                }
            },
        )
    }
}

/// Masks side by side and bodies summed (equations 4.6 and 4.8).
pub(super) fn joint_switch(set: &Literal, backend: Backend, shares: &[&SwitchShare]) -> SwitchKey {
    let (own, bodies) = (
        Shape::of(set),
        sum(shares.iter().map(|share| &share.bodies[..])),
    );
    let seeds: Vec<&Seed> = shares.iter().map(|share| &share.seed).collect();
    let joint = Shape {
        target_dimension: shares.len() * own.target_dimension,
        ..own
    };
    SwitchKey::new(joint, backend, |index, row| {
        for (seed, mask) in seeds.iter().zip(row.chunks_exact_mut(own.target_dimension)) {
            own.mask(seed, index, mask);
        }
        row[joint.target_dimension] = bodies[index];
    })
}
