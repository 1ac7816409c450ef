//! Why metadata, or a change to it, is refused.

use std::fmt::Display;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    BadRequest,
    /// A bad request that Java's client expects as `IllegalArgumentException`.
    IllegalArgument,
    /// Another commit came first.
    CommitFailed,
}

#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub fault: Fault,
    pub message: String,
}

impl Fault {
    pub(crate) fn because(self, message: impl Display) -> Error {
        Error { fault: self, message: message.to_string() }
    }
}

/// Returns an error of this [`Fault`], with a formatted message.
macro_rules! fail {
    ($fault:ident, $($message:tt)+) => {
        return Err($crate::error::Fault::$fault.because(format_args!($($message)+)))
    };
}
pub(crate) use fail;
