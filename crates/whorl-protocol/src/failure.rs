//! Refusals, as programs and people read them.

use std::fmt::Display;

use serde::{Deserialize, Serialize};
use whorl::ErrorKind;

/// The class of a [`Failure`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    /// A path, a query or a body is malformed.
    BadRequest,
    /// The token is missing or unknown.
    Unauthorized,
    /// The request is from a page, or for a host name, that the server does not serve.
    Forbidden,
    /// There is no such route or file.
    NotFound,
    /// No circuit has that name.
    NoCircuit,
    /// The key must be uploaded first.
    NoKey,
    /// There is no such job, or there is none any longer.
    NoJob,
    /// The route does not take that method.
    Method,
    /// The body came too slowly.
    Timeout,
    /// The job has no result yet.
    NotDone,
    /// The job was cancelled.
    Cancelled,
    /// A body, or the memory that it would need, is past the limit.
    TooLarge,
    /// The run is predicted to take longer than the limit.
    TooLong,
    /// The body is damaged, or a file of another kind.
    BadFile,
    /// The body is a secret key.
    SecretKey,
    /// The key's parameters are not secure.
    Insecure,
    /// The body does not have the hash in the path.
    WrongHash,
    /// The inputs belong to another key.
    KeyMismatch,
    /// The inputs do not suit the circuit's ports.
    BadValue,
    /// The circuit cannot run under the key's parameters.
    CannotRun,
    /// A queue is full. The same request may succeed later.
    Busy,
    /// The user has stored as many keys as are allowed.
    Quota,
    /// The server is stopping.
    Stopping,
    /// The server is at fault. A client also reads any code that it does not know as this one.
    #[serde(other)]
    Internal,
}

impl Code {
    /// The HTTP status that comes with it.
    pub fn status(self) -> u16 {
        match self {
            Self::BadRequest => 400,
            Self::Unauthorized => 401,
            Self::Forbidden => 403,
            Self::NotFound | Self::NoCircuit | Self::NoKey | Self::NoJob => 404,
            Self::Method => 405,
            Self::Timeout => 408,
            Self::NotDone | Self::Cancelled => 409,
            Self::TooLarge | Self::TooLong => 413,
            Self::BadFile
            | Self::SecretKey
            | Self::Insecure
            | Self::WrongHash
            | Self::KeyMismatch
            | Self::BadValue
            | Self::CannotRun => 422,
            Self::Busy | Self::Quota => 429,
            Self::Internal => 500,
            Self::Stopping => 503,
        }
    }

    /// A failure of this class.
    pub fn because(self, message: impl Display) -> Failure {
        Failure {
            code: self,
            message: message.to_string(),
        }
    }
}

/// Why a request or a job failed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    /// For programs.
    pub code: Code,
    /// For people: the cause and, where there is one, the cure.
    pub message: String,
}

/// The body of every answer with a status of 400 or more.
#[derive(Debug, Serialize, Deserialize)]
pub struct FailureBody {
    /// What went wrong.
    pub error: Failure,
}

impl From<whorl::Error> for Failure {
    fn from(error: whorl::Error) -> Self {
        let code = match error.kind() {
            ErrorKind::File => Code::BadFile,
            ErrorKind::Value => Code::BadValue,
            ErrorKind::Insecure => Code::Insecure,
            ErrorKind::KeyMismatch => Code::KeyMismatch,
            ErrorKind::Circuit | ErrorKind::Params | ErrorKind::Noise => Code::CannotRun,
            ErrorKind::Limit => Code::TooLarge,
            ErrorKind::Cancelled => Code::Cancelled,
            _ => Code::Internal,
        };
        code.because(error)
    }
}

impl From<Failure> for whorl::Error {
    fn from(failure: Failure) -> Self {
        let kind = match failure.code {
            Code::BadFile | Code::SecretKey | Code::WrongHash => ErrorKind::File,
            Code::BadRequest | Code::BadValue => ErrorKind::Value,
            Code::Insecure => ErrorKind::Insecure,
            Code::KeyMismatch => ErrorKind::KeyMismatch,
            Code::NoCircuit => ErrorKind::Circuit,
            Code::CannotRun => ErrorKind::Params,
            Code::TooLarge | Code::TooLong | Code::Busy | Code::Quota => ErrorKind::Limit,
            Code::Cancelled => ErrorKind::Cancelled,
            _ => ErrorKind::Io,
        };
        let message = format_args!("the server says: {}", failure.message);
        whorl::frontend::error(kind, message)
    }
}
