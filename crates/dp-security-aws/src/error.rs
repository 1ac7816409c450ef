use std::error::Error;
use std::fmt::Display;

use aws_smithy_runtime_api::client::orchestrator::HttpResponse;
use aws_smithy_runtime_api::client::result::SdkError;
use aws_smithy_types::error::metadata::ProvideErrorMetadata;
use dp_security::store::{causes, quote};
use dp_security::{Credentials, CredentialsError};

/// The codes with which a service refuses the caller's keys or web identity token.
const BAD_LOGIN: &[&str] = &[
    "ExpiredToken",
    "ExpiredTokenException",
    "IDPRejectedClaim",
    "IncompleteSignature",
    "IncompleteSignatureException",
    "InvalidAccessKeyId",
    "InvalidClientTokenId",
    "InvalidIdentityToken",
    "InvalidSignatureException",
    "InvalidToken",
    "InvalidTokenId",
    "SignatureDoesNotMatch",
    "UnrecognizedClientException",
];

/// The codes of passing trouble that come with the status 400.
const BUSY: &[&str] =
    &["IDPCommunicationError", "RequestLimitExceeded", "Throttling", "ThrottlingException"];

/// Why a call to AWS failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum AwsErrorKind {
    /// A setting or an argument is wrong. Nothing was sent.
    InvalidInput,
    /// The calling key or the web identity token could not be had. Nothing was sent.
    NoLogin,
    /// The service refused that key or token, and its resolver had none that worked.
    LoginRejected,
    /// The service refused the request, and will until the set-up changes.
    Refused,
    /// The service could not be reached, is busy, or sent a reply that cannot be used.
    Unavailable,
}

/// A failed call to AWS. It holds no secret.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct AwsError {
    kind: AwsErrorKind,
    code: Option<String>,
    message: String,
}

impl AwsError {
    /// What went wrong.
    pub fn kind(&self) -> AwsErrorKind {
        self.kind
    }

    /// The service's own code, such as `AccessDenied` or `PackedPolicyTooLarge`.
    pub fn code(&self) -> Option<&str> {
        self.code.as_deref()
    }

    pub(crate) fn new(kind: AwsErrorKind, message: impl Display) -> Self {
        Self { kind, code: None, message: message.to_string() }
    }

    pub(crate) fn invalid(message: impl Display) -> Self {
        Self::new(AwsErrorKind::InvalidInput, message)
    }

    pub(crate) fn no_login(cause: impl Display) -> Self {
        Self::new(AwsErrorKind::NoLogin, format_args!("there is no login: {cause}"))
    }

    /// Keeps nothing of the request or the reply but a code and one line that is safe to print.
    pub(crate) fn from_sdk<E>(error: &SdkError<E, HttpResponse>, login: &Credentials) -> Self
    where
        E: ProvideErrorMetadata + Error + 'static,
    {
        let safe = |text: &str| {
            let secrets = [Credentials::SECRET_KEY, Credentials::SESSION_TOKEN, Credentials::TOKEN];
            quote(text, secrets.into_iter().filter_map(|key| login.get(key)))
        };
        let unavailable = |message| Self::new(AwsErrorKind::Unavailable, message);
        let Some(status) = error.raw_response().map(HttpResponse::status) else {
            return unavailable(format!("the service cannot be reached: {}", safe(&causes(error))));
        };
        let Some(code) = error.code() else {
            if matches!(status.as_u16(), 401 | 403) {
                let message = format!(
                    "access is denied with status {status} and no code; check the login and its rights"
                );
                return Self::new(AwsErrorKind::LoginRejected, message);
            }
            return unavailable(format!(
                "the reply, with status {status}, is cut off, over 2 MiB or not from AWS; check \
                 the endpoint"
            ));
        };
        // After its first line, a signature's refusal quotes the request.
        let said = error.message().and_then(|said| said.lines().next()).unwrap_or_default();
        // MinIO denies access to a wrong key, where AWS names the caller whom it has recognised.
        let denies_key = code == "AccessDenied" && !said.to_lowercase().contains("not authorized");
        let (kind, advice) = if BAD_LOGIN.contains(&code) || denies_key {
            (AwsErrorKind::LoginRejected, "; check the login and this machine's clock")
        } else if BUSY.contains(&code) || status.is_server_error() || status.as_u16() == 429 {
            (AwsErrorKind::Unavailable, "; try again later")
        } else if code.contains("NotFound") {
            (AwsErrorKind::Refused, "; check the name and the region")
        } else {
            (AwsErrorKind::Refused, "")
        };
        let (code, said) = (safe(code), safe(said.trim_end_matches('.')));
        let message = format!("{}{advice}", format!("{code}: {said}").trim_end_matches([':', ' ']));
        Self { kind, code: Some(code), message }
    }
}

impl From<AwsError> for CredentialsError {
    /// Never "not configured", by which a chain would move on to another identity.
    fn from(error: AwsError) -> Self {
        match error.kind {
            AwsErrorKind::InvalidInput => Self::invalid(error),
            _ => Self::failed(error),
        }
    }
}
