//! `whorl query`.

use std::path::{Path, PathBuf};
use std::time::Instant;

use serde_json::{Value as Json, json};
use whorl::bgv::{self, Params, SecretKey, ServerKey};
use whorl::frontend::InputFile;
use whorl::query::{self, Answer, Cell, Data, Inference, Query, Response, Schema};
use whorl::slots::Table;
use whorl::table::Destination;

use crate::bgv::encryption_key;
use crate::failure::Outcome;
use crate::report::written;
use crate::table::slots;
use crate::table::{CheckpointArgs, CsvFormatArgs, count};
use crate::ui::{Ui, duration};

/// SQL on an encrypted table: counts, sums and averages of the rows that meet a condition
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Write a CSV file's schema in full, to edit it or to share it with other owners
    Schema {
        #[command(flatten)]
        data: DataArgs,
        /// Keep what the data shows out of encrypted tables' headers: labels, exact ranges and which columns have NULLs
        #[arg(long)]
        withhold: bool,
        /// The file to write [default: print it]
        #[arg(long, short, value_name = "SCHEMA.json")]
        out: Option<PathBuf>,
    },
    /// Encrypt a CSV file for queries
    Encrypt {
        #[command(flatten)]
        data: DataArgs,
        /// A secret or a public key, from `keygen --params slots`
        #[arg(long, short, value_name = "KEY")]
        key: PathBuf,
        /// The table to write
        #[arg(long, short, value_name = "T.ct")]
        out: PathBuf,
    },
    /// Encrypt a value for each :name in a query, so that the server does not learn it
    Parameters {
        /// The query
        #[arg(allow_hyphen_values = true)]
        sql: String,
        /// The values
        #[arg(value_name = "NAME=VALUE", value_parser = parse_parameter)]
        values: Vec<(String, Cell)>,
        /// The table's schema, or the encrypted table itself
        #[arg(long, value_name = "FILE")]
        schema: PathBuf,
        /// A secret or a public key
        #[arg(long, short, value_name = "KEY")]
        key: PathBuf,
        /// The file to write
        #[arg(long, short, value_name = "P.ct")]
        out: PathBuf,
    },
    Run(RunQuery),
    Eval(EvalQuery),
}

#[derive(clap::Args)]
struct DataArgs {
    /// A CSV file with a header (- for standard input)
    #[arg(value_name = "FILE.csv")]
    file: PathBuf,
    /// Take only these columns
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    columns: Vec<String>,
    /// A JSON file that names the columns to take, and declares what is not to be inferred
    #[arg(long, value_name = "FILE")]
    schema: Option<PathBuf>,
    #[command(flatten)]
    format: CsvFormatArgs,
}

/// Run a query on an encrypted table, without the secret key
#[derive(clap::Args)]
struct RunQuery {
    /// Such as "SELECT city, AVG(age) FROM t WHERE age > 17 GROUP BY city"
    #[arg(allow_hyphen_values = true)]
    sql: String,
    /// Tables of one schema, whose rows follow one another
    #[arg(value_name = "T.ct", required = true)]
    tables: Vec<PathBuf>,
    /// The file from `query parameters`
    #[arg(long, value_name = "P.ct")]
    parameters: Option<PathBuf>,
    /// The server key
    #[arg(long, short, value_name = "KEY")]
    key: PathBuf,
    /// The result to write
    #[arg(long, short, value_name = "OUT.ct")]
    out: PathBuf,
    #[command(flatten)]
    checkpoints: CheckpointArgs,
}

/// Make keys, encrypt, run a query and decrypt, all in one process
#[derive(clap::Args)]
struct EvalQuery {
    /// As for `run`
    #[arg(allow_hyphen_values = true)]
    sql: String,
    #[command(flatten)]
    data: DataArgs,
    /// A value for each :name in the query
    #[arg(value_name = "NAME=VALUE", value_parser = parse_parameter)]
    values: Vec<(String, Cell)>,
    /// A BGV preset, or a JSON file that defines a set
    #[arg(long, value_name = "P", default_value = "slots")]
    params: PathBuf,
    /// Run the same program on plain values, without encryption
    #[arg(long)]
    clear: bool,
}

/// The query gives the value its type.
fn parse_parameter(text: &str) -> Result<(String, Cell), &'static str> {
    let (name, value) = text.split_once('=').ok_or("give NAME=VALUE")?;
    Ok((name.trim_start_matches(':').into(), value.into()))
}

impl DataArgs {
    fn open(&self) -> Outcome<Data> {
        Ok(Data::csv(&self.file, &self.format.format())?)
    }

    fn inference(&self) -> Outcome<Inference> {
        let mut inference = Inference::new();
        if let Some(path) = &self.schema {
            inference = inference.declared_in(path)?;
        }
        if !self.columns.is_empty() {
            inference = inference.columns(&self.columns);
        }
        Ok(inference)
    }
}

fn infer(inference: &Inference, data: &Data, ui: &Ui) -> Outcome<Schema> {
    inference
        .infer(data, &ui.options())
        .map_err(CsvFormatArgs::with_flag_names)
}

pub fn run(args: Args, ui: &Ui) -> Outcome {
    match args.command {
        Command::Schema {
            data,
            withhold,
            out,
        } => {
            let schema = infer(&data.inference()?.withhold(withhold), &data.open()?, ui)?;
            let Some(out) = out else {
                return ui.write(schema.to_json().as_bytes());
            };
            schema.save(&out)?;
            written(&out, "the schema", json!({"columns": schema.names()}), ui)
        }
        Command::Encrypt {
            data: args,
            key,
            out,
        } => {
            let (key, data) = (encryption_key(InputFile::open(key)?, ui)?, args.open()?);
            let schema = infer(&args.inference()?, &data, ui)?;
            let table = query::encrypt(
                &key,
                &data,
                &schema,
                &Destination::file(&out),
                &ui.options(),
            )?;
            slots::report(&table, &out, ui)
        }
        Command::Parameters {
            sql,
            values,
            schema,
            key,
            out,
        } => {
            let schema = match slots::is_table(&schema) {
                true => Schema::of(&Table::load(schema)?)?,
                false => Schema::load(schema)?,
            };
            let key = encryption_key(InputFile::open(key)?, ui)?;
            Query::new(&sql, &schema)?.encrypt_parameters(
                &key,
                &values,
                &Destination::file(&out),
                &ui.options(),
            )?;
            written(&out, "the parameters", json!({}), ui)
        }
        Command::Run(args) => run_query(args, ui),
        Command::Eval(args) => eval(args, ui),
    }
}

fn run_query(args: RunQuery, ui: &Ui) -> Outcome {
    let table = slots::load(&args.tables)?;
    let query = Query::new(&args.sql, &Schema::of(&table)?)?;
    let parameters = args.parameters.map(Table::load).transpose()?;
    let server = ServerKey::load(&args.key)?;
    let start = Instant::now();
    query.run(
        &table,
        parameters.as_ref(),
        &server,
        &args.checkpoints.destination(&args.out, ui),
        &ui.options(),
    )?;
    written(&args.out, "the result", timing(&table, start, ui), ui)
}

/// Notes the time that a run took, and gives its JSON fields.
fn timing(table: &Table, start: Instant, ui: &Ui) -> Json {
    let (seconds, name) = (start.elapsed().as_secs_f64(), table.params().name());
    ui.note(format_args!(
        "queried {} in {} (parameters: {name})",
        count(table.rows()),
        duration(seconds)
    ));
    json!({"params": name, "table_rows": table.rows(), "seconds": seconds})
}

fn eval(args: EvalQuery, ui: &Ui) -> Outcome {
    let (data, options, to) = (args.data.open()?, ui.options(), Destination::temporary());
    let mut inference = args.data.inference()?;
    if args.data.columns.is_empty() {
        inference = inference.columns(Query::columns_in(&args.sql, &data)?);
    }
    let schema = infer(&inference, &data, ui)?;
    let query = Query::new(&args.sql, &schema)?;
    if args.clear {
        return print(
            &query.simulate(&data, &args.values, &options)?,
            json!({}),
            ui,
        );
    }
    let (secret, server) = bgv::keygen(&Params::find(&args.params)?, &options)?;
    let key = (&secret).into();
    let parameters = (!args.values.is_empty())
        .then(|| query.encrypt_parameters(&key, &args.values, &to, &options));
    let parameters = parameters.transpose()?;
    let table = query::encrypt(&key, &data, &schema, &to, &options)?;
    let start = Instant::now();
    let response = query.run(&table, parameters.as_ref(), &server, &to, &options)?;
    let fields = timing(&table, start, ui);
    print(&response.decrypt(&secret, Some(&schema))?, fields, ui)
}

/// `decrypt`, for a query's result.
pub fn decrypt(input: InputFile, key: InputFile, schema: Option<&Path>, ui: &Ui) -> Outcome {
    let (response, schema) = (
        Response::from_input(input)?,
        schema.map(Schema::load).transpose()?,
    );
    let answer = response.decrypt(&SecretKey::from_input(key)?, schema.as_ref())?;
    print(&answer, json!({"sql": response.sql()}), ui)
}

/// Prints CSV or, under `--json`, adds `columns` and `rows` to `fields`. Each cell is then a text, or null.
fn print(answer: &Answer, mut fields: Json, ui: &Ui) -> Outcome {
    if !ui.wants_json() {
        return ui.write(query::to_csv(answer).as_bytes());
    }
    let cell = |cell: &Cell| (*cell != Cell::Null).then(|| cell.to_string());
    fields["columns"] = answer.names.clone().into();
    fields["rows"] = answer
        .rows
        .iter()
        .map(|row| row.iter().map(cell).collect::<Json>())
        .collect();
    ui.result(fields, "")
}
