//! The graph of operations that wait for a result to be asked for, and its one run.
//!
//! Each value is a node: a ciphertext, or an operation on other nodes. Asking for results lists the operations
//! that they depend on, plans the list as one circuit and runs it. The nodes that were asked for then become
//! ciphertexts, which frees the graph behind them. Chains can be long, so nothing here recurses.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::{Encrypted, Plain};
use crate::ciphertext::{Ciphertext, Ciphertexts};
use crate::circuit::Circuit;
use crate::error::Result;
use crate::integer::{Argument, Evaluator, Form, Operation, Term, Trace};
use crate::key::ServerKey;
use crate::options::Options;
use crate::types::Type;

pub struct Node(Mutex<State>);

#[derive(Clone)]
enum State {
    Ready(Box<Ciphertext>),
    Pending(Call<Arc<Node>>),
}

#[derive(Clone, Debug)]
struct Call<A> {
    operation: Operation,
    arguments: Vec<Argument<A>>,
    /// Which of the operation's results is meant.
    result: usize,
    ty: Type,
}

impl Node {
    pub(super) fn ready(ciphertext: Ciphertext) -> Arc<Self> {
        Arc::new(Self(Mutex::new(State::Ready(ciphertext.into()))))
    }

    pub(super) fn pending(
        operation: Operation,
        arguments: impl IntoIterator<Item = Argument<Arc<Self>>>,
        result: usize,
        ty: Type,
    ) -> Arc<Self> {
        Arc::new(Self(Mutex::new(State::Pending(Call {
            operation,
            arguments: arguments.into_iter().collect(),
            result,
            ty,
        }))))
    }

    pub(super) fn ciphertext(&self) -> Option<Ciphertext> {
        match &*self.state() {
            State::Ready(ciphertext) => Some(Ciphertext::clone(ciphertext)),
            State::Pending(_) => None,
        }
    }

    /// Held only to copy or replace the state, and never during a run.
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take_arguments(&self) -> Vec<Argument<Arc<Self>>> {
        match &mut *self.state() {
            State::Ready(_) => Vec::new(),
            State::Pending(call) => std::mem::take(&mut call.arguments),
        }
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        let mut orphans = self.take_arguments();
        while let Some(argument) = orphans.pop() {
            if let Argument::Encrypted(node) = argument
                && let Some(node) = Arc::into_inner(node)
            {
                orphans.extend(node.take_arguments());
            }
        }
    }
}

/// What some results depend on. A step's arguments are the places of earlier steps.
#[derive(Default)]
pub(super) struct Listing {
    steps: Vec<Step>,
    outputs: Vec<usize>,
}

enum Step {
    Input(Box<Ciphertext>),
    Call(Call<usize>),
}

impl Listing {
    pub fn of(results: &[Arc<Node>]) -> Self {
        let mut listing = Self::default();
        // Each node is kept beside its place, so that its address cannot be used again meanwhile.
        let mut places: HashMap<*const Node, (usize, Arc<Node>)> = HashMap::new();
        // A node comes up twice: first to queue its arguments, then with the call that it had at that time.
        let mut stack: Vec<(Arc<Node>, Option<Call<_>>)> = Vec::new();
        stack.extend(results.iter().rev().map(|node| (node.clone(), None)));
        while let Some((node, call)) = stack.pop() {
            if places.contains_key(&Arc::as_ptr(&node)) {
                continue;
            }
            let state = node.state().clone();
            let step = match (call, state) {
                (Some(call), _) => Step::Call(call.map(|node| places[&Arc::as_ptr(node)].0)),
                (None, State::Ready(ciphertext)) => Step::Input(ciphertext),
                (None, State::Pending(call)) => {
                    stack.push((node, Some(call.clone())));
                    let arguments = call.arguments.iter().rev().filter_map(Argument::encrypted);
                    stack.extend(arguments.map(|node| (node.clone(), None)));
                    continue;
                }
            };
            places.insert(Arc::as_ptr(&node), (listing.steps.len(), node));
            listing.steps.push(step);
        }
        let place = |node| places[&Arc::as_ptr(node)].0;
        listing.outputs = results.iter().map(place).collect();
        listing
    }

    pub fn inputs(&self) -> Vec<&Ciphertext> {
        let mut inputs = Vec::new();
        for step in &self.steps {
            if let Step::Input(ciphertext) = step {
                inputs.push(&**ciphertext);
            }
        }
        inputs
    }

    pub fn circuit(&self, options: &Options) -> Result<Circuit> {
        let mut trace = Trace::new();
        let mut terms: Vec<Term> = Vec::with_capacity(self.steps.len());
        let mut inputs = 0;
        for step in &self.steps {
            let term = match step {
                Step::Input(input) => {
                    inputs += 1;
                    trace.input_within(&input_name(inputs), input.ty(), input.bounds())?
                }
                Step::Call(call) => call.map(|&place| terms[place].clone()).record(&mut trace)?,
            };
            terms.push(term);
        }
        for (number, &place) in self.outputs.iter().enumerate() {
            let term = Argument::Encrypted(terms[place].clone());
            trace.output(&number.to_string(), &term)?;
        }
        trace.finish(Form::TwosComplement, options)
    }

    /// Equal for listings that one program can run.
    fn fingerprint(&self, options: &Options) -> blake3::Hash {
        let mut hasher = blake3::Hasher::new();
        for step in &self.steps {
            let line = match step {
                Step::Input(input) => format!("{:?} {:?}\n", input.ty(), input.bounds()),
                Step::Call(call) => format!("{call:?}\n"),
            };
            hasher.update(line.as_bytes());
        }
        hasher.update(format!("{:?} {options:?}", self.outputs).as_bytes());
        hasher.finalize()
    }
}

fn input_name(number: usize) -> String {
    format!("operand {number}")
}

impl<A> Call<A> {
    fn map<B>(&self, convert: impl Fn(&A) -> B) -> Call<B> {
        let arguments = self.arguments.iter().map(|argument| argument.map(&convert));
        Call {
            operation: self.operation.clone(),
            arguments: arguments.collect(),
            result: self.result,
            ty: self.ty,
        }
    }
}

impl Call<Term> {
    fn record(&self, trace: &mut Trace) -> Result<Term> {
        let mut results = trace.apply(&self.operation, &self.arguments)?;
        let term = results.swap_remove(self.result);
        if term.ty() == self.ty && !term.is_exact() {
            return Ok(term);
        }
        // Comparisons, sums and table entries come without a declared type.
        let mut cast = trace.apply(&Operation::Cast(self.ty), &[Argument::Encrypted(term)])?;
        Ok(cast.swap_remove(0))
    }
}

impl ServerKey {
    /// Computes several [`Encrypted`] values as one circuit, so that they share their common operations.
    /// Values that are computed already cost nothing, and after an error all are as they were.
    pub fn compute(&self, results: impl Results, options: &Options) -> Result<()> {
        Evaluator::new(self).compute(results, options)
    }
}

impl Evaluator {
    /// Like [`ServerKey::compute`], but the same operations on other values are not planned again.
    pub fn compute(&self, results: impl Results, options: &Options) -> Result<()> {
        let mut wanted = Vec::new();
        results.gather(&mut wanted);
        wanted.retain(|node| node.ciphertext().is_none());
        if wanted.is_empty() {
            return Ok(());
        }
        let listing = Listing::of(&wanted);
        let server = self.server();
        let mut inputs = Vec::new();
        for (input, number) in listing.inputs().into_iter().zip(1..) {
            let name = input_name(number);
            input
                .identity()
                .check(&name, server.identity(), "the server key")?;
            inputs.push(Ciphertexts::named([(name.as_str(), input)])?);
        }
        let program = self.kept_or(listing.fingerprint(options), || {
            listing.circuit(options)?.compile_for(server, options)
        })?;
        let outputs = server.run(&program, &inputs, options)?;
        for (node, output) in wanted.iter().zip(outputs.values()) {
            // The graph behind the node is dropped after the lock is released.
            let _finished =
                std::mem::replace(&mut *node.state(), State::Ready(output.clone().into()));
        }
        Ok(())
    }
}

/// An [`Encrypted`] value, or any nesting of references, tuples, arrays, slices and vectors of them.
pub trait Results {
    #[doc(hidden)]
    fn gather(&self, nodes: &mut Vec<Arc<Node>>);
}

impl<T: Plain> Results for Encrypted<T> {
    fn gather(&self, nodes: &mut Vec<Arc<Node>>) {
        nodes.push(self.node.clone());
    }
}

impl<R: Results + ?Sized> Results for &R {
    fn gather(&self, nodes: &mut Vec<Arc<Node>>) {
        (**self).gather(nodes);
    }
}

impl<R: Results> Results for [R] {
    fn gather(&self, nodes: &mut Vec<Arc<Node>>) {
        for results in self {
            results.gather(nodes);
        }
    }
}

impl<R: Results, const N: usize> Results for [R; N] {
    fn gather(&self, nodes: &mut Vec<Arc<Node>>) {
        self.as_slice().gather(nodes);
    }
}

impl<R: Results> Results for Vec<R> {
    fn gather(&self, nodes: &mut Vec<Arc<Node>>) {
        self.as_slice().gather(nodes);
    }
}

macro_rules! tuples {
    ($(($($member:ident $index:tt),+))+) => {$(
        impl<$($member: Results),+> Results for ($($member,)+) {
            fn gather(&self, nodes: &mut Vec<Arc<Node>>) {
                $(self.$index.gather(nodes);)+
            }
        }
    )+};
}

tuples! {
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
}
