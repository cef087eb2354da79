//! `whorl bgv`.

mod bench;
mod values;

use std::path::{Path, PathBuf};
use std::time::Instant;

use serde_json::json;
use whorl::bgv::{
    self, Ciphertext, EncryptionKey, Expression, Params, SecretKey, ServerKey, Vector,
};
use whorl::frontend::InputFile;

use crate::failure::{Failure, Outcome};
use crate::key_directory::{KeyDirectory, THREE_KEYS};
use crate::ui::{Ui, duration};
use values::Format;

/// Packed arithmetic with the BGV scheme: thousands of integers in one ciphertext
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Make a secret key, a server key and a public key
    Keygen {
        /// A BGV preset, or a JSON file that defines a set
        #[arg(long, value_name = "P", default_value = "bgv")]
        params: PathBuf,
        #[command(flatten)]
        directory: KeyDirectory,
    },
    /// Encrypt a vector of integers
    Encrypt {
        /// The values; a negative one stands for the modulus less its size
        #[arg(
            value_name = "VALUE",
            required_unless_present = "from",
            allow_negative_numbers = true
        )]
        values: Vec<String>,
        /// Read the values from a file, or from standard input if it is -. Commas, semicolons or white space part them
        #[arg(
            long,
            short,
            visible_alias = "file",
            value_name = "FILE",
            conflicts_with = "values"
        )]
        from: Option<PathBuf>,
        /// A secret or a public key
        #[arg(long, short)]
        key: PathBuf,
        /// The ciphertext to write
        #[arg(long, short, value_name = "FILE")]
        out: PathBuf,
    },
    /// Compute an expression on encrypted vectors, recrypting where the noise calls for it
    Run {
        /// Such as "sum((x - 20)^2)", with + - * ^, sum(x), dot(x, y), rotate(x, STEPS) and recrypt(x)
        #[arg(allow_hyphen_values = true)]
        expression: String,
        /// The ciphertext that each name stands for
        #[arg(value_name = "NAME=FILE", required = true)]
        inputs: Vec<String>,
        /// The server key
        #[arg(long, short)]
        key: PathBuf,
        /// The ciphertext to write
        #[arg(long, short, value_name = "FILE")]
        out: PathBuf,
    },
    /// Decrypt a vector, and print one value a line
    Decrypt {
        /// The ciphertext
        file: PathBuf,
        /// The secret key
        #[arg(long, short)]
        key: PathBuf,
        #[command(flatten)]
        format: Format,
    },
    Eval(EvalArgs),
    Bench(bench::Args),
}

/// Make keys, encrypt, compute an expression and decrypt, all in one process
#[derive(clap::Args)]
struct EvalArgs {
    /// As for `run`
    #[arg(allow_hyphen_values = true)]
    expression: String,
    /// The vector that a name stands for, such as x=3,1,4
    #[arg(value_name = "NAME=VALUES", required_unless_present = "from")]
    inputs: Vec<String>,
    /// A vector from a file, as `encrypt --from` reads it
    #[arg(long, short, visible_alias = "file", value_name = "NAME=FILE")]
    from: Vec<String>,
    /// A BGV preset, or a JSON file that defines a set
    #[arg(long, value_name = "P", default_value = "bgv")]
    params: PathBuf,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args, ui: &Ui) -> Outcome {
    match args.command {
        Command::Keygen { params, directory } => {
            keygen(&Params::find(params)?, None, &directory, ui)
        }
        Command::Encrypt {
            values,
            from,
            key,
            out,
        } => {
            let values = match &from {
                Some(path) => values::read(path, ui)?,
                None => values::parse(values.iter().map(String::as_str))?,
            };
            let key = encryption_key(InputFile::open(key)?, ui)?;
            let ciphertext = key.encrypt(&values::residues(&values, key.params())?)?;
            save(&ciphertext, &out, None, ui)
        }
        Command::Run {
            expression,
            inputs,
            key,
            out,
        } => compute(&expression, &inputs, &key, &out, ui),
        Command::Decrypt { file, key, format } => {
            format.print(&SecretKey::load(key)?, &Ciphertext::load(file)?, ui)
        }
        Command::Eval(args) => eval(&args, ui),
        Command::Bench(args) => bench::run(args, ui),
    }
}

pub fn keygen(
    params: &Params,
    seed: Option<&[u8; 32]>,
    directory: &KeyDirectory,
    ui: &Ui,
) -> Outcome {
    directory.check(&THREE_KEYS)?;
    let options = ui.options();
    let secret = match seed {
        Some(seed) => SecretKey::from_seed(params, seed, &options)?,
        None => SecretKey::generate(params, &options)?,
    };
    let server = secret.server_key(&options)?;
    let public = secret.public_key()?;
    directory.write(
        &THREE_KEYS,
        |path, force| {
            if force {
                secret.replace(path)
            } else {
                secret.save(path)
            }
        },
        |paths| server.save(&paths[0]).and_then(|()| public.save(&paths[1])),
    )?;
    let id = secret.key_id().to_string();
    let slots = params.slots();
    let modulus = params.modulus();
    ui.note(format_args!(
        "made key {id} for {slots} integers modulo {modulus} (parameters: {})",
        params.name()
    ));
    directory.report(
        &THREE_KEYS,
        json!({"key": id, "params": params.name(), "slots": slots, "modulus": modulus}),
        ui,
    )
}

/// A secret or a public key, with a warning if it is not secure.
pub fn encryption_key(file: InputFile, ui: &Ui) -> Outcome<EncryptionKey> {
    let key = EncryptionKey::from_input(file)?;
    if !key.params().is_secure() {
        let warning = format!(
            "the key's parameters {:?} are NOT SECURE",
            key.params().name()
        );
        ui.notice(&whorl::Notice::warning(warning));
    }
    Ok(key)
}

fn save(ciphertext: &Ciphertext, path: &Path, seconds: Option<f64>, ui: &Ui) -> Outcome {
    ciphertext.save(path)?;
    let len = ciphertext.len();
    let capacity = ciphertext.capacity().floor();
    let took = seconds.map_or(String::new(), |seconds| {
        format!(", computed in {}", duration(seconds))
    });
    ui.note(format_args!(
        "{}: {len} values with {capacity} bits of capacity{took}",
        path.display()
    ));
    let mut report =
        json!({"params": ciphertext.params().name(), "values": len, "capacity_bits": capacity});
    if let Some(seconds) = seconds {
        report["seconds"] = seconds.into();
    }
    ui.result(report, "")
}

/// The names and what stands after each one's `=`.
fn assignments<'a>(
    inputs: impl IntoIterator<Item = &'a String>,
) -> Outcome<(Vec<&'a str>, Vec<&'a str>)> {
    let mut names = Vec::new();
    let mut sources = Vec::new();
    for input in inputs {
        let Some((name, source)) = input.split_once('=') else {
            return Err(Failure::usage(format_args!(
                "{} needs a name, as in x=...",
                whorl::frontend::quoted(input)
            )));
        };
        if names.contains(&name) {
            return Err(Failure::usage(format_args!(
                "the name {name:?} is given twice"
            )));
        }
        names.push(name);
        sources.push(source);
    }
    Ok((names, sources))
}

/// The result, and the seconds that it took.
fn timed(expression: &Expression, vectors: &[Vector]) -> Outcome<(Ciphertext, f64)> {
    let start = Instant::now();
    let result = expression.evaluate(vectors)?.finish()?;
    Ok((result, start.elapsed().as_secs_f64()))
}

fn compute(text: &str, inputs: &[String], key: &Path, out: &Path, ui: &Ui) -> Outcome {
    let (names, paths) = assignments(inputs)?;
    let expression = Expression::parse(text, &names).map_err(Failure::usage)?;
    let ciphertexts: Vec<_> = paths
        .iter()
        .map(Ciphertext::load)
        .collect::<Result<_, _>>()?;
    let server = ServerKey::load(key)?;
    let mut vectors = Vec::new();
    for (ciphertext, path) in ciphertexts.iter().zip(paths) {
        let vector = server.attach(ciphertext, &ui.options());
        if let Err(error) = vector.finish() {
            return Err(Failure::error(format_args!("{path}: {error}")));
        }
        vectors.push(vector);
    }
    let (result, seconds) = timed(&expression, &vectors)?;
    save(&result, out, Some(seconds), ui)
}

fn eval(args: &EvalArgs, ui: &Ui) -> Outcome {
    let params = Params::find(&args.params)?;
    let (names, sources) = assignments(args.inputs.iter().chain(&args.from))?;
    let expression = Expression::parse(&args.expression, &names).map_err(Failure::usage)?;
    let (lists, paths) = sources.split_at(args.inputs.len());
    let mut inputs = Vec::new();
    for list in lists {
        inputs.push(values::residues(&values::parse(list.split(','))?, &params)?);
    }
    for path in paths {
        inputs.push(values::residues(
            &values::read(Path::new(path), ui)?,
            &params,
        )?);
    }
    let options = ui.options();
    let (secret, server) = bgv::keygen(&params, &options)?;
    let mut vectors = Vec::new();
    for input in &inputs {
        vectors.push(server.attach(&secret.encrypt(input)?, &options));
    }
    let (result, seconds) = timed(&expression, &vectors)?;
    ui.note(format_args!("computed in {}", duration(seconds)));
    args.format.print(&secret, &result, ui)
}
