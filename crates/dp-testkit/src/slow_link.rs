//! A slow line to a local port, which keeps a client's steps far enough apart to act between them.

use std::cell::RefCell;
use std::io::{self, BufReader, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use crate::net::{Acceptor, lock};
use crate::scripted_http::{Request, read_request};

const CHUNK: usize = 16 << 10;
const EXTENDED_PASSIVE: &str = "229 Entering Extended Passive Mode (|||";

/// How slow a [`SlowLink`] is, in each direction.
#[derive(Clone, Copy, Debug)]
pub struct Speed {
    /// The time that a byte is under way.
    pub latency: Duration,
    /// The rate that all the link's connections share.
    pub bytes_per_second: u32,
}

/// A free port of `127.0.0.1` that leads slowly to a server's. It stops listening on drop.
#[derive(Debug)]
pub struct SlowLink(Acceptor);

impl SlowLink {
    /// A link for any protocol that has one port.
    pub fn tcp(server_port: u16, speed: Speed) -> Self {
        let line = Line::new(speed);
        Self::serve(move |client| line.relay(&client, server_port, &|reply| reply))
    }

    /// A link for FTP without TLS. Data connections that `EPSV` opens go through it too.
    pub fn ftp(server_port: u16, speed: Speed) -> Self {
        let line = Arc::new(Line::new(speed));
        Self::serve(move |client| {
            line.relay(&client, server_port, &|reply| line.divert_data(&reply).unwrap_or(reply))
        })
    }

    /// A link for plain HTTP. `on_arrival` gets each request once all of it has arrived, and must
    /// call the function that passes it to the server. That returns the status of the reply.
    pub fn http(
        server_port: u16,
        speed: Speed,
        on_arrival: impl Fn(&Request, &dyn Fn() -> Option<u16>) + Send + Sync + 'static,
    ) -> Self {
        let line = Line::new(speed);
        Self::serve(move |mut client| {
            let request = read_request(BufReader::new(&client))?;
            thread::sleep(speed.latency);
            request.body.chunks(CHUNK).for_each(|chunk| line.up.occupy(chunk.len()));
            if has_hung_up(&client)? {
                return Ok(());
            }
            let reply = RefCell::new(Vec::new());
            on_arrival(&request, &|| {
                reply.replace(exchange(server_port, &request).ok()?);
                status_of(&reply.borrow())
            });
            thread::sleep(speed.latency);
            reply.take().chunks(CHUNK).try_for_each(|chunk| {
                line.down.occupy(chunk.len());
                client.write_all(chunk)
            })
        })
    }

    /// The port that clients connect to.
    pub fn port(&self) -> u16 {
        self.0.port()
    }

    fn serve(connect: impl Fn(TcpStream) -> io::Result<()> + Send + Sync + 'static) -> Self {
        let connect = Arc::new(connect);
        let acceptor = Acceptor::start(move |client| {
            let connect = Arc::clone(&connect);
            thread::spawn(move || client.set_nodelay(true).and_then(|()| connect(client)));
        });
        Self(acceptor.expect("a loopback port is free"))
    }
}

struct Line {
    up: Lane,
    down: Lane,
}

impl Line {
    fn new(speed: Speed) -> Self {
        let lane = || Lane { speed, free_at: Mutex::new(Instant::now()) };
        Self { up: lane(), down: lane() }
    }

    fn relay(&self, client: &TcpStream, server_port: u16, edit_reply: Edit<'_>) -> io::Result<()> {
        let server = TcpStream::connect((Ipv4Addr::LOCALHOST, server_port))?;
        server.set_nodelay(true)?;
        thread::scope(|scope| {
            scope.spawn(|| self.up.carry(client, &server, &|request| request));
            self.down.carry(&server, client, edit_reply);
        });
        Ok(())
    }

    /// If `reply` names a data port, returns one that names a port of this line instead.
    fn divert_data(self: &Arc<Self>, reply: &[u8]) -> Option<Vec<u8>> {
        let (before, rest) = str::from_utf8(reply).ok()?.split_once(EXTENDED_PASSIVE)?;
        let (server_port, after) = rest.split_once('|')?;
        let (server_port, line) = (server_port.parse().ok()?, Arc::clone(self));
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).ok()?;
        let port = listener.local_addr().ok()?.port();
        thread::spawn(move || {
            let (client, _) = listener.accept()?;
            drop(listener);
            line.relay(&client, server_port, &|data| data)
        });
        Some(format!("{before}{EXTENDED_PASSIVE}{port}|{after}").into_bytes())
    }
}

type Edit<'a> = &'a (dyn Fn(Vec<u8>) -> Vec<u8> + Sync);

/// One direction of a line.
struct Lane {
    speed: Speed,
    free_at: Mutex<Instant>,
}

impl Lane {
    /// Waits until `len` bytes have had their turn.
    fn occupy(&self, len: usize) {
        let takes = Duration::from_secs(len as u64) / self.speed.bytes_per_second;
        let done_at = {
            let mut free_at = lock(&self.free_at);
            *free_at = Instant::now().max(*free_at) + takes;
            *free_at
        };
        thread::sleep(done_at.saturating_duration_since(Instant::now()));
    }

    fn carry(&self, mut from: &TcpStream, mut to: &TcpStream, edit: Edit<'_>) {
        let (send, under_way) = mpsc::channel::<(Instant, Vec<u8>)>();
        thread::scope(|scope| {
            scope.spawn(move || {
                for (due, bytes) in under_way {
                    thread::sleep(due.saturating_duration_since(Instant::now()));
                    if to.write_all(&bytes).is_err() {
                        break;
                    }
                }
                let _ = to.shutdown(Shutdown::Write);
            });
            let mut buffer = vec![0; CHUNK];
            while let Ok(len @ 1..) = from.read(&mut buffer) {
                self.occupy(len);
                let due = Instant::now() + self.speed.latency;
                if send.send((due, edit(buffer[..len].to_vec()))).is_err() {
                    break;
                }
            }
            drop(send);
        });
    }
}

/// A request whose sender was killed while it was under way does not arrive.
fn has_hung_up(client: &TcpStream) -> io::Result<bool> {
    client.set_nonblocking(true)?;
    let peeked = client.peek(&mut [0]);
    client.set_nonblocking(false)?;
    Ok(peeked.map_or_else(|error| error.kind() != io::ErrorKind::WouldBlock, |len| len == 0))
}

/// One request to a connection, so that the reply ends where the connection does.
fn exchange(server_port: u16, request: &Request) -> io::Result<Vec<u8>> {
    let mut head = format!("{} {} HTTP/1.1\r\n", request.method, request.target);
    head.extend(request.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")));
    let mut server = TcpStream::connect((Ipv4Addr::LOCALHOST, server_port))?;
    // A server may refuse a request before it has read the body, and then reset the connection.
    let _ =
        server.write_all(&[head.as_bytes(), b"connection: close\r\n\r\n", &request.body].concat());
    let mut reply = Vec::new();
    let _ = server.read_to_end(&mut reply);
    Ok(reply)
}

fn status_of(reply: &[u8]) -> Option<u16> {
    let reply = reply.strip_prefix(b"HTTP/1.1 100 Continue\r\n\r\n").unwrap_or(reply);
    str::from_utf8(reply.strip_prefix(b"HTTP/1.1 ")?.get(..3)?).ok()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use std::io::BufRead;

    use super::*;
    use crate::{Reply, ScriptedHttp, pattern};

    const SPEED: Speed = Speed { latency: Duration::from_millis(20), bytes_per_second: 1 << 20 };

    fn server(mut serve: impl FnMut(TcpStream) -> io::Result<()> + Send + 'static) -> Acceptor {
        Acceptor::start(move |client| serve(client).expect("it serves")).expect("it listens")
    }

    #[test]
    fn the_data_of_ftp_arrives_whole_and_no_faster_than_the_line() -> io::Result<()> {
        let data = server(|mut client| client.write_all(&pattern(1, 100 << 10)));
        let reply = format!("{EXTENDED_PASSIVE}{}|)\r\n", data.port());
        let control = server(move |mut client| client.write_all(reply.as_bytes()));
        let link = SlowLink::ftp(control.port(), SPEED);

        let mut reply = String::new();
        BufReader::new(TcpStream::connect((Ipv4Addr::LOCALHOST, link.port()))?)
            .read_line(&mut reply)?;
        let port = reply.split('|').find_map(|field| field.parse::<u16>().ok()).expect("a port");
        let (started, mut bytes) = (Instant::now(), Vec::new());
        TcpStream::connect((Ipv4Addr::LOCALHOST, port))?.read_to_end(&mut bytes)?;
        assert_eq!(bytes, pattern(1, 100 << 10));
        assert!(started.elapsed() >= Duration::from_millis(110));
        Ok(())
    }

    #[test]
    fn a_request_and_its_status_are_shown_before_the_client_has_its_reply() -> io::Result<()> {
        let server = ScriptedHttp::start(|_, request| Reply::new(201, request.body.clone()));
        let port = server.url().rsplit(':').find_map(|port| port.parse().ok()).expect("a port");
        let (show, shown) = mpsc::channel();
        let link = SlowLink::http(port, SPEED, move |request, pass_on| {
            show.send((request.target.clone(), pass_on())).expect("the test listens");
        });

        let mut client = TcpStream::connect((Ipv4Addr::LOCALHOST, link.port()))?;
        client.write_all(b"PUT /key HTTP/1.1\r\ncontent-length: 4\r\n\r\nbody")?;
        assert!(io::read_to_string(client)?.ends_with("\r\n\r\nbody"));
        assert_eq!(shown.try_recv(), Ok(("/key".to_owned(), Some(201))));
        Ok(())
    }
}
