//! The leveled gates one by one (Chillotti et al. §5.1).
//!
//! Only the client can make a [`Control`], and every gate gives [`Data`]. Each data wire knows its
//! depth, and a gate that would pass the noise bound is refused.
//!
//! ```
//! use whorl::search::SearchKey;
//! use whorl::search::gates::{Data, Gates};
//!
//! let (key, mut gates) = (SearchKey::generate()?, Gates::new());
//! let (a, b) = (gates.control(&key, true)?, gates.control(&key, false)?);
//! let just_b = gates.and(&b, &Data::constant(true))?;
//! let a_xor_b = gates.cmux(&a, &!&just_b, &just_b)?;
//! assert_eq!(key.decrypt_bits(&a_xor_b.to_answer(key.key_id())?)?, [true]);
//! # Ok::<(), whorl::Error>(())
//! ```

use std::fmt;

use whorl_math::simd::Backend;
use whorl_tfhe::leveled;

use super::evaluate::Outcome;
use super::preset::SET;
use super::{Answer, SearchKey};
use crate::error::{Result, bail};
use crate::identity::{KeyId, system_rng};
use crate::port::Port;
use crate::types::Type;

/// The most ways of one multiplexer.
const MAX_WAYS: usize = 4096;

/// A control wire: a fresh GGSW encryption of one bit.
#[derive(Clone)]
pub struct Control {
    key: KeyId,
    inner: leveled::Control,
}

/// An encrypted choice among ℓ + 1 ways: ℓ control wires, of which at most one is set.
#[derive(Clone, Debug)]
pub struct Selector(Vec<Control>);

/// A data wire: a GLWE encryption of one bit. `!` negates it, at no cost in noise.
#[derive(Clone)]
pub struct Data {
    /// A constant belongs to no key.
    key: Option<KeyId>,
    depth: usize,
    inner: leveled::Data,
}

impl Data {
    /// A public bit.
    pub fn constant(bit: bool) -> Self {
        let mut inner = leveled::Data::zero(&SET);
        inner.set_constant(&[bit]);
        Self {
            key: None,
            depth: 0,
            inner,
        }
    }

    /// Its noise is at most that of this many CMux gates in a row.
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// The answer with this bit in its one port, `bit`, for the search key of that identity.
    pub fn to_answer(&self, key: KeyId) -> Result<Answer> {
        self.key
            .unwrap_or(key)
            .check("the data wire", key, "the answer")?;
        let outcome = Outcome {
            samples: vec![self.inner.extract(0)],
            gates: self.depth as u64,
        };
        Ok(Answer::new(
            key,
            vec![Port::lone("bit", Type::unsigned(1), 0)],
            outcome,
        ))
    }
}

impl std::ops::Not for &Data {
    type Output = Data;

    fn not(self) -> Data {
        let mut negated = self.clone();
        negated.inner.negate();
        negated
    }
}

/// Evaluates gates on one thread.
pub struct Gates {
    inner: leveled::Gates,
    work: leveled::Workspace,
    max_depth: usize,
}

impl Gates {
    /// The gates of the `search` preset.
    pub fn new() -> Self {
        let inner = leveled::Gates::new(&SET, Backend::detect());
        Self {
            inner,
            work: leveled::Workspace::default(),
            max_depth: SET.max_depth(),
        }
    }

    /// Encrypts a bit as a control wire.
    pub fn control(&mut self, key: &SearchKey, bit: bool) -> Result<Control> {
        let mut rng = system_rng()?;
        let mut stored = vec![0; SET.control_bytes()];
        let seed = rng.seed();
        let mut inner = self.inner.blank_control();
        key.inner().encrypt(bit, &seed, 0, &mut rng, &mut stored);
        self.inner
            .expand(&stored, &seed, 0, &mut inner, &mut self.work);
        Ok(Control {
            key: key.key_id(),
            inner,
        })
    }

    /// Encrypts a choice below `ways`, which is from 2 to 4,096.
    pub fn selector(&mut self, key: &SearchKey, choice: usize, ways: usize) -> Result<Selector> {
        if !(2..=MAX_WAYS).contains(&ways) {
            bail!(Value, "a multiplexer has 2 to {MAX_WAYS} ways, not {ways}");
        } else if choice >= ways {
            bail!(
                Value,
                "the choice {choice} is outside the range 0 to {}",
                ways - 1
            );
        }
        Ok(Selector(
            (1..ways)
                .map(|way| self.control(key, way == choice))
                .collect::<Result<_>>()?,
        ))
    }

    /// The controlled AND.
    pub fn and(&mut self, control: &Control, data: &Data) -> Result<Data> {
        let mut output = self.output(control, 1, &[data])?;
        self.inner.and(
            &control.inner,
            &data.inner,
            &mut output.inner,
            &mut self.work,
        );
        Ok(output)
    }

    /// The CMux: `high` if the control is set, and `low` if not.
    pub fn cmux(&mut self, control: &Control, high: &Data, low: &Data) -> Result<Data> {
        let mut output = self.output(control, 1, &[low, high])?;
        self.inner.cmux(
            &control.inner,
            &high.inner,
            &low.inner,
            &mut output.inner,
            &mut self.work,
        );
        Ok(output)
    }

    /// `ways[choice]`, by the (ℓ+1)-way multiplexer of Lee et al. §4.1. It adds ℓ to the depth.
    pub fn multiplex(&mut self, selector: &Selector, ways: &[&Data]) -> Result<Data> {
        let controls = &selector.0;
        if ways.len() != controls.len() + 1 {
            bail!(
                Value,
                "the selector chooses among {} ways, not {}",
                controls.len() + 1,
                ways.len()
            );
        }
        let mut output = self.output(&controls[0], controls.len(), ways)?;
        let choices: Vec<_> = controls
            .iter()
            .zip(&ways[1..])
            .map(|(control, way)| (&control.inner, &way.inner))
            .collect();
        self.inner
            .multiplex(&choices, &ways[0].inner, &mut output.inner, &mut self.work);
        Ok(output)
    }

    /// Room for a gate's output, with its key and depth.
    fn output(&self, control: &Control, added_depth: usize, inputs: &[&Data]) -> Result<Data> {
        for key in inputs.iter().filter_map(|data| data.key) {
            key.check("the data wire", control.key, "the control wire")?;
        }
        let depth = added_depth + inputs.iter().map(|data| data.depth).max().unwrap_or(0);
        if depth > self.max_depth {
            super::evaluate::check_depth(depth)?;
        }
        Ok(Data {
            key: Some(control.key),
            depth,
            inner: leveled::Data::zero(&SET),
        })
    }
}

impl Default for Gates {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Gates {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Gates({})", SET.name)
    }
}

impl fmt::Debug for Control {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Control(key {})", self.key)
    }
}

impl fmt::Debug for Data {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Data(depth {})", self.depth)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ErrorKind;

    #[test]
    fn gates_take_each_others_outputs_and_refuse_what_would_go_wrong() {
        let key = SearchKey::generate().unwrap();
        let mut gates = Gates::new();
        let read = |data: &Data| {
            key.decrypt_bits(&data.to_answer(key.key_id()).unwrap())
                .unwrap()[0]
        };
        let one = gates.control(&key, true).unwrap();
        let yes = gates.and(&one, &Data::constant(true)).unwrap();
        let no = gates.cmux(&one, &!&yes, &yes).unwrap();
        assert!(read(&gates.cmux(&one, &yes, &yes).unwrap()) && !read(&Data::constant(false)));
        for choice in 0..3 {
            let selector = gates.selector(&key, choice, 3).unwrap();
            let chosen = gates
                .multiplex(&selector, &[&no, &yes, &Data::constant(false)])
                .unwrap();
            assert_eq!(
                (read(&gates.and(&one, &chosen).unwrap()), chosen.depth()),
                (choice == 1, 4)
            );
            assert_eq!(
                gates.multiplex(&selector, &[&no]).unwrap_err().kind(),
                ErrorKind::Value
            );
        }
        assert!(gates.selector(&key, 3, 3).is_err() && gates.selector(&key, 0, 1).is_err());

        let other = SearchKey::generate().unwrap();
        let foreign = gates.control(&other, true).unwrap();
        assert_eq!(
            gates.cmux(&foreign, &yes, &no).unwrap_err().kind(),
            ErrorKind::KeyMismatch
        );
        assert_eq!(
            yes.to_answer(other.key_id()).unwrap_err().kind(),
            ErrorKind::KeyMismatch
        );
        let deepest = gates
            .and(
                &one,
                &Data {
                    depth: SET.max_depth() - 1,
                    ..yes
                },
            )
            .unwrap();
        assert_eq!(
            gates.cmux(&one, &no, &deepest).unwrap_err().kind(),
            ErrorKind::Noise
        );
    }
}
