//! The prepared keys of circuit bootstrapping, and the CMux.

use whorl_math::random::MaskRng;
use whorl_math::ring::Ring;
use whorl_math::simd::{Backend, Buffer, keep_freed_buffers};
use whorl_params::control::{ControlSet, GADGETS};
use whorl_params::{Gadget, Literal};

use super::{Row, StoredControlKey};
use crate::ggsw;
use crate::ring_switch::{SwitchReader, load_bodies};
use crate::rotation::Plan;
use crate::rotator::{Rotator, Workspace};
use crate::trace::Automorphisms;

/// Larger batches gain nothing more from reading the key once, and smaller ones wait for it.
const BATCH_SIZE: usize = 16;

/// A GGSW sample of one bit, in Fourier form.
#[derive(Clone)]
pub struct Control {
    pub(super) spectra: Buffer,
    pub(super) gadget: Gadget,
}

impl Control {
    pub fn gadget(&self) -> Gadget {
        self.gadget
    }
}

/// The key of a switch, with the kernels for its target and gadget.
pub(super) struct RingSwitch {
    pub ring: Ring,
    pub key: Buffer,
}

/// The keys of circuit bootstrapping in Fourier form. They are immutable, so threads share them.
pub struct ControlKey {
    pub(super) set: ControlSet,
    pub(super) rotator: Rotator,
    pub(super) trace: Automorphisms,
    /// One switch for each mask polynomial.
    pub(super) scheme_switch: RingSwitch,
    pub(super) bridge: RingSwitch,
    /// In the ordinary ring.
    pub(super) merging: Automorphisms,
    pub(super) lift: RingSwitch,
    /// The kernels for each of [`GADGETS`].
    control_rings: [Ring; GADGETS.len()],
}

impl ControlKey {
    /// `stored` has the length that [`StoredControlKey::byte_len`] gives for `base`.
    pub fn prepare(base: &Literal, stored: &StoredControlKey, threads: usize) -> Self {
        Self::prepare_for(Backend::detect(), base, stored, threads)
    }

    pub fn prepare_for(
        backend: Backend,
        base: &Literal,
        stored: &StoredControlKey,
        threads: usize,
    ) -> Self {
        let set = ControlSet::of(base).expect("a stored control key has a control ring");
        let (rank, size) = (set.glwe_rank, set.polynomial_size);
        let up = |gadget: Gadget| Ring::new(rank, size, gadget.base_log, gadget.levels, backend);
        let down = |Gadget { base_log, levels }| {
            Ring::new(
                base.glwe_rank,
                base.polynomial_size,
                base_log,
                levels,
                backend,
            )
        };
        let (rotation, switches) = stored
            .bodies
            .split_at(set.rotation_words() * set.body_bytes);

        let ggsw_bytes = rotation.len() / base.rotation_keys();
        let fill_ggsw = |index: usize, words: &mut [u64]| {
            let bodies = load_bodies(
                &rotation[index * ggsw_bytes..][..ggsw_bytes],
                set.body_bytes,
            );
            ggsw::expand(
                &bodies,
                size,
                MaskRng::new(&stored.seed, index as u64),
                words,
            );
        };
        let gadget = set.rotation_gadget;
        let rotator = Rotator::new(Plan::new(base, 1), up(gadget), gadget, threads, fill_ggsw);

        // Every run makes and drops its controls.
        keep_freed_buffers();

        let reader = &mut SwitchReader::new(&stored.seed, set.body_bytes, switches);
        let read_switch = |reader: &mut SwitchReader, ring: Ring, polynomials, count| RingSwitch {
            key: reader.read(&ring, polynomials, count),
            ring,
        };
        let bridge_inputs = set.glwe_dimension() / base.polynomial_size;
        Self {
            rotator,
            trace: Automorphisms::read(reader, up(set.trace_gadget)),
            scheme_switch: read_switch(reader, up(set.scheme_switch_gadget), rank, rank),
            bridge: read_switch(reader, down(set.bridge_gadget), bridge_inputs, 1),
            merging: Automorphisms::read(reader, down(set.packing.gadget)),
            lift: read_switch(reader, up(set.lift_gadget), base.glwe_rank, 1),
            control_rings: GADGETS.map(up),
            set,
        }
    }

    pub fn set(&self) -> &ControlSet {
        &self.set
    }

    /// The batch at which a circuit bootstrap costs least.
    pub fn batch_size(&self) -> usize {
        BATCH_SIZE
    }

    /// The row that starts with these words and goes on with zeros. Anyone can read it.
    pub fn clear_row(&self, words: &[u32]) -> Row {
        let mut row = Row::zero(&self.rotator.ring);
        row.set_clear(words);
        row
    }

    /// Writes `high` if the control is set, and `low` if not. It is about three times as fast if both are clear.
    pub fn cmux(
        &self,
        workspace: &mut Workspace,
        control: &Control,
        high: &Row,
        low: &Row,
        output: &mut Row,
    ) {
        self.control_ring(control.gadget).cmux(
            &control.spectra,
            high.operands_with(low),
            [&high.fractions, &low.fractions],
            &mut output.fractions,
            &mut workspace.scratch,
        );
        output.clear_bits = None;
    }

    /// Multiplies the row by X^exponent if the control is set: one CMux.
    pub fn rotate_if(
        &self,
        workspace: &mut Workspace,
        control: &Control,
        row: &mut Row,
        exponent: i64,
    ) {
        self.cmux(
            workspace,
            control,
            &row.rotated(exponent),
            &row.clone(),
            row,
        );
    }

    pub(super) fn control_ring(&self, gadget: Gadget) -> &Ring {
        let index = GADGETS.iter().position(|&known| known == gadget);
        &self.control_rings[index.expect("a control's gadget is one of `GADGETS`")]
    }
}
