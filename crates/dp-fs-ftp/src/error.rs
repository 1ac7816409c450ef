//! What a refusal or a fault means to the core.

use std::fmt::Display;

use dp_fs::connector::speaks_of_connection_limit;
use dp_fs::{Error, ErrorKind};
use suppaftp::{FtpError, ReplyTooLarge};

use crate::reply::Reply;

/// A lost connection, after which another may work.
pub(crate) fn broken(cause: impl Display) -> Error {
    Error::new(ErrorKind::Temporary, format_args!("the connection failed: {cause}"))
}

/// A failed write whose cause the server keeps to itself. Another attempt would fail alike.
pub(crate) fn probably_full(sign: impl Display) -> Error {
    Error::new(ErrorKind::Other, sign)
        .with_advice("its disk or the account's quota is probably full, so free some space there")
}

pub(crate) fn malformed(text: impl Display) -> Error {
    Error::new(ErrorKind::Other, format_args!("the server's reply makes no sense: {text}"))
}

pub(crate) fn from_library(error: FtpError) -> Error {
    match error {
        FtpError::ConnectionError(cause)
            if cause.get_ref().is_some_and(|cause| cause.is::<ReplyTooLarge>()) =>
        {
            Error::new(ErrorKind::Other, cause)
        }
        FtpError::ConnectionError(cause) => broken(cause),
        FtpError::UnexpectedResponse(response) => {
            Reply::parse(response.body).map_or_else(|error| error, |reply| reply.refusal())
        }
        // The library says the same of a reply that was cut off within its code.
        FtpError::BadResponse => broken("the reply was cut off, or is not FTP")
            .with_advice("check that an FTP server listens on this port"),
        other => malformed(other).with_advice("check that an FTP server listens on this port"),
    }
}

impl Reply {
    /// The error that the reply stands for, as far as its code and words tell.
    pub(crate) fn refusal(&self) -> Error {
        let kind = match self.code {
            ..400 => return malformed(self),
            // Before the codes, since servers report it with those of faults that pass.
            _ if self.is_out_of_space() => {
                return self.error(ErrorKind::Other).with_advice(
                    "its disk or the account's quota is full, so free some space there",
                );
            }
            // This is all that vsftpd and Pure-FTPd say of a full disk.
            450 | 451
                if self
                    .mentions(&["failure writing to local file", "error during write to file"]) =>
            {
                return probably_full(format_args!("the server said: {self}"));
            }
            // ProFTPD says "not permitted" of a data connection that broke in its handshake.
            421 | 425 | 426 => ErrorKind::Temporary,
            _ if self.is_denial() => ErrorKind::PermissionDenied,
            530 => ErrorKind::Unauthenticated,
            // 522 refuses a data connection whose TLS session has expired.
            400..500 | 522 => ErrorKind::Temporary,
            _ if self.is_bad_name() => ErrorKind::InvalidName,
            _ if self.is_unknown_command() => ErrorKind::Unsupported,
            532 | 550 | 553 => ErrorKind::PermissionDenied,
            _ => ErrorKind::Other,
        };
        self.error(kind)
    }

    /// The error for a refusal between the greeting and the password.
    pub(crate) fn login_refusal(&self) -> Error {
        if self.is_connection_limit() {
            let fault = format_args!("the server is at its limit of connections, and said: {self}");
            return Error::new(ErrorKind::Temporary, fault)
                .with_advice("close other connections to it, or lower `max-connections`");
        }
        match self.code {
            120 => self.error(ErrorKind::Temporary),
            332 => self.error(ErrorKind::Unsupported).with_advice("accounts are not supported"),
            430 | 530 => self.error(ErrorKind::Unauthenticated),
            _ => self.refusal(),
        }
    }

    pub(crate) fn error(&self, kind: ErrorKind) -> Error {
        Error::new(kind, format_args!("the server said: {self}"))
    }

    /// Whether the cause may be what is or is not at the path. Servers give 550 for anything.
    pub(crate) fn may_be_about_the_path(&self) -> bool {
        matches!(self.code, 450 | 451 | 501 | 521 | 550 | 553) && !self.is_bad_name()
    }

    pub(crate) fn is_denial(&self) -> bool {
        self.gives_reason(&[
            "permission denied",
            "access denied",
            "is denied",
            "not permitted",
            "not enough privileges",
        ])
    }

    fn is_bad_name(&self) -> bool {
        self.gives_reason(&[
            "prohibited file name",
            "prohibited directory name",
            "invalid directory name",
            "name too long",
        ])
    }

    fn is_out_of_space(&self) -> bool {
        matches!(self.code, 452 | 552)
            || self.gives_reason(&[
                "no space left",
                "quota exceeded",
                "disk full",
                "not enough space",
            ])
    }

    /// Like `mentions`, but not in a path that the reply repeats.
    fn gives_reason(&self, phrases: &[&str]) -> bool {
        let text = String::from_utf8_lossy(self.argument()).to_lowercase();
        let reasons = text.split(": ").filter(|part| !part.contains('/'));
        reasons.into_iter().any(|part| phrases.iter().any(|phrase| part.contains(phrase)))
    }

    /// ProFTPD and others refuse one connection too many with the 530 of a wrong password.
    fn is_connection_limit(&self) -> bool {
        speaks_of_connection_limit(&self.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reply(text: &str) -> Reply {
        Reply::parse(format!("{text}\r\n").into_bytes()).unwrap()
    }

    #[test]
    fn only_a_refused_password_is_unauthenticated() {
        for limit in [
            "421 There are too many connections from your internet address.",
            "421 Service not available",
            "530 Sorry, the maximum number of clients (2) for this user are already connected.",
            "530 Sorry, you may not connect more than one time.",
            "530-Hello\r\n530 Connection limit reached",
        ] {
            assert_eq!(reply(limit).login_refusal().kind(), ErrorKind::Temporary, "{limit}");
        }
        for refusal in [
            "530 Login incorrect.",
            "530 Permission denied.",
            "530 Maximum login attempts. Disconnecting.",
            "530 Too many failed logins for this user",
            "430 Invalid username or password",
        ] {
            let kind = reply(refusal).login_refusal().kind();
            assert_eq!(kind, ErrorKind::Unauthenticated, "{refusal}");
        }
    }

    #[test]
    fn a_repeated_path_is_not_a_reason() {
        assert!(reply("550 /in/a.csv: Permission denied").is_denial());
        assert!(!reply("550 /in/permission denied.txt: No such file or directory").is_denial());
    }
}
