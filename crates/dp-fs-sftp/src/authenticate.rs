//! Proving who we are. The key and the password are each presented at most once.

use std::sync::Arc;
use std::time::Duration;

use dp_fs::connector::speaks_of_connection_limit;
use dp_fs::{Error, ErrorKind, Result};
use dp_security::Credentials;
use russh::client::{AuthResult, KeyboardInteractiveAuthResponse as Interaction, Prompt};
use russh::keys::{PrivateKey, PrivateKeyWithHashAlg};
use russh::{Disconnect, MethodKind, MethodSet};
use tokio::time::{Instant, timeout_at};

use crate::error::{from_ssh, turned_away};
use crate::private_key;
use crate::prompts::asks_for_password;
use crate::transport::Transport;

/// Stops a server that sends notice after notice.
const MOST_INTERACTIONS: usize = 16;

/// One attempt to log in.
pub(crate) struct Attempt<'a> {
    username: &'a str,
    /// The secrets that have not been presented yet.
    key: Option<PrivateKey>,
    password: Option<&'a str>,
    /// What the server has refused, in words.
    refused: Vec<&'static str>,
    started: Instant,
    timeout: Duration,
}

impl<'a> Attempt<'a> {
    /// Checks `credentials` before the server is contacted. `timeout` is the whole login's.
    pub(crate) async fn prepare(credentials: &'a Credentials, timeout: Duration) -> Result<Self> {
        let started = Instant::now();
        let username = credentials.require(Credentials::USERNAME)?;
        let key = private_key::decode(credentials).await?;
        let password = credentials.get(Credentials::PASSWORD);
        if key.is_none() && password.is_none() {
            let found = credentials.key_names();
            return Err(Error::new(
                ErrorKind::ResolverFailed,
                format_args!("the credentials have no `password` or `privateKey`; found: {found}"),
            ));
        }
        Ok(Self { username, key, password, refused: Vec::new(), started, timeout })
    }

    pub(crate) async fn run(mut self, transport: &mut Transport) -> Result<()> {
        let mut outcome = transport.ssh.authenticate_none(self.username).await.map_err(from_ssh)?;
        let mut presented = None;
        while let AuthResult::Failure { remaining_methods: methods, partial_success } = outcome {
            if methods.is_empty() && transport.ssh.is_closed() {
                return Err(self.hung_up(transport, presented));
            }
            self.refused.extend(presented.filter(|_| !partial_success).map(Secret::name));
            (presented, outcome) =
                if let Some(key) = self.key.take_if(|_| methods.contains(&MethodKind::PublicKey)) {
                    (Some(Secret::Key), self.present_key(transport, key).await?)
                } else if let Some(password) =
                    self.password.take_if(|_| methods.contains(&MethodKind::Password))
                {
                    let reply = transport.ssh.authenticate_password(self.username, password);
                    (Some(Secret::Password), self.verdict(reply).await?.map_err(from_ssh)?)
                } else if methods.contains(&MethodKind::KeyboardInteractive)
                    && (self.password.is_some() || partial_success)
                {
                    self.interact(transport).await?
                } else {
                    return Err(self.out_of_methods(&methods));
                };
        }
        Ok(())
    }

    async fn present_key(&self, transport: &mut Transport, key: PrivateKey) -> Result<AuthResult> {
        let hash = match key.algorithm().is_rsa() {
            true => transport.ssh.best_supported_rsa_hash().await.map_err(from_ssh)?.flatten(),
            false => None,
        };
        let key = PrivateKeyWithHashAlg::new(Arc::new(key), hash);
        transport.ssh.authenticate_publickey(self.username, key).await.map_err(from_ssh)
    }

    /// Answers the one password prompt, and notices that ask nothing.
    async fn interact(
        &mut self,
        transport: &mut Transport,
    ) -> Result<(Option<Secret>, AuthResult)> {
        let mut presented = None;
        let mut reply =
            transport.ssh.authenticate_keyboard_interactive_start(self.username, None).await;
        for _ in 0..MOST_INTERACTIONS {
            let prompts = match reply {
                Ok(Interaction::Success) => return Ok((presented, AuthResult::Success)),
                Ok(Interaction::Failure { remaining_methods, .. }) if presented.is_none() => {
                    return Err(self.out_of_methods(&remaining_methods));
                }
                Ok(Interaction::Failure { remaining_methods, partial_success }) => {
                    let outcome = AuthResult::Failure { remaining_methods, partial_success };
                    return Ok((presented, outcome));
                }
                Ok(Interaction::InfoRequest { prompts, .. }) => prompts,
                Err(_) => return Err(self.hung_up(transport, presented)),
            };
            let mut answers = Vec::new();
            if !prompts.is_empty() {
                let password =
                    self.password.take_if(|_| asks_for_password(&prompts, self.username));
                answers.push(password.ok_or_else(|| self.unanswerable(&prompts))?.to_owned());
                presented = Some(Secret::Password);
            }
            let answered = transport.ssh.authenticate_keyboard_interactive_respond(answers);
            reply =
                if presented.is_some() { self.verdict(answered).await? } else { answered.await };
        }
        Err(refusal("the server's login dialogue does not end"))
    }

    /// Waits for the answer to a password. A long silence counts as a refusal: the core would
    /// retry its own timeout, and present the password again.
    async fn verdict<T>(&self, reply: impl Future<Output = T>) -> Result<T> {
        let patience = (self.timeout / 10 * 9).saturating_sub(self.started.elapsed());
        let deadline = Instant::now().checked_add(patience.max(self.timeout / 2));
        let Some(deadline) = deadline else { return Ok(reply.await) };
        timeout_at(deadline, reply).await.map_err(|_| {
            refusal("the server gave no verdict on the password")
                .with_advice("log in by hand to see whether it has expired, or raise `timeout`")
        })
    }

    fn hung_up(&self, transport: &Transport, presented: Option<Secret>) -> Error {
        let farewell = transport.farewell();
        let said = transport.last_words();
        let is_busy = farewell.is_some_and(|said| {
            matches!(said.reason_code, Disconnect::TooManyConnections)
                || speaks_of_connection_limit(&said.message)
        });
        match presented {
            Some(secret) if !is_busy && (secret == Secret::Password || farewell.is_some()) => {
                let (name, username) = (secret.name(), self.username);
                refusal(format_args!("the server hung up after the {name} of `{username}`{said}"))
            }
            _ => turned_away(format_args!("the server hung up{said}")),
        }
    }

    fn unanswerable(&self, prompts: &[Prompt]) -> Error {
        if asks_for_password(prompts, self.username) {
            return refusal("the server asks for a password, and none is left to present")
                .with_advice("check that the resolver supplies the current `password`");
        }
        let questions: Vec<_> = prompts.iter().map(|prompt| prompt.prompt.trim()).collect();
        refusal(format_args!(
            "the server asks `{}`, which is not the password prompt",
            questions.join("` and `")
        ))
        .with_advice("change an expired password by hand; in place of one-time codes, use a key")
    }

    fn out_of_methods(&self, methods: &MethodSet) -> Error {
        let username = self.username;
        if !self.refused.is_empty() {
            let secrets = self.refused.join(" and the ");
            return refusal(format_args!("the server refused the {secrets} of `{username}`"))
                .with_advice("check the user name, and that the secret is the current one");
        }
        let methods: Vec<&str> = methods.iter().map(Into::into).collect();
        refusal(format_args!("the server wants `{username}` to log in by: {}", methods.join(", ")))
            .with_advice("supply `privateKey` for publickey, and `password` for the others")
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Secret {
    Key,
    Password,
}

impl Secret {
    fn name(self) -> &'static str {
        match self {
            Self::Key => "private key",
            Self::Password => "password",
        }
    }
}

fn refusal(message: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Unauthenticated, message)
}
