//! The two kinds of wire, and the gates between them.

use whorl_math::random::{MaskRng, Seed};
use whorl_math::ring::{Ring, Scratch};
use whorl_math::simd::{Backend, Buffer, Kernel, Simd};
use whorl_math::torus::{Word, nearest_u32};

use super::Parameters;
use super::parameters::BODY_BYTES;
use crate::ggsw;
use crate::lwe::Lwe;

/// A control wire, in Fourier form. Only encryption makes one: no gate's output can be a control.
#[derive(Clone)]
pub struct Control(Buffer);

/// A data wire: a row of encrypted bits, one to a coefficient.
///
/// Wide layers wait on memory, so it rests in 32-bit words. That rounding is far below a gate's noise.
#[derive(Clone)]
pub struct Data {
    words: Vec<u32>,
    size: usize,
}

impl Data {
    /// The constant row of zeros.
    pub fn zero(parameters: &Parameters) -> Self {
        Self {
            words: vec![0; parameters.data_len()],
            size: parameters.polynomial_size,
        }
    }

    fn body_start(&self) -> usize {
        self.words.len() - self.size
    }

    /// Cst: becomes the public row that starts with these bits and goes on with zeros.
    pub fn set_constant(&mut self, bits: &[bool]) {
        assert!(bits.len() <= self.size, "more bits than coefficients");
        let body = self.body_start();
        self.words.fill(0);
        for (word, &bit) in self.words[body..].iter_mut().zip(bits) {
            *word = u32::from(bit) << 31;
        }
    }

    /// Becomes a public row of any points, which `write` is to put in the slice that it is given.
    pub fn set_public(&mut self, write: impl FnOnce(&mut [u32])) {
        let body = self.body_start();
        let (masks, body) = self.words.split_at_mut(body);
        masks.fill(0);
        write(body);
    }

    /// Becomes `X^rotation · other + offset`, for a rotation below twice the row's length.
    pub fn set_moved(&mut self, other: &Self, rotation: usize, offset: u32) {
        let distance = rotation % self.size;
        let sources = other.words.chunks_exact(self.size);
        for (target, source) in self.words.chunks_exact_mut(self.size).zip(sources) {
            let (wrapped, straight) = target.split_at_mut(distance);
            straight.copy_from_slice(&source[..straight.len()]);
            wrapped.copy_from_slice(&source[straight.len()..]);
            let negated = if rotation < self.size {
                wrapped
            } else {
                straight
            };
            for word in negated {
                *word = word.negated();
            }
        }
        let body = self.body_start();
        self.words[body] = self.words[body].plus(offset);
    }

    /// Adds another row, coefficient by coefficient.
    pub fn add(&mut self, other: &Self) {
        for (word, &term) in self.words.iter_mut().zip(&other.words) {
            *word = word.plus(term);
        }
    }

    /// Not, on the row's first bit. It adds 1/2, which on these bits is the paper's 1/2 − d.
    pub fn negate(&mut self) {
        let body = self.body_start();
        self.words[body] ^= 1 << 31;
    }

    pub fn copy_from(&mut self, other: &Self) {
        self.words.copy_from_slice(&other.words);
    }

    /// One bit of the row as a sample.
    pub fn extract(&self, index: usize) -> Lwe {
        let (masks, body) = self.words.split_at(self.body_start());
        Lwe::extract(masks, self.size, index, body[index])
    }
}

/// Plain loops, which the compiler vectorises with the backend's instructions.
enum Convert<'a> {
    ToFractions(&'a Data, &'a mut [f64]),
    ToWords(&'a [f64], &'a mut Data),
}

impl Kernel for Convert<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, _: S) {
        match self {
            Self::ToFractions(data, fractions) => {
                for (fraction, word) in fractions.iter_mut().zip(&data.words) {
                    *fraction = word.to_fraction();
                }
            }
            Self::ToWords(fractions, data) => {
                for (word, &fraction) in data.words.iter_mut().zip(fractions) {
                    *word = nearest_u32(fraction);
                }
            }
        }
    }
}

/// One thread's working memory.
pub struct Workspace {
    scratch: Scratch,
    operands: Buffer,
    bodies: Vec<u64>,
    words: Vec<u64>,
}

impl Default for Workspace {
    fn default() -> Self {
        Self {
            scratch: Scratch::default(),
            operands: Buffer::zeroed(0),
            bodies: Vec::new(),
            words: Vec::new(),
        }
    }
}

/// The gates that take a control. They need no key.
pub struct Gates {
    parameters: Parameters,
    ring: Ring,
}

impl Gates {
    pub fn new(parameters: &Parameters, backend: Backend) -> Self {
        let Parameters {
            glwe_rank,
            polynomial_size,
            gadget,
            ..
        } = *parameters;
        let ring = Ring::new(
            glwe_rank,
            polynomial_size,
            gadget.base_log,
            gadget.levels,
            backend,
        );
        Self {
            parameters: *parameters,
            ring,
        }
    }

    /// Room for [`Self::expand`] to write to.
    pub fn blank_control(&self) -> Control {
        Control(Buffer::zeroed(self.ring.ggsw_len()))
    }

    /// Makes a control of what [`Key::encrypt`](super::Key::encrypt) stored.
    pub fn expand(
        &self,
        stored: &[u8],
        seed: &Seed,
        stream: u64,
        control: &mut Control,
        work: &mut Workspace,
    ) {
        assert_eq!(stored.len(), self.parameters.control_bytes());
        let word = |&[lowest, a, b, c, d]: &[u8; BODY_BYTES]| {
            u64::from(u32::from_le_bytes([a, b, c, d])) << 32 | u64::from(lowest) << 24
        };
        work.bodies.clear();
        work.bodies.extend(stored.as_chunks().0.iter().map(word));
        work.words.resize(self.ring.ggsw_len(), 0);
        ggsw::expand(
            &work.bodies,
            self.ring.size(),
            MaskRng::new(seed, stream),
            &mut work.words,
        );
        self.ring
            .transform(&work.words, &mut control.0, &mut work.scratch);
    }

    /// CAnd: writes `data` if the control is set, and zeros if not.
    pub fn and(&self, control: &Control, data: &Data, output: &mut Data, work: &mut Workspace) {
        self.cmux(control, data, &Data::zero(&self.parameters), output, work);
    }

    /// CMux: writes `high` if the control is set, and `low` if not.
    pub fn cmux(
        &self,
        control: &Control,
        high: &Data,
        low: &Data,
        output: &mut Data,
        work: &mut Workspace,
    ) {
        let (sum, input) = self.load(low, [high].into_iter(), &mut work.operands);
        self.ring
            .select(&[(&control.0, input)], sum, &mut work.scratch);
        self.ring.backend().run(Convert::ToWords(sum, output));
    }

    /// The (ℓ+1)-way multiplexer of Lee et al. §4.1: writes the data whose control is set, or `default`.
    /// At most one may be. It adds no more noise than ℓ CMux gates, and takes one inverse transform.
    pub fn multiplex(
        &self,
        choices: &[(&Control, &Data)],
        default: &Data,
        output: &mut Data,
        work: &mut Workspace,
    ) {
        let (sum, inputs) = self.load(
            default,
            choices.iter().map(|&(_, data)| data),
            &mut work.operands,
        );
        let controls = choices.iter().map(|(control, _)| &control.0[..]);
        let terms: Vec<_> = controls.zip(inputs.chunks_exact(sum.len())).collect();
        self.ring.select(&terms, sum, &mut work.scratch);
        self.ring.backend().run(Convert::ToWords(sum, output));
    }

    /// `first`, and the `others` one after another, as the kernel takes them.
    fn load<'a, 'd>(
        &self,
        first: &'d Data,
        others: impl ExactSizeIterator<Item = &'d Data>,
        operands: &'a mut Buffer,
    ) -> (&'a mut [f64], &'a [f64]) {
        let (each, total) = (
            self.ring.glwe_len(),
            (1 + others.len()) * self.ring.glwe_len(),
        );
        if operands.len() < total {
            *operands = Buffer::zeroed(total);
        }
        for (data, fractions) in [first]
            .into_iter()
            .chain(others)
            .zip(operands.chunks_exact_mut(each))
        {
            self.ring
                .backend()
                .run(Convert::ToFractions(data, fractions));
        }
        let (first, others) = operands[..total].split_at_mut(each);
        (first, others)
    }
}
