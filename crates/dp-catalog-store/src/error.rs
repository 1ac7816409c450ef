//! One error for both APIs. Each API gives it its own status and shape.

use std::fmt::{self, Display};

use dp_vending::{VendingError, VendingErrorKind};

use crate::store::Kind;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fault {
    BadRequest,
    /// A bad request that a safety rule stopped, and which is therefore audited.
    Unsafe,
    /// A bad request that Gravitino's clients know under this name.
    Illegal(&'static str),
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
    /// The store knows the key that was used, and does not allow this.
    StorageDenied,
    Internal,
}

#[derive(Debug, Clone)]
pub(crate) struct Error {
    pub(crate) fault: Fault,
    pub(crate) message: String,
}

impl Fault {
    pub(crate) fn because(self, message: impl Display) -> Error {
        Error { fault: self, message: message.to_string() }
    }
}

/// Returns an error of this [`Fault`], with a formatted message.
macro_rules! fail {
    ($fault:ident $(($subject:expr))?, $($message:tt)+) => {
        return Err($crate::error::Fault::$fault $(($subject))?.because(format_args!($($message)+)))
    };
}
pub(crate) use fail;

impl Error {
    /// Java's clients match on this wording.
    pub(crate) fn not_found(kind: Kind, name: impl Display) -> Self {
        Fault::NotFound(kind).because(format_args!("{} does not exist: {name}", kind.title()))
    }

    pub(crate) fn exists(kind: Kind, name: impl Display) -> Self {
        Fault::Exists(kind).because(format_args!("{} already exists: {name}", kind.title()))
    }

    pub(crate) fn internal(cause: impl Display) -> Self {
        Fault::Internal.because(cause)
    }

    pub(crate) fn is_refusal(&self) -> bool {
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
