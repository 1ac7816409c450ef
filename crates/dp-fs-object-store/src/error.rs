//! dp's errors in object_store's terms.

use std::fmt::Display;

use dp_fs::ErrorKind;
use object_store::Error;
use object_store::path::Path;

pub(crate) const STORE: &str = "dp";

/// The variant that fits the error's kind, with the error as its source.
pub(crate) fn convert(error: dp_fs::Error, location: &Path) -> Error {
    let (kind, path, source) = (error.kind(), location.to_string(), Box::new(error));
    match kind {
        ErrorKind::NotFound => Error::NotFound { path, source },
        ErrorKind::AlreadyExists => Error::AlreadyExists { path, source },
        ErrorKind::Changed => Error::Precondition { path, source },
        ErrorKind::NotModified => Error::NotModified { path, source },
        ErrorKind::PermissionDenied => Error::PermissionDenied { path, source },
        ErrorKind::Unauthenticated | ErrorKind::ResolverFailed => {
            Error::Unauthenticated { path, source }
        }
        ErrorKind::Unsupported => Error::NotSupported { source },
        _ => Error::Generic { store: STORE, source },
    }
}

/// For an operation on an existing object. A folder is none, and neither is a path below a file.
pub(crate) fn convert_lookup(error: dp_fs::Error, location: &Path) -> Error {
    match error.kind() {
        ErrorKind::IsADirectory | ErrorKind::NotADirectory => {
            convert(error.with_kind(ErrorKind::NotFound), location)
        }
        _ => convert(error, location),
    }
}

/// A request that this crate turns down itself.
pub(crate) fn refuse(
    kind: ErrorKind,
    operation: &'static str,
    location: &Path,
    reason: impl Display,
) -> Error {
    convert(dp_fs::Error::new(kind, reason).during(operation, location), location)
}
