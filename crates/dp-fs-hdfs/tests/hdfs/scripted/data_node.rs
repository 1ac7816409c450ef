//! A DataNode that serves any block, takes in any and passes it on, until a test's fault strikes.

use std::collections::HashMap;
use std::io::{self, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use prost::Message;

use super::BLOCK_TOKEN;
use super::packets::{
    CHUNK, CRC32C, PACKET, PacketHeader, acknowledgement, consent, content, packet_of, sums,
};
use super::requests::{Acknowledgement, Header, ReadBlock, Response, WriteBlock};
use super::wire::{
    Server, delimited, fall_silent, fields, read_bytes, read_delimited, read_length,
};

const WRITE_BLOCK: [u8; 3] = [0, 28, 80];
const READ_BLOCK: [u8; 3] = [0, 28, 81];
const CLOSE_RECOVERY: u32 = 5;

/// What to do in place of the next reply.
#[derive(Debug, Clone)]
pub(crate) enum Fault {
    /// Send these bytes, and close.
    Raw(Vec<u8>),
    /// Send these bytes, and nothing more.
    Stall(Vec<u8>),
    /// Send these bytes again and again.
    Endless(Vec<u8>),
    Silence,
}

/// Asked before each reply of a transfer: 0 is the answer to the request, and then come packets
/// or acknowledgements.
type Script = dyn Fn(u64) -> Option<Fault> + Send + Sync;

#[derive(Default)]
pub(crate) struct State {
    pub(crate) connections: AtomicU64,
    pub(crate) sent: AtomicU64,
    pub(crate) received: AtomicU64,
    pub(crate) heartbeats: AtomicU64,
    /// How much had been received at each request to flush something new to disk.
    pub(crate) syncs: Mutex<Vec<u64>>,
    /// The stage and generation of each request to write.
    pub(crate) writes: Mutex<Vec<(u32, u64)>>,
    /// By number. Any other block has the [`content`] at the offset that its number is.
    pub(crate) blocks: Mutex<HashMap<u64, Vec<u8>>>,
    /// The checksum that it sends and demands.
    pub(crate) algorithm: AtomicU64,
}

pub(crate) struct DataNode {
    pub(crate) server: Server,
    pub(crate) state: Arc<State>,
}

impl DataNode {
    pub(crate) fn start(script: impl Fn(u64) -> Option<Fault> + Send + Sync + 'static) -> Self {
        let state = Arc::new(State { algorithm: CRC32C.into(), ..State::default() });
        let shared = Arc::clone(&state);
        let server = Server::start(move |socket| {
            shared.connections.fetch_add(1, SeqCst);
            Transfer { socket, script: &script, state: &shared, replies: 0 }.serve()
        });
        Self { server, state }
    }

    pub(crate) fn failing_from(first_reply: u64, fault: Fault) -> Self {
        Self::start(move |reply| (reply >= first_reply).then(|| fault.clone()))
    }

    pub(crate) fn block(&self, number: u64) -> Vec<u8> {
        self.state.blocks.lock().expect("no panic")[&number].clone()
    }
}

struct Transfer<'a> {
    socket: TcpStream,
    script: &'a Script,
    state: &'a State,
    replies: u64,
}

impl Transfer<'_> {
    fn serve(mut self) -> io::Result<()> {
        loop {
            let operation = read_bytes(&mut self.socket, 3)?;
            let request = read_delimited(&mut self.socket)?;
            self.replies = 0;
            match operation[..].try_into() {
                Ok(READ_BLOCK) => self.send(&ReadBlock::decode(&request[..])?)?,
                Ok(WRITE_BLOCK) => self.receive(WriteBlock::decode(&request[..])?)?,
                _ => return Err(io::Error::other("an unknown operation")),
            }
        }
    }

    /// A token with an identifier is good only for the block of that number.
    fn admit(&mut self, header: &Header) -> io::Result<()> {
        let (token, number) = (&header.base.token, header.base.block.number.to_string());
        if token.password == BLOCK_TOKEN && ["", &number].contains(&token.identifier.as_str()) {
            return Ok(());
        }
        self.reply(&delimited(fields().number(1, 5)))?;
        Err(io::ErrorKind::PermissionDenied.into())
    }

    fn send(&mut self, request: &ReadBlock) -> io::Result<()> {
        self.admit(&request.header)?;
        let (block, algorithm) = (&request.header.base.block, self.state.algorithm.load(SeqCst));
        let stored = self.state.blocks.lock().expect("no panic").get(&block.number).cloned();
        let size = stored.as_ref().map_or(block.size, |stored| stored.len() as u64);
        let first = request.offset - request.offset % CHUNK;
        let end = (request.offset + request.length).next_multiple_of(CHUNK).min(size);
        self.reply(&consent(algorithm, CHUNK, first))?;
        for start in (first..end).step_by(PACKET as usize).chain([end]) {
            let length = PACKET.min(end - start);
            let data = match &stored {
                Some(stored) => stored[start as usize..][..length as usize].to_vec(),
                None => content(block.number + start, length),
            };
            self.reply(&packet_of(self.replies as i64 - 1, start, &data, algorithm))?;
            self.state.sent.fetch_add(length, SeqCst);
        }
        read_delimited(&mut self.socket).map(drop)
    }

    fn receive(&mut self, mut request: WriteBlock) -> io::Result<()> {
        self.admit(&request.header)?;
        self.state.writes.lock().expect("no panic").push((request.stage, request.generation));
        let mut next = None;
        if !request.targets.is_empty() {
            let port = request.targets.remove(0).id.port;
            match pass_on(&request, port as u16) {
                Ok(socket) => next = Some(socket),
                Err(bad) => return self.reply(&delimited(fields().number(1, 1).bytes(2, bad))),
            }
        }
        self.reply(&delimited(fields().number(1, 0)))?;
        let mut is_closed = request.stage == CLOSE_RECOVERY;
        while !is_closed {
            let payload = read_length(&mut self.socket, 4)?;
            let header = read_length(&mut self.socket, 2)?;
            let header = PacketHeader::decode(&read_bytes(&mut self.socket, header)?[..])?;
            let body = read_bytes(&mut self.socket, payload - 4)?;
            self.store(request.header.base.block.number, &header, &body)?;
            let downstream = next.as_mut().map_or(Ok(Vec::new()), |next| {
                next.write_all(&[header.announcing(payload as u32), body].concat())?;
                io::Result::Ok(Acknowledgement::decode(&read_delimited(next)?[..])?.statuses)
            });
            let statuses = [vec![0], downstream.unwrap_or(vec![1])].concat();
            self.reply(&acknowledgement(header.number, &statuses))?;
            is_closed = header.is_last;
        }
        Ok(())
    }

    fn store(&self, number: u64, header: &PacketHeader, body: &[u8]) -> io::Result<()> {
        if header.number == -1 {
            self.state.heartbeats.fetch_add(1, SeqCst);
            return Ok(());
        }
        let (given, data) = body.split_at(body.len() - header.length as usize);
        let mut blocks = self.state.blocks.lock().expect("no panic");
        let block = blocks.entry(number).or_default();
        let is_aligned = data.is_empty() || header.offset.is_multiple_of(CHUNK);
        let is_intact = given == sums(self.state.algorithm.load(SeqCst), data);
        if !is_aligned || !is_intact || header.offset > block.len() as u64 {
            return Err(io::Error::other("a bad packet"));
        }
        let new = data.get(block.len() - header.offset as usize..).unwrap_or_default();
        block.extend(new);
        let received = self.state.received.fetch_add(new.len() as u64, SeqCst) + new.len() as u64;
        let mut syncs = self.state.syncs.lock().expect("no panic");
        if header.sync && syncs.last() != Some(&received) {
            syncs.push(received);
        }
        Ok(())
    }

    fn reply(&mut self, honest: &[u8]) -> io::Result<()> {
        let fault = (self.script)(self.replies);
        self.replies += 1;
        match fault {
            None => return self.socket.write_all(honest),
            Some(Fault::Raw(bytes)) => self.socket.write_all(&bytes)?,
            Some(Fault::Stall(bytes)) => {
                self.socket.write_all(&bytes)?;
                fall_silent(&mut self.socket)?;
            }
            Some(Fault::Silence) => fall_silent(&mut self.socket)?,
            Some(Fault::Endless(bytes)) => loop {
                self.socket.write_all(&bytes)?;
                std::thread::sleep(std::time::Duration::from_millis(1));
            },
        }
        Err(io::ErrorKind::ConnectionAborted.into())
    }
}

/// A connection to the next DataNode, or else the name of the one that failed.
fn pass_on(request: &WriteBlock, port: u16) -> Result<TcpStream, String> {
    let ask = || {
        let mut socket = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
        socket
            .write_all(&[&WRITE_BLOCK[..], &request.encode_length_delimited_to_vec()].concat())?;
        let answer = read_delimited(&mut socket)?;
        io::Result::Ok((socket, Response::decode(&answer[..])?))
    };
    match ask() {
        Ok((socket, answer)) if answer.status == 0 => Ok(socket),
        Ok((_, answer)) if !answer.first_bad_link.is_empty() => Err(answer.first_bad_link),
        _ => Err(format!("127.0.0.1:{port}")),
    }
}
