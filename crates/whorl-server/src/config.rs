//! What a server is started with, and the settings that it refuses as unsafe.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use whorl::frontend::{error, quoted};
use whorl::{ErrorKind, Options, Result};

/// Everything but the circuits. The fields are the flags of `whorl serve`.
#[derive(Clone, Debug)]
pub struct Config {
    /// Port 0 takes any that is free.
    pub listen: SocketAddr,
    /// The folder for clients' keys, made if it is missing.
    pub store: PathBuf,
    /// A file with a token, or a name and a token, on each line.
    pub tokens: Option<PathBuf>,
    /// Serves HTTPS.
    pub tls: Option<TlsFiles>,
    /// The operator's word that a proxy in front does TLS.
    pub behind_proxy: bool,
    /// The pages elsewhere that may call the server, such as `https://example.org`.
    pub origins: Vec<String>,
    /// A folder of pages and scripts to serve at `/`.
    pub site: Option<PathBuf>,
    /// Takes keys whose parameters are not secure.
    pub insecure: bool,
    /// What clients may ask for.
    pub limits: Limits,
    /// How long a stop waits for jobs and requests, in seconds.
    pub grace_seconds: u32,
    /// The pool's threads, and whether runs are repeatable.
    pub options: Options,
}

/// PEM files.
#[derive(Clone, Debug)]
pub struct TlsFiles {
    /// The server's certificate, then those that vouch for it.
    pub certificates: PathBuf,
    /// Its private key.
    pub key: PathBuf,
}

/// Past one of these, a request gets 413 or 429.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The whole server's memory.
    pub memory_bytes: u64,
    /// One server key's file.
    pub key_bytes: u64,
    /// The inputs of one job.
    pub input_bytes: u64,
    /// The keys that one user may store.
    pub keys: u32,
    /// The unfinished jobs of one user.
    pub queue: u32,
    /// The predicted time of one user's unfinished jobs, together.
    pub seconds: f64,
}

impl Limits {
    /// The defaults.
    pub const DEFAULT: Self = Self {
        memory_bytes: 8 << 30,
        key_bytes: 512 << 20,
        input_bytes: 64 << 20,
        keys: 256,
        queue: 256,
        seconds: 3600.0,
    };

    /// Keys and runs have three quarters of the memory. Inputs, plans, connections and the allocator have the rest.
    pub(crate) fn work_memory(&self) -> u64 {
        self.memory_bytes / 4 * 3
    }

    /// The inputs of all unfinished jobs.
    pub(crate) fn input_memory(&self) -> u64 {
        self.memory_bytes / 16
    }
}

impl Config {
    /// Where a server listens unless it is told otherwise.
    pub const DEFAULT_LISTEN: SocketAddr =
        SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 8750);
    /// The default of [`Self::grace_seconds`].
    pub const DEFAULT_GRACE_SECONDS: u32 = 30;

    /// The defaults: this machine only, with no tokens.
    pub fn new(store: impl Into<PathBuf>) -> Self {
        Self {
            listen: Self::DEFAULT_LISTEN,
            store: store.into(),
            tokens: None,
            tls: None,
            behind_proxy: false,
            origins: Vec::new(),
            site: None,
            insecure: false,
            limits: Limits::DEFAULT,
            grace_seconds: Self::DEFAULT_GRACE_SECONDS,
            options: Options::new(),
        }
    }

    /// Refuses settings that would open the server to strangers, or that cannot work. It opens nothing.
    pub fn check(&self) -> Result<()> {
        let is_local = self.listen.ip().to_canonical().is_loopback();
        let mut missing = Vec::new();
        if self.tokens.is_none() && (!is_local || self.behind_proxy) {
            missing.push("--tokens FILE");
        }
        if self.tls.is_none() && !is_local && !self.behind_proxy {
            missing.push(
                "either --tls-cert and --tls-key or, if a proxy in front does TLS, --behind-proxy",
            );
        }
        if !missing.is_empty() {
            let (listen, missing) = (self.listen, missing.join(", and "));
            let message =
                format_args!("other machines could reach {listen}, so it needs {missing}");
            return Err(error(ErrorKind::Insecure, message));
        }
        if let Some(origin) = self.origins.iter().find(|origin| !is_origin(origin)) {
            let message = format_args!(
                "{} is no origin: give a scheme and a host with no path, such as https://example.org",
                quoted(origin)
            );
            return Err(error(ErrorKind::Value, message));
        }
        Ok(())
    }
}

fn is_origin(text: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || ".-_:[]".contains(c);
    let parts = text.trim_end_matches('/').split_once("://");
    parts.is_some_and(|(scheme, host)| {
        !scheme.is_empty() && !host.is_empty() && host.chars().all(is_allowed)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_other_address_needs_tokens_and_tls_or_a_proxy() {
        assert!(Config::new("store").listen.ip().is_loopback());
        for (listen, is_local) in [
            ("127.0.0.1:1", true),
            ("[::1]:1", true),
            ("0.0.0.0:1", false),
            ("[::]:1", false),
        ] {
            for case in 0..8 {
                let [tokens, tls, behind_proxy] = [1, 2, 4].map(|bit| case & bit != 0);
                let config = Config {
                    listen: listen.parse().unwrap(),
                    tokens: tokens.then(|| "tokens".into()),
                    tls: tls.then(|| TlsFiles {
                        certificates: "a".into(),
                        key: "b".into(),
                    }),
                    behind_proxy,
                    ..Config::new("store")
                };
                let is_safe = (is_local && !behind_proxy) || (tokens && (tls || behind_proxy));
                assert_eq!(config.check().is_ok(), is_safe, "{config:?}");
            }
        }
    }

    #[test]
    fn an_origin_is_a_scheme_and_a_host() {
        assert!(
            ["https://example.org", "http://localhost:3000/"]
                .into_iter()
                .all(is_origin)
        );
        assert!(
            ![
                "*",
                "null",
                "example.org",
                "https://*.example.org",
                "https://a/b"
            ]
            .into_iter()
            .any(is_origin)
        );
    }
}
