//! The time model: what each operation costs.
//!
//! The unit, g, is one lookup of a full batch on one thread.

/// An operation that reads a large key once for a whole batch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BatchCost {
    /// A batch of one, which waits for the key to come from memory.
    pub alone: f64,
    /// Each member of a full batch.
    pub batched: f64,
    pub batch_size: usize,
}

impl BatchCost {
    /// What each member after the first adds: its arithmetic alone.
    pub fn further(&self) -> f64 {
        let full = self.batch_size.max(2) as f64;
        ((self.batched * full - self.alone) / (full - 1.0)).max(0.0)
    }

    /// What a batch costs however few its members.
    pub fn overhead(&self) -> f64 {
        self.alone - self.further()
    }
}

/// An engine's cost profile.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Costs {
    pub lookup: BatchCost,
    /// A circuit bootstrap with the cheapest gadget, for one control or two.
    pub promote: BatchCost,
    /// What each step to a quieter gadget adds to that.
    pub promote_per_gadget: f64,
    /// A CMux with the cheapest gadget.
    pub cmux: f64,
    /// What each step to a quieter gadget adds to that.
    pub cmux_per_gadget: f64,
    /// Moving one sample into a row of its own.
    pub lift: f64,
    /// Merging two rows, or clearing half of one's coefficients.
    pub automorphism: f64,
    /// Moving a row back under the samples' key.
    pub bridge: f64,
    /// Taking one sample from such a row.
    pub extract: f64,
}

impl Costs {
    /// The processor's kernels under the `gate` preset, measured on a Zen 3 core.
    pub const CPU: Self = Self {
        lookup: BatchCost {
            alone: 1.65,
            batched: 1.0,
            batch_size: 24,
        },
        promote: BatchCost {
            alone: 4.3,
            batched: 2.65,
            batch_size: 16,
        },
        promote_per_gadget: 0.15,
        cmux: 1.0 / 135.0,
        cmux_per_gadget: 0.003,
        lift: 1.0 / 310.0,
        automorphism: 1.0 / 142.0,
        bridge: 1.0 / 234.0,
        extract: 1.0 / 3800.0,
    };

    /// What one level of lookups costs beyond its share of full batches.
    pub fn level(&self) -> f64 {
        self.lookup.overhead()
    }

    /// A CMux under a control of that gadget.
    pub fn cmux_with(&self, gadget: u8) -> f64 {
        self.cmux + f64::from(gadget) * self.cmux_per_gadget
    }

    /// Making one control or two from fresh inputs. Each level takes a trace, which two controls share, and
    /// a lift and a scheme switch for each.
    pub fn expand(&self, levels: usize, controls: usize, row_len: usize) -> f64 {
        let trace = (row_len.ilog2() as usize + controls - 1) as f64 * self.automorphism;
        levels as f64 * (trace + controls as f64 * (self.lift + 1.5 * self.automorphism))
    }

    /// Packing `count` samples that are spread evenly over a row, which is the cheapest way.
    pub fn pack(&self, count: usize) -> f64 {
        count as f64 * (self.lift + self.automorphism)
    }

    /// Packing `count` samples `stride` apart. Rows merge in a binary tree whose leaves are the row's
    /// `row_len / stride` places, and a subtree with no sample is skipped.
    pub fn pack_at(&self, count: usize, stride: usize, row_len: usize) -> f64 {
        let levels = (row_len / stride).max(1).ilog2();
        let merges: usize = (0..levels).map(|level| count.min(1 << level)).sum();
        let clearing = stride.ilog2() as usize;
        count as f64 * self.lift + (merges + clearing) as f64 * self.automorphism
    }
}
