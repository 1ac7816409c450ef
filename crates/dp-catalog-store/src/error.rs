//! One error for both APIs. Each API gives it its own status and shape.

use std::fmt::{self, Display};

use dp_catalog_metadata as metadata;
use dp_fs::ErrorKind;
use dp_vending::{VendingError, VendingErrorKind};

use crate::kind::Kind;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    BadRequest,
    /// A bad request that a safety rule stopped, and which is therefore audited.
    Unsafe,
    /// A bad request that Gravitino's clients know under this name.
    Illegal(&'static str),
    /// A bad request that Java's Iceberg client expects as `IllegalArgumentException`.
    IllegalArgument,
    Unprocessable,
    TooLarge,
    Unauthenticated,
    Forbidden,
    /// A route or a file is not there.
    Absent,
    WrongMethod,
    Unsupported,
    NotFound(Kind),
    /// The object of a grant or of an ownership is not there.
    NoSuchObject,
    Exists(Kind),
    NotEmpty(Kind),
    InUse(Kind),
    NotInUse(Kind),
    /// The commit surely did not land. Clients then delete the files that they wrote for it.
    CommitFailed,
    CommitUnknown,
    Unavailable,
    /// The user's other requests have taken that user's part of the memory.
    TooManyRequests,
    /// The server lacked the memory or the time, and changed nothing.
    Busy,
    /// The store knows the key that was used, and does not allow this.
    StorageDenied,
    Internal,
}

#[derive(Debug, Clone)]
pub struct Error {
    pub fault: Fault,
    pub message: String,
}

impl Fault {
    pub fn because(self, message: impl Display) -> Error {
        Error { fault: self, message: message.to_string() }
    }
}

/// Returns an error of this [`Fault`], with a formatted message.
#[macro_export]
#[doc(hidden)]
macro_rules! fail_with {
    ($fault:ident $(($subject:expr))?, $($message:tt)+) => {
        return Err($crate::error::Fault::$fault $(($subject))?.because(format_args!($($message)+)))
    };
}
#[doc(inline)]
pub use fail_with as fail;

impl Error {
    /// Java's clients match on this wording.
    pub fn not_found(kind: Kind, name: impl Display) -> Self {
        Fault::NotFound(kind).because(format_args!("{} does not exist: {name}", kind.title()))
    }

    pub fn exists(kind: Kind, name: impl Display) -> Self {
        Fault::Exists(kind).because(format_args!("{} already exists: {name}", kind.title()))
    }

    pub fn internal(cause: impl Display) -> Self {
        Fault::Internal.because(cause)
    }

    pub fn is_refusal(&self) -> bool {
        matches!(self.fault, Fault::Unsafe | Fault::Unauthenticated | Fault::Forbidden)
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<VendingError> for Error {
    fn from(error: VendingError) -> Self {
        let fault = match error.kind() {
            VendingErrorKind::InvalidSettings => Fault::BadRequest,
            VendingErrorKind::ReadOnly => Fault::Forbidden,
            VendingErrorKind::NoIdentity | VendingErrorKind::Unavailable => Fault::Unavailable,
            _ => Fault::Unsafe,
        };
        fault.because(error)
    }
}

impl From<metadata::Error> for Error {
    fn from(error: metadata::Error) -> Self {
        let fault = match error.fault {
            metadata::Fault::BadRequest => Fault::BadRequest,
            metadata::Fault::IllegalArgument => Fault::IllegalArgument,
            metadata::Fault::CommitFailed => Fault::CommitFailed,
        };
        Self { fault, message: error.message }
    }
}

impl From<dp_fs::Error> for Error {
    fn from(error: dp_fs::Error) -> Self {
        match error.kind() {
            ErrorKind::NotFound => Fault::Absent.because(error),
            ErrorKind::InvalidName | ErrorKind::IsADirectory | ErrorKind::NotADirectory => {
                Fault::BadRequest.because(error)
            }
            ErrorKind::PermissionDenied => Fault::StorageDenied.because(error),
            _ => Fault::Unavailable.because(format_args!("the catalog's storage failed: {error}")),
        }
    }
}
