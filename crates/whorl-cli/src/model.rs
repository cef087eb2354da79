//! `whorl model`.

use std::path::{Path, PathBuf};
use std::time::Instant;

use serde_json::json;
use whorl::frontend::{csv_line, text_cell};
use whorl::ml::{ClientPart, Label, Prediction};
use whorl::table::{Destination, Table};
use whorl::{Circuit, EncryptionKey, Params, SecretKey};

use crate::call::ServerArgs;
use crate::failure::Outcome;
use crate::table::{CsvFormatArgs, written};
use crate::ui::{Ui, duration};

/// Predict with a model that Python's whorl.ml has compiled
///
/// The server's part is a circuit, for `run`, `serve` and `inspect`.
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Make keys, encrypt a CSV file's rows, run the model and decrypt, all in one process
    Eval {
        #[command(flatten)]
        rows: RowArgs,
        /// The model's server part
        #[arg(long, value_name = "CIRCUIT")]
        server: PathBuf,
        /// Run the same program on plain values, without encryption
        #[arg(long)]
        clear: bool,
    },
    /// Encrypt a CSV file's rows, for `whorl run`
    Encrypt {
        #[command(flatten)]
        rows: RowArgs,
        /// A secret key or a public key
        #[arg(long, short, value_name = "KEY")]
        key: PathBuf,
        /// The table to write
        #[arg(long, short, value_name = "IN.ct")]
        out: PathBuf,
    },
    /// Print the predictions in a run's result, as CSV
    Decrypt {
        /// The model's client part
        #[arg(value_name = "CLIENT.model")]
        client: PathBuf,
        /// A file from `run`
        #[arg(value_name = "OUT.ct")]
        file: PathBuf,
        /// The secret key
        #[arg(long, short, value_name = "KEY")]
        key: PathBuf,
    },
    /// Encrypt a CSV file's rows, have a server run the model, and decrypt
    Call {
        #[command(flatten)]
        server: ServerArgs,
        #[command(flatten)]
        rows: RowArgs,
    },
}

#[derive(clap::Args)]
struct RowArgs {
    /// The model's client part
    #[arg(value_name = "CLIENT.model")]
    client: PathBuf,
    /// A header of the features' names, then the rows (- for standard input)
    #[arg(value_name = "FILE.csv")]
    csv: PathBuf,
    #[command(flatten)]
    format: CsvFormatArgs,
}

impl RowArgs {
    fn read(&self, ui: &Ui) -> Outcome<(ClientPart, Vec<Vec<f64>>)> {
        let client = ClientPart::load(&self.client)?;
        let rows = client.read_csv(&self.csv, &self.format.format(), &ui.options());
        Ok((client, rows.map_err(CsvFormatArgs::with_flag_names)?))
    }
}

pub fn run(args: Args, ui: &Ui) -> Outcome {
    match args.command {
        Command::Eval {
            rows,
            server,
            clear,
        } => eval(&rows, &server, clear, ui),
        Command::Encrypt { rows, key, out } => {
            let (client, rows) = rows.read(ui)?;
            let (key, to) = (EncryptionKey::load(key)?, Destination::file(&out));
            let table = client.encrypt(&key, &rows, &to, &ui.options())?;
            ui.result(written(&table, &out, ui), "")
        }
        Command::Decrypt { client, file, key } => {
            let client = ClientPart::load(client)?;
            let predictions = client.decrypt(&SecretKey::load(key)?, &Table::load(file)?)?;
            print(&client, &predictions, None, ui)
        }
        Command::Call { server, rows } => call(&server, &rows, ui),
    }
}

fn eval(rows: &RowArgs, server: &Path, clear: bool, ui: &Ui) -> Outcome {
    let (client, rows) = rows.read(ui)?;
    let (params, options, to) = (Params::default(), ui.options(), Destination::temporary());
    let circuit = Circuit::loader().yosys(false).load(server)?;
    client.check_outputs(&server.display().to_string(), circuit.outputs())?;
    let program = circuit.compile(&params, &options)?;
    if clear {
        return print(
            &client,
            &client.simulate(&program, &rows, &options)?,
            None,
            ui,
        );
    }
    let (secret, key) = whorl::keygen(&params, &options)?;
    let table = client.encrypt(&(&secret).into(), &rows, &to, &options)?;
    key.prepare_for(&program, &options)?;
    let start = Instant::now();
    let result = Table::run(&program, &[table], &key, &to, &options)?;
    let seconds = start.elapsed().as_secs_f64();
    print(
        &client,
        &client.decrypt(&secret, &result)?,
        Some(seconds),
        ui,
    )
}

fn call(server: &ServerArgs, rows: &RowArgs, ui: &Ui) -> Outcome {
    let (part, rows) = rows.read(ui)?;
    let (client, options) = (server.client()?, ui.options());
    part.check_outputs("the served circuit", &client.circuit(&server.name)?.outputs)?;
    let (secret, key) = server.keys()?;
    let table = part.encrypt(
        &(&secret).into(),
        &rows,
        &Destination::temporary(),
        &options,
    )?;
    let start = Instant::now();
    let mut predictions = Vec::with_capacity(rows.len());
    for row in table.iter() {
        let outputs = client.run(&server.name, &[row?], &key, &options)?;
        predictions.extend(part.decrypt(&secret, &Table::from(&outputs))?);
    }
    print(&part, &predictions, Some(start.elapsed().as_secs_f64()), ui)
}

/// A classifier's rows have the class and any probabilities. A regression's have its predictions.
fn print(
    client: &ClientPart,
    predictions: &[Prediction],
    seconds: Option<f64>,
    ui: &Ui,
) -> Outcome {
    let labels = client.labels();
    if let Some(seconds) = seconds {
        ui.note(format_args!(
            "{} predictions in {}",
            predictions.len(),
            duration(seconds)
        ));
    }
    if ui.wants_json() {
        let entry = |prediction: &Prediction| {
            let class = prediction.class.map(|class| &labels[class]);
            json!({"class": class, "values": prediction.values, "probabilities": prediction.probabilities})
        };
        let rows: Vec<_> = predictions.iter().map(entry).collect();
        return ui.result(
            json!({"labels": labels, "predictions": rows, "seconds": seconds}),
            "",
        );
    }
    let mut text = csv_line(header(client).iter().map(|name| text_cell(name)));
    for prediction in predictions {
        let (class, numbers) = match prediction.class.map(|class| &labels[class]) {
            None => (None, &prediction.values),
            Some(Label::Text(name)) => (Some(text_cell(name)), &prediction.probabilities),
            Some(label) => (Some(label.to_string()), &prediction.probabilities),
        };
        // No model here is right to more digits than a single-precision number has.
        let numbers = numbers.iter().map(|&number| (number as f32).to_string());
        text += &csv_line(class.into_iter().chain(numbers));
    }
    ui.write(text.as_bytes())
}

fn header(client: &ClientPart) -> Vec<String> {
    let (labels, outputs) = (client.labels(), client.outputs().len());
    if labels.is_empty() && outputs > 1 {
        return (0..outputs)
            .map(|index| format!("prediction{index}"))
            .collect();
    }
    let mut names = vec!["prediction".to_owned()];
    if client.has_probabilities() {
        names.extend(labels.iter().map(|label| format!("p({label})")));
    }
    names
}
