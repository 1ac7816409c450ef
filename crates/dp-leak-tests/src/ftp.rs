//! An FTP server with an empty folder, and an answer to the password that a scene chooses.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::thread;

/// Serves one session, and returns its port.
pub(crate) fn serve_once(verdict: String) -> u16 {
    let (listener, port) = listen();
    thread::spawn(move || converse(&listener.accept()?.0, &verdict));
    port
}

pub(crate) fn listen() -> (TcpListener, u16) {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("a loopback port is free");
    let port = listener.local_addr().expect("the listener is bound").port();
    (listener, port)
}

fn converse(mut control: &TcpStream, verdict: &str) -> io::Result<()> {
    let (data, data_port) = listen();
    let passive = format!("229 Ok (|||{data_port}|)");
    control.write_all(b"220 Ready\r\n")?;
    for line in BufReader::new(control).lines() {
        let reply = match line?.split(' ').next() {
            Some("USER") => "331 Go on",
            Some("PASS") => verdict,
            Some("TYPE") => "200 Ok",
            Some("PWD") => "257 \"/\"",
            Some("CWD") => "250 Ok",
            Some("EPSV") => &passive,
            Some("LIST") => data.accept().map(|_| "150 Opening\r\n226 Done")?,
            _ => "502 Not implemented",
        };
        control.write_all(format!("{reply}\r\n").as_bytes())?;
    }
    Ok(())
}
