//! The client's side of a fitted model: from rows of features to ciphertexts, and from results to predictions.
//!
//! Python's `whorl.ml` compiles a model into two files. The server's is an ordinary [`Circuit`], which holds the
//! weights or the trees. The client's is a [`ClientPart`], which holds neither.

mod csv;
mod feature;
mod readout;
mod sizes;

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use whorl_compile::model::{self, Model, Reveal};
use whorl_program::message::{listed, quoted};

use self::feature::Feature;
use self::readout::Readout;
pub use self::readout::{Label, Prediction};
use crate::circuit::Circuit;
use crate::error::{Error, ErrorKind, Result, bail};
use crate::file::{Header, Kind, Reader, Stored, Writer, stored};
use crate::identity::KeyId;
use crate::key::{EncryptionKey, SecretKey};
use crate::notice::Notice;
use crate::options::Options;
use crate::parameter_set::Params;
use crate::port::{Port, StoredPort};
use crate::program::{Program, full_budget};
use crate::table::{Destination, Table};
use crate::value::Value;

/// The hexadecimal digits of a model's hash that start its ports' names, so that its parts fit only one another.
const TAG_DIGITS: usize = 8;
/// Rows that each thread simulates between two reports of progress.
const ROWS_FOR_EACH_THREAD: usize = 16;

/// A model's quantiser and its labels. Clones are cheap.
#[derive(Clone)]
pub struct ClientPart {
    description: Arc<Description>,
    inputs: Arc<[Port]>,
    outputs: Arc<[Port]>,
}

#[derive(Serialize, Deserialize)]
struct Description {
    features: Vec<Feature>,
    /// Whether the model was fitted on named columns. If not, columns go by their order.
    is_named: bool,
    readout: Readout,
}

/// What Python makes of a fitted model.
#[derive(Deserialize)]
struct Quantised {
    model: Model,
    reveal: Reveal,
    client: Description,
}

/// Both parts of a model that has been quantised. `json` holds it in integers, with its client's description.
#[doc(hidden)]
pub fn lower_model(json: &str) -> Result<(ClientPart, Circuit)> {
    let Quantised {
        model,
        reveal,
        client,
    } = serde_json::from_str(json).map_err(|cause| Error::new(ErrorKind::Circuit, cause))?;
    let prefix = format!(
        "m{}.",
        &blake3::hash(json.as_bytes()).to_hex()[..TAG_DIGITS]
    );
    let lowered = model.lower(reveal, &full_budget(&Params::default()), &prefix);
    let circuit = Circuit::new(lowered.map_err(|cause| match cause {
        model::Error::Malformed(_) => Error::new(ErrorKind::Circuit, cause),
        model::Error::TooNoisy => Error::new(ErrorKind::Noise, cause),
        _ => Error::new(ErrorKind::Limit, cause),
    })?);
    let part = ClientPart::new(client, circuit.inputs().into(), circuit.outputs().into());
    let part = part.map_err(|cause| Error::new(ErrorKind::Circuit, cause))?;
    Ok((part, circuit))
}

impl ClientPart {
    fn new(
        description: Description,
        inputs: Vec<Port>,
        outputs: Vec<Port>,
    ) -> Result<Self, &'static str> {
        let features = &description.features;
        let fits = |(feature, port): (&Feature, &Port)| feature.fits(port.ty().plain().width());
        if inputs.is_empty()
            || inputs.len() != features.len()
            || !features.iter().zip(&inputs).all(fits)
        {
            return Err("a model's features do not fit its inputs");
        }
        if !description.readout.fits(outputs.len()) {
            return Err("a model's labels and scales do not fit its outputs");
        }
        Ok(Self {
            description: Arc::new(description),
            inputs: inputs.into(),
            outputs: outputs.into(),
        })
    }

    /// The features' names, in the order of a row. They are `x0`, `x1`, ... for a model that was fitted without any.
    pub fn features(&self) -> Vec<&str> {
        let features = self.description.features.iter();
        features.map(|feature| feature.name.as_str()).collect()
    }

    /// Whether the model was fitted on named columns.
    pub fn has_feature_names(&self) -> bool {
        self.description.is_named
    }

    /// The classes, in the order of their probabilities. A regression has none.
    pub fn labels(&self) -> &[Label] {
        &self.description.readout.labels
    }

    /// Whether its predictions have probabilities.
    pub fn has_probabilities(&self) -> bool {
        self.description.readout.has_probabilities()
    }

    /// The ports that the server's part takes: one for each feature.
    pub fn inputs(&self) -> &[Port] {
        &self.inputs
    }

    /// The ports that the server's part gives.
    pub fn outputs(&self) -> &[Port] {
        &self.outputs
    }

    /// The integers that stand for these rows, in which a missing value is NaN.
    ///
    /// Values outside the calibrated range are clipped, and counted in a warning.
    pub fn quantise(&self, rows: &[Vec<f64>], options: &Options) -> Result<Vec<Vec<Value>>> {
        let features = &self.description.features;
        let mut clipped = vec![0u64; features.len()];
        let mut quantised = Vec::with_capacity(rows.len());
        for (index, row) in rows.iter().enumerate() {
            if row.len() != features.len() {
                let (given, needed, names) = (row.len(), features.len(), listed(self.features()));
                bail!(
                    Value,
                    "the row at index {index} has {given} features, and the model takes {needed} ({names})"
                );
            }
            let mut codes = Vec::with_capacity(row.len());
            for (place, (feature, &value)) in features.iter().zip(row).enumerate() {
                let code = feature.code(value).map_err(|error| {
                    let name = quoted(&feature.name);
                    error.at(format_args!("the row at index {index}, feature {name}"))
                })?;
                clipped[place] += u64::from(feature.is_outside(value));
                codes.push(code.into());
            }
            quantised.push(codes);
        }
        self.warn_of_clipping(&clipped, rows.len(), options);
        Ok(quantised)
    }

    fn warn_of_clipping(&self, counts: &[u64], rows: usize, options: &Options) {
        let (count, all) = (counts.iter().sum::<u64>(), rows * counts.len());
        if count == 0 {
            return;
        }
        let each = self.features().into_iter().zip(counts);
        let each = each.filter(|&(_, &count)| count > 0);
        let each = listed(each.map(|(name, count)| format!("{count} of {}", quoted(name))));
        options.notify(Notice::warning(format!(
            "{count} of the {all} values lay outside the calibrated range, and were clipped to it: {each}"
        )));
    }

    /// A table for the server's part to run on.
    pub fn encrypt(
        &self,
        key: &EncryptionKey,
        rows: &[Vec<f64>],
        to: &Destination,
        options: &Options,
    ) -> Result<Table> {
        let rows = self.quantise(rows, options)?.into_iter().map(Ok);
        Table::encrypt(key, &self.inputs, rows, to, options)
    }

    /// The prediction for each row of a run's result.
    pub fn decrypt(&self, secret: &SecretKey, result: &Table) -> Result<Vec<Prediction>> {
        self.check_outputs("the table", result.columns())?;
        let rows = result.decrypt(secret)?;
        rows.map(|row| self.description.readout.read(&row?))
            .collect()
    }

    /// What encryption would give for these rows, by the server's program in the clear.
    pub fn simulate(
        &self,
        program: &Program,
        rows: &[Vec<f64>],
        options: &Options,
    ) -> Result<Vec<Prediction>> {
        self.check_outputs("the server's part", program.outputs())?;
        let rows = self.quantise(rows, options)?;
        let predict = |row: &Vec<Value>| self.description.readout.read(&program.simulate(row)?);
        let threads = options.thread_count();
        let mut predictions = Vec::with_capacity(rows.len());
        for group in rows.chunks(ROWS_FOR_EACH_THREAD * threads) {
            options.report("rows", predictions.len() as u64, rows.len() as u64)?;
            for prediction in whorl_math::parallel::map(threads, group, predict) {
                predictions.push(prediction?);
            }
        }
        Ok(predictions)
    }

    /// Refuses outputs that are not this model's. `what` names their source.
    #[doc(hidden)]
    pub fn check_outputs(&self, what: &str, ports: &[Port]) -> Result<()> {
        let is_same = |(a, b): (&Port, &Port)| a.name() == b.name() && a.ty() == b.ty();
        if ports.len() != self.outputs.len() || !ports.iter().zip(&*self.outputs).all(is_same) {
            bail!(
                Value,
                "{what} has {}, and this model gives {}; use both parts of one compiled model, and a run's result",
                Port::list(ports),
                Port::list(self.outputs())
            );
        }
        Ok(())
    }
}

impl Stored for ClientPart {
    const KIND: Kind = Kind::public("model's client part", 1);

    fn header(&self) -> Header {
        Header::new(Self::KIND, KeyId::NONE, &())
            .with("inputs", &StoredPort::list(&self.inputs))
            .with("outputs", &StoredPort::list(&self.outputs))
    }

    fn write_body(&self, body: &mut Writer<'_>) -> Result<()> {
        body.blob(&serde_json::to_vec(&*self.description).expect("a description is plain data"))
    }

    fn read_body(body: &mut Reader<'_>) -> Result<Self> {
        let description = serde_json::from_slice(&body.blob()?);
        let description = description.map_err(|cause| body.damaged(cause))?;
        let inputs = StoredPort::read(body, "inputs")?;
        let outputs = StoredPort::read(body, "outputs")?;
        Self::new(description, inputs, outputs).map_err(|cause| body.damaged(cause))
    }
}

stored!(ClientPart);

impl fmt::Debug for ClientPart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ClientPart({})", listed(self.features()))
    }
}
