//! An SSH connection to a server whose host key was accepted.

use std::net::Shutdown;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use dp_fs::{Error, ErrorKind, Result};
use russh::client::{self, Config, DisconnectReason, Handle, Msg, RemoteDisconnectInfo};
use russh::keys::{Algorithm, PublicKeyOrCertificate};
use russh::{ChannelMsg, ChannelStream, Disconnect, Names, cipher};
use tokio::net::TcpStream;

use crate::error::{connection_lost, from_ssh, turned_away};
use crate::host_keys::Trust;
use crate::read_ahead::ReadAhead;

/// As much as a session may have under way.
const CHANNEL_WINDOW: u32 = 16 * 1024 * 1024;
const LONGEST_SILENCE: Duration = Duration::from_secs(30);
const GOODBYE_POLL: Duration = Duration::from_millis(1);
/// AES-GCM comes first, since processors speed it up.
const CIPHERS: &[cipher::Name] = &[
    cipher::AES_128_GCM,
    cipher::AES_256_GCM,
    cipher::CHACHA20_POLY1305,
    cipher::AES_256_CTR,
    cipher::AES_192_CTR,
    cipher::AES_128_CTR,
];

pub(crate) struct Transport {
    pub(crate) ssh: Handle<Listener>,
    heard: Arc<Heard>,
    _socket: Socket,
}

/// Why there is no connection.
#[derive(Debug)]
pub(crate) enum Failure {
    /// The host key is not trusted.
    Untrusted(Algorithm, Error),
    Other(Error),
}

impl Transport {
    /// Connects, and asks for a host key of one of `algorithms`, best first.
    pub(crate) async fn connect(
        address: (&str, u16),
        trust: &Arc<Trust>,
        algorithms: &[Algorithm],
        timeout: Duration,
    ) -> Result<Self, Failure> {
        let (stream, socket) = dial(address).await.map_err(|error| {
            let error = Error::new(ErrorKind::Temporary, format_args!("cannot connect: {error}"));
            Failure::Other(error.with_advice("check the host and the port"))
        })?;
        let certified = if trust.has_authorities() { algorithms.to_vec() } else { Vec::new() };
        let mut config = Config::default();
        config.window_size = CHANNEL_WINDOW;
        config.preferred.key = algorithms.to_vec().into();
        config.preferred.host_key_certificates = certified.into();
        config.preferred.cipher = CIPHERS.into();
        // Keepalives hold firewalls open. The core's timeouts decide when a server is gone.
        config.keepalive_interval = Some(timeout.clamp(Duration::from_secs(1), LONGEST_SILENCE));
        config.keepalive_max = 0;
        let heard = Arc::<Heard>::default();
        let listener = Listener { trust: Arc::clone(trust), heard: Arc::clone(&heard) };
        // The window, and as much again for the framing of small packets.
        let stream = ReadAhead::new(stream, 2 * CHANNEL_WINDOW as usize);
        let ssh = client::connect_stream(Arc::new(config), stream, listener).await?;
        Ok(Self { ssh, heard, _socket: socket })
    }

    pub(crate) async fn open_sftp(&self) -> Result<ChannelStream<Msg>> {
        let mut channel = self.ssh.channel_open_session().await.map_err(from_ssh)?;
        channel.request_subsystem(true, "sftp").await.map_err(from_ssh)?;
        loop {
            match channel.wait().await.ok_or_else(connection_lost)? {
                ChannelMsg::Success => return Ok(channel.into_stream()),
                ChannelMsg::Failure => {
                    return Err(Error::new(ErrorKind::Unsupported, "the server offers no SFTP")
                        .with_advice("have its `sftp` subsystem enabled for this account"));
                }
                _ => {}
            }
        }
    }

    pub(crate) fn is_openssh(&self) -> bool {
        self.heard.is_openssh.get() == Some(&true)
    }

    /// What the server said as it hung up.
    pub(crate) fn farewell(&self) -> Option<&RemoteDisconnectInfo> {
        self.heard.farewell.get()
    }

    /// The farewell as the end of a sentence, or nothing.
    pub(crate) fn last_words(&self) -> String {
        self.farewell().map(|said| format!(", saying `{}`", said.message)).unwrap_or_default()
    }

    /// Explains a failure to start SFTP. A server that counts sessions for each user can do so
    /// only once it has accepted the login.
    pub(crate) fn explain_start(&self, error: Error) -> Error {
        if error.kind() != ErrorKind::Temporary {
            return error;
        }
        turned_away(format_args!(
            "the server accepted the login and gave it no session{}",
            self.last_words()
        ))
    }

    pub(crate) async fn disconnect(&self) {
        if self.ssh.disconnect(Disconnect::ByApplication, "", "").await.is_ok() {
            // The message is only queued, and would be lost with the socket.
            while !self.ssh.is_closed() {
                tokio::time::sleep(GOODBYE_POLL).await;
            }
        }
    }
}

/// Ends the connection when dropped, even while the library's task waits for a silent server.
struct Socket(std::net::TcpStream);

impl Drop for Socket {
    fn drop(&mut self) {
        drop(self.0.shutdown(Shutdown::Both));
    }
}

async fn dial(address: (&str, u16)) -> std::io::Result<(TcpStream, Socket)> {
    let stream = TcpStream::connect(address).await?.into_std()?;
    stream.set_nodelay(true)?;
    let socket = Socket(stream.try_clone()?);
    Ok((TcpStream::from_std(stream)?, socket))
}

#[derive(Default)]
struct Heard {
    is_openssh: OnceLock<bool>,
    farewell: OnceLock<RemoteDisconnectInfo>,
}

pub(crate) struct Listener {
    trust: Arc<Trust>,
    heard: Arc<Heard>,
}

impl client::Handler for Listener {
    type Error = Failure;

    async fn check_server_key(&mut self, shown: &PublicKeyOrCertificate) -> Result<bool, Failure> {
        let algorithm = match shown {
            PublicKeyOrCertificate::PublicKey { key, .. } => key.algorithm(),
            PublicKeyOrCertificate::Certificate(certificate) => certificate.algorithm(),
        };
        self.trust.check(shown).map(|()| true).map_err(|error| Failure::Untrusted(algorithm, error))
    }

    async fn kex_done(
        &mut self,
        _: Option<&[u8]>,
        _: &Names,
        session: &mut client::Session,
    ) -> Result<(), Failure> {
        self.heard
            .is_openssh
            .get_or_init(|| session.remote_sshid().starts_with(b"SSH-2.0-OpenSSH"));
        Ok(())
    }

    async fn disconnected(&mut self, reason: DisconnectReason<Failure>) -> Result<(), Failure> {
        match reason {
            DisconnectReason::ReceivedDisconnect(farewell) => {
                self.heard.farewell.get_or_init(|| farewell);
                Ok(())
            }
            DisconnectReason::Error(failure) => Err(failure),
        }
    }
}

impl From<russh::Error> for Failure {
    fn from(error: russh::Error) -> Self {
        Self::Other(from_ssh(error))
    }
}
