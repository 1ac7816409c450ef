//! A proxy that makes loopback behave like a path with a long round trip.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

/// It has an address of its own and the server's ports, since FTP names ports under TLS.
pub const ADDRESS: Ipv4Addr = Ipv4Addr::new(127, 0, 0, 2);
/// The time that it adds to each request and its reply.
pub const ROUND_TRIP: Duration = Duration::from_millis(50);
/// The most bytes that one connection sends in a round trip, as on a path with well-tuned TCP.
const WINDOW: usize = 64 << 20;
const CHUNK: usize = 256 << 10;

/// Bytes and when they were sent. No bytes mean the end.
type Chunk = (Instant, Vec<u8>);

/// Forwards `port` to the same port of `127.0.0.1` until the process ends.
pub fn forward(port: u16) -> Result<()> {
    let listener = TcpListener::bind((ADDRESS, port))
        .with_context(|| format!("cannot listen on {ADDRESS}:{port}"))?;
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            thread::spawn(move || connect(&client, port));
        }
    });
    Ok(())
}

fn connect(client: &TcpStream, port: u16) -> io::Result<()> {
    // A client may send one round trip after it dials, and the server accepts half of one later.
    let established = Instant::now() + ROUND_TRIP;
    let (to_server, from_client) = mpsc::channel();
    let (to_client, from_server) = mpsc::channel();
    thread::scope(|scope| {
        sleep_until(established);
        scope.spawn(move || send(client, &to_server));
        sleep_until(established + ROUND_TRIP / 2);
        let outcome = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).map(|server| {
            let server = &server;
            thread::scope(|scope| {
                scope.spawn(move || send(server, &to_client));
                scope.spawn(move || deliver(&from_client, server));
                deliver(&from_server, client);
            });
        });
        client.shutdown(Shutdown::Both).and(outcome)
    })
}

fn send(mut from: &TcpStream, path: &Sender<Chunk>) {
    let mut buffer = vec![0; CHUNK];
    let mut unacknowledged = VecDeque::<(Instant, usize)>::new();
    let mut in_flight = 0;
    loop {
        while in_flight >= WINDOW
            && let Some((sent, len)) = unacknowledged.pop_front()
        {
            sleep_until(sent + ROUND_TRIP);
            in_flight -= len;
        }
        let len = from.read(&mut buffer).unwrap_or(0);
        let sent = Instant::now();
        if path.send((sent, buffer[..len].to_vec())).is_err() || len == 0 {
            return;
        }
        unacknowledged.push_back((sent, len));
        in_flight += len;
    }
}

fn deliver(path: &Receiver<Chunk>, mut to: &TcpStream) {
    let _ = to.set_nodelay(true);
    for (sent, bytes) in path {
        sleep_until(sent + ROUND_TRIP / 2);
        if bytes.is_empty() || to.write_all(&bytes).is_err() {
            break;
        }
    }
    let _ = to.shutdown(Shutdown::Write);
}

fn sleep_until(moment: Instant) {
    thread::sleep(moment.saturating_duration_since(Instant::now()));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_first_reply_takes_two_round_trips_and_arrives_whole() -> Result<()> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let port = listener.local_addr()?.port();
        forward(port)?;
        thread::spawn(move || {
            let (server, _) = listener.accept()?;
            io::copy(&mut &server, &mut &server)
        });

        let started = Instant::now();
        let mut client = TcpStream::connect((ADDRESS, port))?;
        client.write_all(b"echo")?;
        client.shutdown(Shutdown::Write)?;
        assert_eq!(io::read_to_string(client)?, "echo");
        assert!(started.elapsed() >= 2 * ROUND_TRIP);
        Ok(())
    }
}
