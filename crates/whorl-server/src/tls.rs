//! TLS, in a build that has it.

use std::io;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use whorl::frontend::error;
use whorl::{ErrorKind, Result};

use crate::config::TlsFiles;

/// A connection, with or without TLS.
pub trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

#[cfg(feature = "tls")]
#[derive(Clone)]
pub struct Tls(tokio_rustls::TlsAcceptor);

#[cfg(feature = "tls")]
impl Tls {
    pub fn load(files: &TlsFiles) -> Result<Self> {
        use std::path::Path;
        use std::sync::Arc;

        use rustls::pki_types::pem::{self, PemObject};
        use rustls::pki_types::{CertificateDer, PrivateKeyDer};

        // The parser's own messages may quote a line of the private key.
        let unreadable = |path: &Path, what: &str, cause: pem::Error| match cause {
            pem::Error::Io(cause) => error(
                ErrorKind::Io,
                format_args!("cannot read {}: {cause}", path.display()),
            ),
            _ => error(
                ErrorKind::File,
                format_args!("{} holds no {what} in PEM form", path.display()),
            ),
        };
        let chain = CertificateDer::pem_file_iter(&files.certificates)
            .and_then(Iterator::collect::<Result<Vec<_>, _>>)
            .and_then(|chain| {
                if chain.is_empty() {
                    Err(pem::Error::NoItemsFound)
                } else {
                    Ok(chain)
                }
            })
            .map_err(|cause| unreadable(&files.certificates, "certificate", cause))?;
        let key = PrivateKeyDer::from_pem_file(&files.key)
            .map_err(|cause| unreadable(&files.key, "unencrypted private key", cause))?;

        #[allow(
            deprecated,
            reason = "the other provider takes minutes to build, and TLS guards only tokens and ciphertexts"
        )]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let config = rustls::ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
            .map_err(|cause| {
                let (certificates, key) = (files.certificates.display(), files.key.display());
                error(
                    ErrorKind::File,
                    format_args!("cannot serve TLS with {certificates} and {key}: {cause}"),
                )
            })?;
        Ok(Self(Arc::new(config).into()))
    }

    pub async fn accept<'a>(&self, socket: &'a mut TcpStream) -> io::Result<Box<dyn Stream + 'a>> {
        Ok(Box::new(self.0.accept(socket).await?))
    }
}

#[cfg(not(feature = "tls"))]
#[derive(Clone)]
pub enum Tls {}

#[cfg(not(feature = "tls"))]
impl Tls {
    pub fn load(_: &TlsFiles) -> Result<Self> {
        let message =
            "this build lacks the cargo feature tls; let a proxy do TLS, and add --behind-proxy";
        Err(error(ErrorKind::Io, message))
    }

    pub async fn accept<'a>(&self, _: &'a mut TcpStream) -> io::Result<Box<dyn Stream + 'a>> {
        match *self {}
    }
}
