//! `whorl serve`.

use std::io::{self, Write};
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};

use serde_json::json;
use whorl::frontend::listed;
use whorl_server::{Config, Limits, Server, TlsFiles};

use crate::failure::{Failure, Outcome};
use crate::source::CircuitFlags;
use crate::ui::{Ui, parse_size};

/// Serve circuits over HTTP, to clients that keep their secret keys
///
/// --memory-limit bounds the whole server. With --insecure it takes keys whose parameters are not secure.
#[derive(clap::Args)]
pub struct Args {
    /// Netlists, saved circuits or saved models. Each is served under its file's stem
    #[arg(value_name = "CIRCUIT", required = true)]
    circuits: Vec<PathBuf>,
    /// The address and port; port 0 takes a free one. Any but this machine's own needs --tokens, and TLS or --behind-proxy
    #[arg(long, value_name = "ADDRESS:PORT", value_parser = parse_listen, default_value_t = Config::DEFAULT_LISTEN)]
    listen: SocketAddr,
    /// The directory for clients' server keys, made if it is missing
    #[arg(long, value_name = "DIR")]
    store: PathBuf,
    /// Require bearer tokens. The file has TOKEN or NAME TOKEN on each line
    #[arg(long, value_name = "FILE")]
    tokens: Option<PathBuf>,
    /// Serve HTTPS with this PEM chain of certificates
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// State that a proxy in front of the server does TLS
    #[arg(long)]
    behind_proxy: bool,
    /// Also serve the pages and scripts in this directory, to anyone
    #[arg(long, value_name = "DIR")]
    site: Option<PathBuf>,
    /// Let the pages of another site call the server, such as https://example.org
    #[arg(long = "allow-origin", value_name = "ORIGIN")]
    origins: Vec<String>,
    /// How long a stop waits for unfinished jobs
    #[arg(long, value_name = "SECONDS", default_value_t = Config::DEFAULT_GRACE_SECONDS)]
    grace: u32,
    #[command(flatten)]
    flags: CircuitFlags,
    #[command(flatten)]
    limits: LimitArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
struct LimitArgs {
    /// The largest server key [default: 512M]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    max_key_size: Option<u64>,
    /// The largest inputs of one job [default: 64M]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    max_input_size: Option<u64>,
    /// The keys that one user may store
    #[arg(long, value_name = "N", default_value_t = Limits::DEFAULT.keys)]
    max_keys: u32,
    /// The unfinished jobs that one user may have
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..), default_value_t = Limits::DEFAULT.queue)]
    max_queue: u32,
    /// The predicted time of one user's unfinished jobs, together
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, default_value_t = Limits::DEFAULT.seconds)]
    max_seconds: f64,
}

pub fn run(args: Args, ui: &Ui) -> Outcome {
    let (limits, defaults) = (args.limits, Limits::DEFAULT);
    let tls = args.tls_cert.zip(args.tls_key);
    let config = Config {
        listen: args.listen,
        store: args.store,
        tokens: args.tokens,
        tls: tls.map(|(certificates, key)| TlsFiles { certificates, key }),
        behind_proxy: args.behind_proxy,
        origins: args.origins,
        site: args.site,
        insecure: ui.allows_insecure(),
        limits: Limits {
            memory_bytes: ui.memory_limit().unwrap_or(defaults.memory_bytes),
            key_bytes: limits.max_key_size.unwrap_or(defaults.key_bytes),
            input_bytes: limits.max_input_size.unwrap_or(defaults.input_bytes),
            keys: limits.max_keys,
            queue: limits.max_queue,
            seconds: limits.max_seconds,
        },
        grace_seconds: args.grace,
        options: ui.options(),
    };
    config.check().map_err(Failure::usage)?;

    let mut circuits = Vec::new();
    for path in &args.circuits {
        circuits.push((name_of(path)?, args.flags.load(path, ui)?));
    }
    let names: Vec<String> = circuits.iter().map(|(name, _)| name.clone()).collect();
    let is_quiet = ui.is_quiet();
    let server = Server::bind(config, circuits, move |line| {
        if !is_quiet {
            // Nothing is left to report to if this stream is closed.
            let _ = writeln!(io::stderr(), "{line}");
        }
    })?;
    ui.note(format_args!("serving {}", listed(&names)));
    if ui.allows_insecure() {
        ui.note("warning: keys whose parameters are not secure are taken too");
    }
    let url = server.url();
    ui.result(
        json!({"url": url, "circuits": names}),
        format_args!("listening on {url}"),
    )?;
    server.run();
    Ok(())
}

fn name_of(path: &Path) -> Outcome<String> {
    let stem = path.file_stem().and_then(|stem| stem.to_str());
    match stem.filter(|stem| !stem.contains(char::is_control) && !matches!(*stem, "." | "..")) {
        Some(stem) => Ok(stem.into()),
        None => Err(Failure::usage(format_args!(
            "{} has no stem that can be a circuit's name",
            path.display()
        ))),
    }
}

fn parse_listen(text: &str) -> Result<SocketAddr, &'static str> {
    if let Ok(port) = text
        .strip_prefix("localhost:")
        .unwrap_or(text)
        .parse::<u16>()
    {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    text.parse()
        .map_err(|_| "give an address and a port, such as 127.0.0.1:8750")
}

fn parse_seconds(text: &str) -> Result<f64, &'static str> {
    let seconds = text.parse().ok().filter(|&seconds: &f64| seconds > 0.0);
    seconds.ok_or("give a number of seconds above 0")
}
