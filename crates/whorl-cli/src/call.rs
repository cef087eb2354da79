//! `whorl call`.

use std::path::PathBuf;
use std::time::Instant;

use serde_json::json;
use whorl::SecretKey;
use whorl::frontend::read_limited;
use whorl_client::{Client, Settings, Upload};

use crate::failure::{Failure, Outcome};
use crate::report::note_constants;
use crate::ui::{Ui, duration};
use crate::values::{Format, ValueArgs};

const TOKEN_VARIABLE: &str = "WHORL_TOKEN";
const MAX_TOKEN_BYTES: u64 = 1 << 16;

/// Encrypt values, run a circuit on a server, and decrypt its answer
///
/// The server key is uploaded only if the server lacks it. The secret key never leaves this machine.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    server: ServerArgs,
    #[command(flatten)]
    values: ValueArgs,
    #[command(flatten)]
    format: Format,
}

/// A circuit on a server, and the keys to call it with.
#[derive(clap::Args)]
pub struct ServerArgs {
    /// The server, such as http://127.0.0.1:8750
    #[arg(value_name = "URL")]
    url: String,
    /// The circuit's name on the server
    #[arg(value_name = "NAME")]
    pub name: String,
    /// The directory with secret.key and server.key, from `keygen`
    #[arg(long, short, value_name = "DIR")]
    key: PathBuf,
    /// A file with the bearer token [default: WHORL_TOKEN]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Trust the certificates in this PEM file, in place of the public authorities
    #[arg(long, value_name = "FILE")]
    ca: Option<PathBuf>,
    /// Let the token travel to another machine without TLS
    #[arg(long)]
    allow_http: bool,
}

impl ServerArgs {
    pub fn keys(&self) -> Outcome<(SecretKey, Upload)> {
        if self.key.is_file() {
            return Err(Failure::usage(format_args!(
                "{} is a file, but --key takes the directory that holds secret.key and server.key",
                self.key.display()
            )));
        }
        let secret = SecretKey::load(self.key.join("secret.key"))?;
        Ok((secret, Upload::open(self.key.join("server.key"))?))
    }

    pub fn client(&self) -> Outcome<Client> {
        let mut settings = Settings::default().allow_http(self.allow_http);
        if let Some(path) = &self.token_file {
            let bytes = read_limited(path, MAX_TOKEN_BYTES, "a token")?;
            settings = settings.token(&String::from_utf8_lossy(&bytes));
        } else if let Some(token) =
            std::env::var_os(TOKEN_VARIABLE).filter(|token| !token.is_empty())
        {
            settings = settings.token(&token.to_string_lossy());
        }
        if let Some(path) = &self.ca {
            settings = settings.ca(path);
        }
        Ok(Client::with_settings(&self.url, settings)?)
    }
}

pub fn run(args: Args, ui: &Ui) -> Outcome {
    let (server, options) = (&args.server, ui.options());
    let (client, (secret, key)) = (server.client()?, server.keys()?);
    let circuit = client.circuit(&server.name)?;
    let values = args.values.all(&circuit.inputs)?;
    let inputs = [secret.encrypt_inputs(&circuit.inputs, &values)?];
    key.check(&inputs).map_err(|error| {
        Failure::error(format_args!(
            "the keys in {} are not a pair: {error}",
            server.key.display()
        ))
    })?;

    if client.upload(&key, &options)? {
        ui.note("uploaded the server key");
    }
    let start = Instant::now();
    let ciphertexts = client.run(&server.name, &inputs, &key, &options)?;
    ui.note(format_args!(
        "the server answered in {}",
        duration(start.elapsed().as_secs_f64())
    ));

    let results = secret.decrypt_all(&ciphertexts)?;
    let outputs = args
        .format
        .outputs(ciphertexts.ports(), &results, args.values.packed)?;
    let constants = note_constants(&ciphertexts, ui);
    ui.result(
        json!({"outputs": outputs.json, "public_constants": constants}),
        outputs.text,
    )
}
