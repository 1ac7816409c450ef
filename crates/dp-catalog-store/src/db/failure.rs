//! What the driver's errors mean, and how long an answer may take.

use std::time::Duration;

use crate::error::{Error, Fault, Result, fail};

const TIMEOUT: Duration = Duration::from_secs(60);

pub(super) async fn in_time<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    match tokio::time::timeout(TIMEOUT, work).await {
        Ok(finished) => finished,
        Err(_) => fail!(Unavailable, "the database did not answer within {TIMEOUT:?}"),
    }
}

pub(super) fn sql_state(error: &sqlx::Error) -> String {
    error.as_database_error().and_then(|error| error.code()).unwrap_or_default().into_owned()
}

pub(super) fn is_disconnected(error: &sqlx::Error) -> bool {
    matches!(error, sqlx::Error::Io(_)) || sql_state(error).starts_with("57P")
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        if is_disconnected(&error) || matches!(error, sqlx::Error::PoolTimedOut) {
            Fault::Unavailable.because(format_args!("the database does not answer: {error}"))
        } else if error.as_database_error().is_some_and(|error| error.is_unique_violation()) {
            Fault::CommitFailed.because("another request has just taken that name")
        } else {
            Self::internal(error)
        }
    }
}
