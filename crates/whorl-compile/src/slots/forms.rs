//! Building a program from linear forms, so that sums cost no step until a product or an output needs them.

use rustc_hash::FxHashMap;
use whorl_program::arithmetic::{Arithmetic, Step};

/// A longer form becomes a step of its own, or a chain of XORs would carry all its terms along.
const MAX_TERMS: usize = 8;

/// A constant plus multiples of steps, which are sorted. No weight is zero.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Form {
    constant: i64,
    terms: Vec<(usize, i64)>,
}

impl Form {
    fn of(step: usize) -> Self {
        Self {
            constant: 0,
            terms: vec![(step, 1)],
        }
    }
}

pub struct Builder {
    modulus: u64,
    steps: Vec<Step>,
    depths: Vec<usize>,
    known: FxHashMap<Step, usize>,
}

/// The residue nearest to zero.
pub fn centred(x: i128, modulus: u64) -> i64 {
    let residue = x.rem_euclid(modulus.into()) as i64;
    residue - i64::from(residue as u64 > modulus / 2) * modulus as i64
}

impl Builder {
    pub fn new(modulus: u64) -> Self {
        Self {
            modulus,
            steps: Vec::new(),
            depths: Vec::new(),
            known: FxHashMap::default(),
        }
    }

    pub fn modulus(&self) -> u64 {
        self.modulus
    }

    pub fn input(&mut self, index: usize) -> Form {
        Form::of(self.intern(Step::Input(index)))
    }

    pub fn present(&mut self) -> Form {
        Form::of(self.intern(Step::Present))
    }

    pub fn depth(&self, form: &Form) -> usize {
        let depths = form.terms.iter().map(|&(step, _)| self.depths[step]);
        depths.max().unwrap_or(0)
    }

    /// `constant` + Σ weight·form.
    pub fn sum(&self, constant: i64, parts: &[(i64, &Form)]) -> Form {
        let mut constant = i128::from(constant);
        let mut terms = Vec::new();
        for &(weight, form) in parts {
            let weight = i128::from(weight);
            constant += weight * i128::from(form.constant);
            let scaled = |&(step, own): &(usize, i64)| (step, weight * i128::from(own));
            terms.extend(form.terms.iter().map(scaled));
        }
        terms.sort_unstable();
        let mut merged = Vec::new();
        for same in terms.chunk_by(|a, b| a.0 == b.0) {
            let weight = centred(same.iter().map(|term| term.1).sum(), self.modulus);
            if weight != 0 {
                merged.push((same[0].0, weight));
            }
        }
        Form {
            constant: centred(constant, self.modulus),
            terms: merged,
        }
    }

    /// (c + f)·(d + g) is c·g + d·f + c·d + f·g, so AND, OR and XOR of the same two bits share one product.
    pub fn product(&mut self, x: &Form, y: &Form) -> Form {
        let constant = centred(
            -i128::from(x.constant) * i128::from(y.constant),
            self.modulus,
        );
        let linear = self.sum(constant, &[(y.constant, x), (x.constant, y)]);
        if x.terms.is_empty() || y.terms.is_empty() {
            return linear;
        }
        let (x_scale, x_step) = self.direction(x);
        let (y_scale, y_step) = self.direction(y);
        let product = self.intern(Step::Product(x_step.min(y_step), x_step.max(y_step)));
        self.sum(0, &[(1, &linear), (x_scale * y_scale, &Form::of(product))])
    }

    /// The same value in few terms.
    pub fn shortened(&mut self, form: Form) -> Form {
        if form.terms.len() <= MAX_TERMS {
            return form;
        }
        let (scale, step) = self.direction(&form);
        self.sum(form.constant, &[(scale, &Form::of(step))])
    }

    /// The step that has exactly this value.
    pub fn step(&mut self, form: &Form) -> usize {
        match (form.constant, &form.terms[..]) {
            (0, &[(step, 1)]) => step,
            _ => self.intern(Step::Sum {
                terms: form.terms.clone(),
                constant: form.constant,
            }),
        }
    }

    pub fn finish(self, outputs: &[usize]) -> Arithmetic {
        Arithmetic::new(self.modulus, &self.steps, outputs)
    }

    /// A form's terms as a multiple of one step, which all their multiples share.
    fn direction(&mut self, form: &Form) -> (i64, usize) {
        let mut divisor = 0;
        for &(_, weight) in &form.terms {
            let mut other = weight.abs();
            while other != 0 {
                (divisor, other) = (other, divisor % other);
            }
        }
        let scale = divisor * form.terms[0].1.signum();
        let divided = |&(step, weight): &(usize, i64)| (step, weight / scale);
        let primitive = Form {
            constant: 0,
            terms: form.terms.iter().map(divided).collect(),
        };
        (scale, self.step(&primitive))
    }

    fn intern(&mut self, step: Step) -> usize {
        *self.known.entry(step).or_insert_with_key(|step| {
            self.depths.push(step.depth(&self.depths));
            self.steps.push(step.clone());
            self.steps.len() - 1
        })
    }
}
