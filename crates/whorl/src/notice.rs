//! What an operation has to say although it succeeds.

use std::fmt::{self, Display};

/// A note or a warning, for [`Options::on_notice`](crate::Options::on_notice).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notice {
    message: String,
    is_warning: bool,
}

impl Notice {
    /// Something that was done and is worth knowing, such as rows that were skipped.
    pub fn note(message: impl Display) -> Self {
        Self {
            message: message.to_string(),
            is_warning: false,
        }
    }

    /// Something that was done as documented, but may not be what was meant.
    pub fn warning(message: impl Display) -> Self {
        Self {
            message: message.to_string(),
            is_warning: true,
        }
    }

    /// Whether it came from [`Self::warning`].
    pub fn is_warning(&self) -> bool {
        self.is_warning
    }
}

impl Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}
