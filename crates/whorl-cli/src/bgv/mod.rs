//! `whorl bgv`.

mod bench;
mod expression;

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Instant;

use serde_json::json;
use whorl::FileInfo;
use whorl::bgv::{self, Ciphertext, Params, PublicKey, SecretKey, ServerKey};

use crate::failure::{Failure, Outcome};
use crate::key_directory::{KeyDirectory, THREE_KEYS};
use crate::ui::{Ui, duration};
use expression::Expression;

/// Far above the text of the most values that a ciphertext holds.
const LARGEST_TEXT_BYTES: u64 = 16 << 20;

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
        /// The values
        #[arg(
            value_name = "VALUE",
            required_unless_present = "from",
            allow_negative_numbers = true
        )]
        values: Vec<String>,
        /// Read the values from a file, or from standard input if it is -. Commas or white space part them
        #[arg(long, value_name = "FILE", conflicts_with = "values")]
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
        /// Such as "sum((x - 20)^2)", with + - * ^, sum(x), rotate(x, STEPS) and recrypt(x)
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
    },
    Bench(bench::Args),
}

pub fn run(args: Args, ui: &Ui) -> Outcome {
    match args.command {
        Command::Keygen { params, directory } => keygen(&Params::find(params)?, &directory, ui),
        Command::Encrypt {
            values,
            from,
            key,
            out,
        } => {
            let values = match &from {
                Some(path) => read_values(path)?,
                None => values
                    .iter()
                    .map(|word| parse_value(word).map_err(Failure::error))
                    .collect::<Outcome<_>>()?,
            };
            let ciphertext = match FileInfo::read(&key)?.kind() {
                "BGV public key" => PublicKey::load(&key)?.encrypt(&values)?,
                _ => SecretKey::load(&key)?.encrypt(&values)?,
            };
            save(&ciphertext, &out, None, ui)
        }
        Command::Run {
            expression,
            inputs,
            key,
            out,
        } => evaluate(&expression, &inputs, &key, &out, ui),
        Command::Decrypt { file, key } => {
            decrypt(&SecretKey::load(key)?, &Ciphertext::load(file)?, ui)
        }
        Command::Bench(args) => bench::run(args, ui),
    }
}

fn keygen(params: &Params, directory: &KeyDirectory, ui: &Ui) -> Outcome {
    directory.check(&THREE_KEYS)?;
    let (secret, server) = bgv::keygen(params, &ui.options())?;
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
    let (id, slots, modulus) = (
        secret.key_id().to_string(),
        params.slots(),
        params.modulus(),
    );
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

fn parse_value(word: &str) -> Result<u64, String> {
    let (digits, radix) = match word.split_at_checked(2) {
        Some(("0x", digits)) => (digits, 16),
        Some(("0b", digits)) => (digits, 2),
        _ => (word, 10),
    };
    let shown = || word.chars().take(40).collect::<String>();
    u64::from_str_radix(digits, radix).map_err(|_| {
        format!(
            "{:?} is not a whole number from 0 up to the plaintext modulus",
            shown()
        )
    })
}

fn read_values(path: &Path) -> Outcome<Vec<u64>> {
    let failure = |reason: &dyn std::fmt::Display| {
        Failure::error(format_args!("{}: {reason}", path.display()))
    };
    let source: Box<dyn Read> = match path.to_str() {
        Some("-") => Box::new(std::io::stdin()),
        _ => Box::new(fs::File::open(path).map_err(|error| failure(&error))?),
    };
    let mut text = String::new();
    if source
        .take(LARGEST_TEXT_BYTES + 1)
        .read_to_string(&mut text)
        .map_err(|error| failure(&error))? as u64
        > LARGEST_TEXT_BYTES
    {
        return Err(failure(
            &"it is above 16 MiB, which is more than one ciphertext holds",
        ));
    }
    let mut values = Vec::new();
    for (number, line) in (1..)
        .zip(text.trim_start_matches('\u{feff}').lines())
        .filter(|(_, line)| !line.trim().is_empty())
    {
        for cell in line.split(',').map(str::trim) {
            // An empty cell is refused, since skipping it would shift every later value.
            for word in cell.split_whitespace().chain(cell.is_empty().then_some("")) {
                values.push(
                    parse_value(word)
                        .map_err(|reason| failure(&format_args!("line {number}: {reason}")))?,
                );
            }
        }
    }
    Ok(values)
}

fn save(ciphertext: &Ciphertext, path: &Path, seconds: Option<f64>, ui: &Ui) -> Outcome {
    ciphertext.save(path)?;
    let (len, capacity) = (ciphertext.len(), ciphertext.capacity().floor());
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

fn evaluate(text: &str, inputs: &[String], key: &Path, out: &Path, ui: &Ui) -> Outcome {
    let mut paths = BTreeMap::new();
    for input in inputs {
        let (name, path) = input
            .split_once('=')
            .ok_or_else(|| Failure::usage(format_args!("{input:?} is not NAME=FILE")))?;
        if paths.insert(name, path).is_some() {
            return Err(Failure::usage(format_args!(
                "the name {name:?} is given twice"
            )));
        }
    }
    let expression = Expression::parse(text, &paths.keys().copied().collect::<Vec<_>>())
        .map_err(Failure::usage)?;
    let ciphertexts = paths
        .values()
        .map(Ciphertext::load)
        .collect::<Result<Vec<_>, _>>()?;
    let (server, options) = (ServerKey::load(key)?, ui.options());
    let vectors: Vec<_> = ciphertexts
        .iter()
        .map(|ciphertext| server.attach(ciphertext, &options))
        .collect();
    for (vector, path) in vectors.iter().zip(paths.values()) {
        vector
            .finish()
            .map_err(|error| Failure::error(format_args!("{path}: {error}")))?;
    }
    let start = Instant::now();
    let result = expression.evaluate(&vectors)?.finish()?;
    save(&result, out, Some(start.elapsed().as_secs_f64()), ui)
}

fn decrypt(secret: &SecretKey, ciphertext: &Ciphertext, ui: &Ui) -> Outcome {
    let mut slots = secret.decrypt_elements(ciphertext)?;
    let mut values = json!(slots);
    if ciphertext.holds_integers() {
        slots.iter_mut().for_each(|slot| slot.truncate(1));
        values = json!(slots.concat());
    }
    let line = |slot: &Vec<u64>| {
        slot.iter()
            .map(u64::to_string)
            .collect::<Vec<_>>()
            .join(",")
            + "\n"
    };
    ui.result(
        json!({"values": values}),
        slots.iter().map(line).collect::<String>(),
    )
}
