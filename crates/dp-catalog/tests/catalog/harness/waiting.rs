//! Waiting for a server, and talking to it by hand.

use std::net::TcpStream;
use std::time::{Duration, Instant};

use super::Server;

pub(crate) fn connect(server: &Server) -> TcpStream {
    TcpStream::connect(server.url.split_once("://").unwrap().1).unwrap()
}

#[track_caller]
pub(crate) fn eventually(mut is_so: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !is_so() {
        assert!(Instant::now() < deadline);
        std::thread::sleep(Duration::from_millis(50));
    }
}
