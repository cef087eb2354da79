//! Each input's value on each cycle.

use super::Stimulus;
use crate::binding::{bind_some_values, place_offers};
use crate::ciphertext::{Ciphertext, Ciphertexts};
use crate::error::{Error, ErrorKind, Result, bail};
use crate::port::Port;
use crate::value::Value;

pub(super) struct ClearRows {
    pub columns: Vec<Port>,
    pub rows: Box<dyn ExactSizeIterator<Item = Result<Vec<Value>>> + Send>,
}

type EncryptedRows = Box<dyn Iterator<Item = Result<Ciphertexts>> + Send>;

/// An input's value on one cycle.
#[expect(
    clippy::large_enum_variant,
    reason = "one cycle's inputs are held at a time"
)]
pub(super) enum Input {
    Public(Value),
    Secret(Secret),
}

pub(super) enum Secret {
    /// It is simulated, or is encrypted when it is needed.
    Clear(Port, Value),
    Encrypted(Ciphertext),
}

/// Where an input's value stands in a cycle's clear values, or in its encrypted ones.
#[derive(Clone, Copy)]
enum Source {
    Public(usize),
    Clear(usize),
    Encrypted(usize),
    /// A clock, whose value is ignored.
    Idle,
    /// A secret input of a run that is only estimated.
    Unknown,
}

pub(super) struct Feed {
    ports: Vec<Port>,
    sources: Vec<Source>,
    /// For each port, whether it has one value for all cycles.
    pub is_held: Vec<bool>,
    /// The clear values that are held. A cycle's rows follow them.
    held: Vec<Value>,
    rows: Vec<ClearRows>,
    /// The same for the encrypted values, which supply `encrypted_ports`.
    held_encrypted: Vec<Ciphertexts>,
    tables: Vec<EncryptedRows>,
    encrypted_ports: Vec<Port>,
    /// The next cycle's encrypted values, if they have been read.
    pub upcoming: Vec<Ciphertexts>,
    /// The number of rows, if any input has them.
    pub length: Option<u64>,
}

impl Feed {
    /// Takes the stimulus's sources, and checks that each input has exactly one, unless it `fills_gaps`.
    pub fn new(stimulus: &mut Stimulus, fills_gaps: bool) -> Result<Self> {
        let ports = stimulus.circuit.inputs().to_vec();
        let held = stimulus.held.iter().map(|(name, _)| name.as_str());
        let columns = stimulus.rows.iter().flat_map(|rows| &rows.columns);
        let names: Vec<_> = held.chain(columns.map(Port::name)).map(Some).collect();
        let clear = bind_some_values(&ports, &names)?;
        let mut public: Vec<_> = stimulus.public.iter().map(|name| Some(&**name)).collect();
        public.sort_unstable();
        public.dedup();
        let public = bind_some_values(&ports, &public)?;

        let has_ciphertexts = !stimulus.held_encrypted.is_empty() || !stimulus.tables.is_empty();
        let mut feed = Self {
            length: common_length(stimulus)?,
            sources: Vec::new(),
            is_held: Vec::new(),
            held: stimulus.held.drain(..).map(|(_, value)| value).collect(),
            rows: std::mem::take(&mut stimulus.rows),
            held_encrypted: std::mem::take(&mut stimulus.held_encrypted),
            tables: Vec::new(),
            encrypted_ports: Vec::new(),
            upcoming: Vec::new(),
            ports: ports.clone(),
        };
        for table in stimulus.tables.drain(..) {
            feed.tables.push(Box::new(table.iter()));
        }
        for (index, port) in ports.iter().enumerate() {
            let name = port.name();
            feed.sources.push(match (clear[index], public[index]) {
                (Some(at), Some(_)) => Source::Public(at),
                (Some(at), None) => Source::Clear(at),
                (None, Some(_)) if port.needs_value() => {
                    bail!(Value, "{name} is public, so it needs a value in the clear")
                }
                (None, _) if has_ciphertexts => {
                    feed.encrypted_ports.push(port.clone());
                    Source::Encrypted(feed.encrypted_ports.len() - 1)
                }
                (None, _) if !port.needs_value() => Source::Idle,
                (None, _) if fills_gaps => Source::Unknown,
                (None, _) => bail!(Value, "no value was given for {port}"),
            });
            let held_value = clear[index].and_then(|at| feed.held.get(at));
            if let Some(value) = held_value {
                port.check(value)?;
            }
            let is_unknown = matches!(feed.sources[index], Source::Unknown);
            feed.is_held
                .push(held_value.is_some() || is_unknown && feed.length.is_none());
        }
        if has_ciphertexts {
            feed.place_ciphertexts()?;
        }
        Ok(feed)
    }

    /// Reads the first cycle's ciphertexts, whose names tell which ports they supply.
    fn place_ciphertexts(&mut self) -> Result<()> {
        self.upcoming = self.next_ciphertexts()?;
        for (port, source) in self.ports.iter().zip(&self.sources) {
            let has_port = |values: &Ciphertexts| values.get(port.name()).is_some();
            if !matches!(source, Source::Encrypted(_)) && self.upcoming.iter().any(has_port) {
                let name = port.name();
                bail!(Value, "{name} is given twice: in the clear and encrypted");
            }
        }
        let offers: Vec<_> = self.upcoming.iter().map(Ciphertexts::offer).collect();
        let places = place_offers(&self.encrypted_ports, &offers)?;
        for (source, is_held) in self.sources.iter().zip(&mut self.is_held) {
            if let Source::Encrypted(at) = *source {
                *is_held = places[at].is_none_or(|(offer, _)| offer < self.held_encrypted.len());
            }
        }
        Ciphertexts::bind(&self.encrypted_ports, &self.upcoming).map(drop)
    }

    /// The first input that is given in the clear but is not public.
    pub fn clear_secret(&self) -> Option<&Port> {
        let is_clear = |source: &Source| matches!(source, Source::Clear(_));
        Some(&self.ports[self.sources.iter().position(is_clear)?])
    }

    fn next_ciphertexts(&mut self) -> Result<Vec<Ciphertexts>> {
        if !self.upcoming.is_empty() {
            return Ok(std::mem::take(&mut self.upcoming));
        }
        let mut sets = self.held_encrypted.clone();
        for rows in &mut self.tables {
            sets.push(rows.next().ok_or_else(ended_early)??);
        }
        Ok(sets)
    }

    /// The next cycle's value for each port.
    pub fn next_cycle(&mut self) -> Result<Vec<Input>> {
        let mut clear = self.held.clone();
        for ClearRows { columns, rows } in &mut self.rows {
            let row = rows.next().ok_or_else(ended_early)??;
            if row.len() != columns.len() {
                let columns = Port::list(&*columns);
                bail!(Value, "the row has {} values, for {columns}", row.len());
            }
            clear.extend(row);
        }
        let sets = self.next_ciphertexts()?;
        let mut encrypted = Ciphertexts::bind(&self.encrypted_ports, &sets)?;
        let mut inputs = Vec::with_capacity(self.ports.len());
        for (port, source) in self.ports.iter().zip(&self.sources) {
            let secret = |value| Input::Secret(Secret::Clear(port.clone(), value));
            inputs.push(match *source {
                Source::Public(at) => Input::Public(clear[at].clone()),
                Source::Clear(at) => {
                    port.check(&clear[at])?;
                    secret(clear[at].clone())
                }
                Source::Encrypted(at) => match encrypted[at].take() {
                    Some(value) => Input::Secret(Secret::Encrypted(value)),
                    None => Input::Public(0.into()),
                },
                Source::Idle => Input::Public(0.into()),
                Source::Unknown => secret(0.into()),
            });
        }
        Ok(inputs)
    }
}

fn ended_early() -> Error {
    Error::new(ErrorKind::Value, "the rows end before their stated number")
}

/// The number of rows that every source with rows has.
fn common_length(stimulus: &Stimulus) -> Result<Option<u64>> {
    let mut lengths = Vec::new();
    for ClearRows { columns, rows } in &stimulus.rows {
        lengths.push((rows.len() as u64, Port::list(columns)));
    }
    for table in &stimulus.tables {
        lengths.push((table.rows(), Port::list(table.columns())));
    }
    let Some((length, columns)) = lengths.first() else {
        return Ok(None);
    };
    if let Some((other, others)) = lengths.iter().find(|(other, _)| other != length) {
        bail!(
            Value,
            "each cycle needs a row of every input, but there are {length} rows of ({columns}) and {other} of ({others})"
        );
    }
    if *length == 0 {
        bail!(Value, "the stimulus has no rows; give one for each cycle");
    }
    Ok(Some(*length))
}
