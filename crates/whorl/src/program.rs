//! Programs: circuits planned for one parameter set.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use whorl_params::control::{ControlSet, GADGETS};
use whorl_params::cost::Cost;
use whorl_params::noise::{HEADROOM, public_encryption};
use whorl_program::budget::{Budget, ControlGadget, Controls};
use whorl_program::cost::{BatchCost, Costs};
use whorl_program::port::Encoding;
use whorl_program::program as inner;
use whorl_program::schedule;
use whorl_program::sum::{Torus, torus};

use crate::error::{Result, bail};
use crate::once::Once;
use crate::options::Options;
use crate::parameter_set::Params;
use crate::port::{Port, StoredPort};
use crate::value::Value;

/// Part of a public key's noise is the same in all that it encrypts, and so in many controls. They are charged this
/// multiple of the average.
const PUBLIC_KEY_HEADROOM: f64 = 4.0;

/// What a [`Program`] costs.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Stats {
    /// The bootstraps in one run, circuit bootstraps included.
    pub bootstraps: usize,
    /// The bootstraps on the longest path, which no number of threads can shorten.
    pub depth: usize,
    /// A bound on the probability that any bootstrap of one run fails, as a base-2 logarithm.
    pub log2_failure: f64,
    /// Those of the bootstraps that turn bits into controls. Each takes about 2.7 times as long as the others.
    pub circuit_bootstraps: usize,
    /// The CMux gates under those controls. About 130 take as long as one ordinary bootstrap.
    pub cmux: usize,
    /// The encrypted bits that are packed into rows for those gates to select.
    pub packed_bits: usize,
}

/// The seconds that a bootstrap takes on one thread, its key switch included.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Speed {
    /// One bootstrap alone.
    pub latency: f64,
    /// Each bootstrap of a full batch.
    pub batched: f64,
    /// The bootstraps in a full batch.
    pub batch_size: usize,
}

impl Speed {
    /// By the cost model, on the machine that it was calibrated on.
    pub fn predicted(params: &Params) -> Self {
        let cost = Cost::of(params.inner());
        Self {
            latency: cost.latency_ms / 1e3,
            batched: cost.batched_ms / 1e3,
            batch_size: Costs::CPU.lookup.batch_size,
        }
    }
}

/// A [`Circuit`](crate::Circuit) lowered to weighted sums, bootstraps and CMux gates, each within its
/// parameters' noise bound. Clones are cheap.
///
/// It runs under any server key of those parameters. For one that cannot make the controls of CMux gates,
/// the circuit is planned again without them, once.
#[derive(Clone)]
pub struct Program {
    inner: Arc<inner::Program>,
    params: Params,
    inputs: Arc<[Port]>,
    outputs: Arc<[Port]>,
    digest: Arc<Once<blake3::Hash>>,
    by_gates: Option<Arc<Fallback>>,
}

type Planner = dyn Fn(&Options) -> Result<inner::Program> + Send + Sync;

/// The same circuit with no controls.
struct Fallback {
    /// It only reads its circuit, so a panic leaves nothing half done.
    plan: AssertUnwindSafe<Box<Planner>>,
    program: Once<Program>,
}

impl Program {
    pub(crate) fn new(
        program: inner::Program,
        params: &Params,
        inputs: Arc<[Port]>,
        outputs: Arc<[Port]>,
    ) -> Self {
        Self {
            inner: Arc::new(program),
            params: params.clone(),
            inputs,
            outputs,
            digest: Arc::default(),
            by_gates: None,
        }
    }

    /// Notes how to plan the circuit without controls, if the program has any.
    pub(crate) fn with_fallback(
        mut self,
        plan: impl Fn(&Options) -> Result<inner::Program> + Send + Sync + 'static,
    ) -> Self {
        if self.inner.needs_controls() {
            self.by_gates = Some(Arc::new(Fallback {
                plan: AssertUnwindSafe(Box::new(plan)),
                program: Once::default(),
            }));
        }
        self
    }

    /// The program that a key without controls runs.
    pub(crate) fn by_gates(&self, options: &Options) -> Result<&Self> {
        let Some(fallback) = &self.by_gates else {
            return Ok(self);
        };
        fallback.program.get_or_make(|| {
            let program = (*fallback.plan)(options)?;
            let (inputs, outputs) = (self.inputs.clone(), self.outputs.clone());
            Ok(Self::new(program, &self.params, inputs, outputs))
        })
    }

    pub(crate) fn inner(&self) -> &inner::Program {
        &self.inner
    }

    pub(crate) fn shared(&self) -> &Arc<inner::Program> {
        &self.inner
    }

    /// A hash of all that it computes, and of its ports. Another release may find another.
    pub(crate) fn digest(&self) -> blake3::Hash {
        let hash = || {
            let mut hasher = LongHasher::default();
            self.inner.hash(&mut hasher);
            for ports in [self.inputs(), self.outputs()] {
                let text = serde_json::to_string(&StoredPort::list(ports));
                text.expect("ports are plain JSON").hash(&mut hasher);
            }
            Ok(hasher.digest())
        };
        *self.digest.get_or_make(hash).expect("hashing cannot fail")
    }

    /// The parameters that it was planned for.
    pub fn params(&self) -> &Params {
        &self.params
    }

    /// The values that it takes, in order.
    pub fn inputs(&self) -> &[Port] {
        &self.inputs
    }

    /// The values that it gives, in order.
    pub fn outputs(&self) -> &[Port] {
        &self.outputs
    }

    /// Counts its operations and bounds its failure.
    pub fn stats(&self) -> Stats {
        let mix = self.inner.mix();
        Stats {
            bootstraps: mix.bootstraps(),
            depth: self.inner.depth(),
            log2_failure: self.inner.log2_failure(&full_budget(&self.params)),
            circuit_bootstraps: mix.promotes,
            cmux: mix.cmux,
            packed_bits: mix.packed,
        }
    }

    /// The seconds that one encrypted run should take on the options' threads, at a speed from
    /// [`Speed::predicted`] or measured with a server key.
    pub fn estimate_seconds(&self, speed: Speed, options: &Options) -> f64 {
        let costs = Costs {
            lookup: BatchCost {
                alone: speed.latency / speed.batched,
                batched: 1.0,
                batch_size: speed.batch_size,
            },
            ..Costs::CPU
        };
        speed.batched * schedule::estimate(&self.inner, 1, options.thread_count(), costs)
    }

    /// Runs the very sums and tables that encryption would, on one clear value for each input.
    pub fn simulate(&self, inputs: &[Value]) -> Result<Vec<Value>> {
        Port::check_count(&self.inputs, inputs.len())?;
        let mut by_port = Vec::with_capacity(inputs.len());
        for (port, value) in self.inputs.iter().zip(inputs) {
            by_port.push(port.points(value, unit(&self.params))?.to_vec());
        }
        let points = Port::to_declared_order(&self.inputs, by_port);
        let read = |(port, points): (&Port, Vec<Torus>)| {
            let bits = match port.ty().encoding() {
                Encoding::Bits => points.iter().map(|&point| point != 0).collect(),
                encoding => encoding.decode(&points)?,
            };
            Some(Value::from_bits(&bits, port.ty()))
        };
        let values = self.inner.evaluate_points(&points).and_then(|points| {
            let by_port = Port::from_declared_order(&self.outputs, points);
            self.outputs.iter().zip(by_port).map(read).collect()
        });
        match values {
            Some(values) => Ok(values),
            None => bail!(
                Circuit,
                "the circuit computes something other than bits; save it again from its source"
            ),
        }
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (inputs, outputs) = (Port::list(self.inputs()), Port::list(self.outputs()));
        write!(
            f,
            "Program({inputs} -> {outputs}, {} bootstraps)",
            self.inner.mix().bootstraps()
        )
    }
}

/// The point that stands for a set bit. A clear bit is 0.
pub(crate) fn unit(params: &Params) -> Torus {
    torus(1, params.inner().table_bits)
}

/// The budget of a server key in its full form: with controls, if the set has a ring for them.
pub(crate) fn full_budget(params: &Params) -> Budget {
    Budget {
        controls: ControlSet::of(params.inner()).map(|set| controls(&set)),
        ..params.budget()
    }
}

fn controls(set: &ControlSet) -> Controls {
    let noise = set.noise();
    let fresh_variance = PUBLIC_KEY_HEADROOM * public_encryption(&set.base);
    let gadgets = GADGETS.map(|gadget| {
        let cmux = noise.cmux(gadget);
        ControlGadget {
            base_log: gadget.base_log,
            levels: gadget.levels as u32,
            promote_variance: HEADROOM * noise.before_rotation(gadget),
            cmux_gaussian: HEADROOM * cmux.rounding,
            cmux_product: HEADROOM * cmux.control,
            fresh_cmux_product: HEADROOM * noise.fresh_cmux(gadget, fresh_variance).control,
        }
    });
    Controls {
        row_len: set.polynomial_size,
        gadgets,
        pack_variance: HEADROOM * noise.lift,
        bridge_variance: HEADROOM * noise.bridge,
    }
}

/// Feeds what [`Hash`] writes to BLAKE3, which is far quicker on long runs of bytes than on single words.
#[derive(Default)]
struct LongHasher {
    hasher: blake3::Hasher,
    pending: Vec<u8>,
}

impl LongHasher {
    fn digest(&self) -> blake3::Hash {
        self.hasher.clone().update(&self.pending).finalize()
    }
}

impl Hasher for LongHasher {
    fn write(&mut self, bytes: &[u8]) {
        self.pending.extend_from_slice(bytes);
        if self.pending.len() >= 1 << 16 {
            self.hasher.update(&self.pending);
            self.pending.clear();
        }
    }

    fn finish(&self) -> u64 {
        first_word(self.digest())
    }
}

/// The first 64 bits of a hash.
pub(crate) fn first_word(hash: blake3::Hash) -> u64 {
    let (words, _) = hash.as_bytes().as_chunks();
    u64::from_le_bytes(words[0])
}
