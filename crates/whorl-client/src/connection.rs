//! HTTP: the server's address, the token, and answers as results.

use std::fmt;
use std::io::Read;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::de::DeserializeOwned;
use ureq::config::Config;
use ureq::http::{HeaderValue, Response, Uri, header};
use ureq::{Agent, RequestBuilder, SendBody};
use whorl::frontend::error;
use whorl::{Error, ErrorKind, Result};
use whorl_protocol::{Code, Failure, FailureBody};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// The longest silence. A server is silent only while it plans a circuit for parameters that it has not met.
const SILENCE: Duration = Duration::from_secs(300);
const MAX_ANSWER_BYTES: u64 = 1 << 30;
/// Threads that share a client each keep a connection.
const MAX_IDLE_CONNECTIONS: usize = 64;
const BINARY: &str = "application/octet-stream";

/// What a server other than this machine's needs.
#[derive(Clone, Default)]
#[must_use]
pub struct Settings {
    token: Option<String>,
    authority: Option<PathBuf>,
    allow_http: bool,
}

impl Settings {
    /// Sends this bearer token. Spaces and line endings around it do not count.
    pub fn token(self, token: &str) -> Self {
        let token = token.trim_start_matches('\u{feff}').trim();
        Self {
            token: Some(token.into()),
            ..self
        }
    }

    /// Trusts the certificates in this PEM file, in place of the public authorities.
    pub fn ca(self, path: impl AsRef<Path>) -> Self {
        Self {
            authority: Some(path.as_ref().into()),
            ..self
        }
    }

    /// Lets the token travel to another machine without TLS.
    pub fn allow_http(self, allow_http: bool) -> Self {
        Self { allow_http, ..self }
    }
}

impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Settings").finish_non_exhaustive()
    }
}

/// A request's failure.
pub enum Refusal {
    Server(Failure),
    /// No answer came from a whorl server.
    Here(Error),
}

impl Refusal {
    pub fn is(&self, code: Code) -> bool {
        matches!(self, Self::Server(failure) if failure.code == code)
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Here(error)
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Server(failure) => failure.into(),
            Refusal::Here(error) => error,
        }
    }
}

/// The body of a successful answer.
pub struct Answer(pub Vec<u8>);

impl Answer {
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(&self.0).map_err(|cause| {
            let message =
                format_args!("the answer is not a whorl server's ({cause}); check the URL");
            error(ErrorKind::Io, message)
        })
    }
}

#[derive(Clone)]
pub struct Connection {
    /// Without a slash at its end.
    url: String,
    authorization: Option<HeaderValue>,
    agent: Agent,
    /// The process that the agent's open connections belong to.
    process: u32,
}

impl Connection {
    pub fn new(url: &str, settings: Settings) -> Result<Self> {
        let address = Address::parse(url)?;
        address.check_token(&settings)?;
        let mut config = Config::builder()
            .http_status_as_error(false)
            // A redirection would take the key somewhere that the user did not name.
            .max_redirects(0)
            .max_idle_connections(MAX_IDLE_CONNECTIONS)
            .max_idle_connections_per_host(MAX_IDLE_CONNECTIONS)
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_per_read(Some(SILENCE))
            .timeout_per_write(Some(SILENCE))
            .user_agent(concat!("whorl/", env!("CARGO_PKG_VERSION")));
        if address.is_local {
            config = config.proxy(None);
        }
        if address.has_tls {
            config = with_tls(config, settings.authority.as_deref())?;
        }
        Ok(Self {
            url: address.url,
            authorization: settings.token.as_deref().map(bearer).transpose()?,
            agent: config.build().new_agent(),
            process: std::process::id(),
        })
    }

    pub fn get(&self, route: &str) -> Result<Answer, Refusal> {
        self.answer(self.request(route, |agent, url| agent.get(url)).call())
    }

    pub fn delete(&self, route: &str) -> Result<Answer, Refusal> {
        self.answer(self.request(route, |agent, url| agent.delete(url)).call())
    }

    pub fn post(&self, route: &str, body: &[u8]) -> Result<Answer, Refusal> {
        let request = self.request(route, |agent, url| agent.post(url));
        self.answer(request.content_type(BINARY).send(body))
    }

    /// The server may refuse a body by its size alone, before any of it is sent.
    pub fn put(&self, route: &str, size: u64, body: &mut dyn Read) -> Result<Answer, Refusal> {
        let request = self
            .request(route, |agent, url| agent.put(url))
            .content_type(BINARY)
            .header(header::CONTENT_LENGTH, size)
            .header(header::EXPECT, "100-continue");
        self.answer(request.send(SendBody::from_reader(body)))
    }

    fn request<B>(
        &self,
        route: &str,
        method: impl Fn(&Agent, String) -> RequestBuilder<B>,
    ) -> RequestBuilder<B> {
        let url = format!("{}/v1/{route}", self.url);
        // After a fork, two processes that shared a socket could read each other's answers.
        let request = if self.process == std::process::id() {
            method(&self.agent, url)
        } else {
            method(&self.agent.config().new_agent(), url)
        };
        match &self.authorization {
            Some(value) => request.header(header::AUTHORIZATION, value),
            None => request,
        }
    }

    fn answer(
        &self,
        response: Result<Response<ureq::Body>, ureq::Error>,
    ) -> Result<Answer, Refusal> {
        let lost = |cause| {
            error(
                ErrorKind::Io,
                format_args!("no answer from {}: {cause}", self.url),
            )
        };
        let mut response = response.map_err(lost)?;
        let reader = response.body_mut().with_config().limit(MAX_ANSWER_BYTES);
        let body = reader.read_to_vec().map_err(lost)?;
        let status = response.status();
        if status.is_success() {
            return Ok(Answer(body));
        }
        Err(match serde_json::from_slice::<FailureBody>(&body) {
            Ok(body) => Refusal::Server(body.error),
            Err(_) => {
                let message = format_args!(
                    "{} answered {status}, not as a whorl server does; check the URL, and any proxy's limits",
                    self.url
                );
                error(ErrorKind::Io, message).into()
            }
        })
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.url)
    }
}

fn bearer(token: &str) -> Result<HeaderValue> {
    let is_word = !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic());
    let value = HeaderValue::try_from(format!("Bearer {token}")).ok();
    let Some(mut value) = value.filter(|_| is_word) else {
        let message = "a token is one word of ASCII, without its user's name";
        return Err(error(ErrorKind::Value, message));
    };
    value.set_sensitive(true);
    Ok(value)
}

struct Address {
    url: String,
    has_tls: bool,
    is_local: bool,
}

impl Address {
    fn parse(url: &str) -> Result<Self> {
        // The URL is not repeated, since it may hold a password.
        let malformed = || {
            let message = "a server's URL looks like http://127.0.0.1:8750 or https://example.org/whorl, \
                           with no user, password or query";
            error(ErrorKind::Value, message)
        };
        let url = url.trim().trim_end_matches('/');
        let uri: Uri = url.parse().map_err(|_| malformed())?;
        let (Some(scheme @ ("http" | "https")), Some(host)) = (uri.scheme_str(), uri.host()) else {
            return Err(malformed());
        };
        if url.contains(['@', '?', '#']) {
            return Err(malformed());
        }
        let ip = host.trim_matches(['[', ']']).parse::<IpAddr>();
        Ok(Self {
            url: url.into(),
            has_tls: scheme == "https",
            is_local: host.eq_ignore_ascii_case("localhost") || ip.is_ok_and(|ip| ip.is_loopback()),
        })
    }

    fn check_token(&self, settings: &Settings) -> Result<()> {
        if settings.token.is_none() || self.has_tls || self.is_local || settings.allow_http {
            return Ok(());
        }
        let message = format_args!(
            "anyone on the way to {} could read the token; use https, or on a private network add \
             --allow-http (the allow_http setting in Rust and Python)",
            self.url
        );
        Err(error(ErrorKind::Insecure, message))
    }
}

type Builder = ureq::config::ConfigBuilder<ureq::typestate::AgentScope>;

#[cfg(feature = "tls")]
fn with_tls(config: Builder, authority: Option<&Path>) -> Result<Builder> {
    use ureq::tls::{PemItem, RootCerts, TlsConfig, parse_pem};

    #[allow(
        deprecated,
        reason = "the other provider takes minutes to build, and TLS guards only tokens and ciphertexts"
    )]
    let provider = rustls::crypto::ring::default_provider();
    let mut tls = TlsConfig::builder().unversioned_rustls_crypto_provider(provider.into());
    if let Some(path) = authority {
        let pem = whorl::frontend::read_limited(path, 16 << 20, "a file of certificates")?;
        let mut certificates = Vec::new();
        for item in parse_pem(&pem).map_while(Result::ok) {
            if let PemItem::Certificate(certificate) = item {
                certificates.push(certificate);
            }
        }
        if certificates.is_empty() {
            let message = format_args!("{} holds no certificate in PEM form", path.display());
            return Err(error(ErrorKind::File, message));
        }
        tls = tls.root_certs(RootCerts::new_with_certs(&certificates));
    }
    Ok(config.tls_config(tls.build()))
}

#[cfg(not(feature = "tls"))]
fn with_tls(_: Builder, _: Option<&Path>) -> Result<Builder> {
    Err(error(
        ErrorKind::Io,
        "https needs a build with the cargo feature tls",
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_leaves_the_machine_only_under_tls_or_by_request() {
        let is_allowed =
            |url, settings: &Settings| Address::parse(url).unwrap().check_token(settings).is_ok();
        let token = Settings::default().token("t");
        for url in [
            "http://127.0.0.1:1/",
            "http://[::1]:1",
            "http://localhost",
            "https://a.invalid/b",
        ] {
            assert!(is_allowed(url, &token), "{url}");
        }
        for url in ["http://a.invalid", "http://127.0.0.1.invalid"] {
            assert!(!is_allowed(url, &token), "{url}");
            assert!(is_allowed(url, &token.clone().allow_http(true)));
            assert!(is_allowed(url, &Settings::default()));
        }
    }

    #[test]
    fn malformed_urls_and_tokens_are_refused_and_not_repeated() {
        for url in [
            "",
            "127.0.0.1:80",
            "ftp://a",
            "http://me:hunter2@a",
            "http://a?hunter2",
        ] {
            let message = Address::parse(url).err().unwrap().to_string();
            assert!(message.contains("looks like") && !message.contains("hunter2"));
        }
        for token in ["", "me hunter2", "hunter2\r\nHost: a"] {
            assert!(!bearer(token).unwrap_err().to_string().contains("hunter2"));
        }
    }
}
