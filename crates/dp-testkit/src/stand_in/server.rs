//! One host of a stand-in: its connections, and what faults do to them.

use std::io::{self, BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::thread;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use super::authority::Bearer;
use super::{Fault, Recorded, Reply, Request, Service, World, wire};
use crate::net::{Acceptor, OpenSockets, lock};
use crate::scripted_http::read_request;

/// A request as a service sees it.
#[derive(Debug)]
pub struct Call<'a> {
    pub(super) request: &'a Request,
    pub(super) route: &'a str,
    pub(super) host: usize,
    pub(super) origin: &'a str,
    pub(super) bearer: Bearer,
    /// How many of the body's bytes an upload session is to keep, if not all.
    pub(super) store_only: Option<usize>,
}

pub(super) struct Host {
    pub(super) url: String,
    sockets: Arc<OpenSockets>,
    _acceptor: Acceptor,
}

impl Host {
    pub(super) fn start<S: Service>(
        world: &Arc<World<S>>,
        index: usize,
        tls: Option<Arc<ServerConfig>>,
    ) -> io::Result<Self> {
        let scheme = if tls.is_some() { "https" } else { "http" };
        let sockets = Arc::new(OpenSockets::default());
        let (world, open) = (Arc::clone(world), Arc::clone(&sockets));
        let acceptor = Acceptor::start(move |socket: TcpStream| {
            let (world, tls, tracked) = (Arc::clone(&world), tls.clone(), open.track(&socket));
            thread::spawn(move || {
                let _tracked = tracked?;
                socket.set_nodelay(true)?;
                let host = (index, scheme);
                match tls.map(ServerConnection::new).transpose().map_err(io::Error::other)? {
                    Some(tls) => world.serve(host, StreamOwned::new(tls, socket)),
                    None => world.serve(host, socket),
                }
            });
        })?;
        Ok(Self {
            url: format!("{scheme}://127.0.0.1:{}", acceptor.port()),
            sockets,
            _acceptor: acceptor,
        })
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.sockets.close_all();
    }
}

/// A new authority's PEM, and a server configuration that it has signed for loopback.
pub(super) fn tls() -> anyhow::Result<(String, Arc<ServerConfig>)> {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.key_usages = vec![rcgen::KeyUsagePurpose::KeyCertSign];
    authority.distinguished_name.push(DnType::CommonName, "dp test authority");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;
    let key = KeyPair::generate()?;
    let mut server = CertificateParams::new(["127.0.0.1".to_owned()])?;
    server.use_authority_key_identifier_extension = true;
    let chain = vec![server.signed_by(&key, &authority)?.der().clone()];
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, PrivatePkcs8KeyDer::from(key.serialize_der()).into())?;
    Ok((authority.pem(), Arc::new(config)))
}

impl<S: Service> World<S> {
    fn serve(&self, (index, scheme): (usize, &str), stream: impl Read + Write) -> io::Result<()> {
        let mut stream = BufReader::new(stream);
        loop {
            let mut request = read_request(&mut stream)?;
            let announced = request.header("content-length").map_or(Ok(0), str::parse);
            if announced != Ok(request.body.len()) || request.header("transfer-encoding").is_some()
            {
                return Ok(());
            }
            // As the client names us, so that the links in a reply lead through its proxy too.
            let origin = format!("{scheme}://{}", request.header("host").unwrap_or_default());
            let host = (index, &*origin);
            let route = match wire::path(&request) {
                path if path == S::HABITS.token_path && host.0 == 0 => "token".to_owned(),
                path if path == S::HABITS.authorize_path && host.0 == 0 => "authorize".to_owned(),
                _ => S::route(&request),
            };
            let planned = lock(&self.faults).get_mut(&route).and_then(|faults| faults.pop_front());
            let fault = planned.unwrap_or(Fault::Pass);
            self.record(&route, &request);
            if let Some(act) = lock(&self.interposed).remove(&route) {
                act(&mut lock(&self.service));
            }
            match &fault {
                Fault::Disconnect => return Ok(()),
                Fault::Stall => return io::copy(&mut stream, &mut io::sink()).map(drop),
                Fault::ExpireTokens => lock(&self.authority).expire_tokens(),
                Fault::CorruptRequest => flip_a_bit(&mut request.body),
                Fault::IgnoreRange => request.headers.retain(|(name, _)| name != "range"),
                _ => {}
            }
            let reply = match &fault {
                Fault::Answer(reply) => reply.clone(),
                Fault::StoreOnly(bytes) => self.carry_out(host, &route, &request, Some(*bytes)),
                _ => self.carry_out(host, &route, &request, None),
            };
            send(stream.get_mut(), reply, fault)?;
        }
    }

    fn record(&self, route: &str, request: &Request) {
        let is_text = request.header("content-type").is_some_and(|kind| {
            kind.starts_with("application/json") || kind.ends_with("form-urlencoded")
        });
        let Request { method, target, headers, body } = request;
        let request = Request {
            method: method.clone(),
            target: target.clone(),
            headers: headers.clone(),
            body: if is_text { body.clone() } else { Vec::new() },
        };
        lock(&self.log).push(Recorded { route: route.to_owned(), request, length: body.len() });
    }

    fn carry_out(
        &self,
        (host, origin): (usize, &str),
        route: &str,
        request: &Request,
        store_only: Option<usize>,
    ) -> Reply {
        let writing = S::contention(route).map(|refusal| self.writing.try_lock().or(Err(refusal)));
        if let Some(Err(refusal)) = writing {
            return refusal;
        }
        let latency = *lock(&self.latency);
        thread::sleep(latency);
        match route {
            "token" => {
                lock(&self.authority).token(request, origin).unwrap_or_else(|refusal| refusal)
            }
            "authorize" => {
                lock(&self.authority).authorize(request).unwrap_or_else(|refusal| refusal)
            }
            _ => {
                let bearer = lock(&self.authority).bearer(request);
                lock(&self.service).answer(&Call {
                    request,
                    route,
                    host,
                    origin,
                    bearer,
                    store_only,
                })
            }
        }
    }
}

/// An error ends the connection.
fn send(stream: &mut impl Write, mut reply: Reply, fault: Fault) -> io::Result<()> {
    let hang_up = || Err(io::ErrorKind::ConnectionAborted.into());
    match &fault {
        Fault::LoseReply => return hang_up(),
        Fault::ReplaceBody(body) => reply.body = (*body).into(),
        Fault::CorruptReply => flip_a_bit(&mut reply.body),
        Fault::ReplaceHeader(name, value) => {
            reply.headers.retain(|(other, _)| other != name);
            reply = reply.header(name, value);
        }
        _ => {}
    }
    // With no length, the body lasts until the connection closes.
    if !matches!(fault, Fault::EndlessReply) {
        let length = reply.body.len();
        reply = reply.header("content-length", length);
    }
    let lines = reply.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n"));
    let head = format!("HTTP/1.1 {} Stand-in\r\n{}\r\n", reply.status, lines.collect::<String>());
    stream.write_all(head.as_bytes())?;
    if let Fault::CutReply(bytes) = fault {
        stream.write_all(&reply.body[..bytes.min(reply.body.len().saturating_sub(1))])?;
        return stream.flush().and_then(|()| hang_up());
    }
    stream.write_all(&reply.body)?;
    if let Fault::EndlessReply = fault {
        io::copy(&mut io::repeat(b' '), stream)?;
    }
    stream.flush()
}

fn flip_a_bit(body: &mut [u8]) {
    if let Some(byte) = body.get_mut(body.len() / 2) {
        *byte ^= 1;
    }
}
