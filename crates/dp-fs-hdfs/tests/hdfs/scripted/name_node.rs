//! A NameNode whose every answer a test chooses.

use std::io::{self, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use hadoop_native::proto::common::{
    IpcConnectionContextProto, RequestHeaderProto, RpcRequestHeaderProto,
};
use prost::Message;

use super::wire::{Fields, Server, delimited, fall_silent, fields, framed, read_bytes, read_frame};

#[derive(Debug, Clone)]
pub(crate) struct Call {
    pub(crate) user: String,
    pub(crate) method: String,
    /// The request's first field.
    pub(crate) path: String,
    request: Vec<u8>,
}

impl Call {
    pub(crate) fn request<M: Message + Default>(&self) -> M {
        M::decode_length_delimited(&self.request[..]).expect("a request of that type")
    }
}

#[derive(Clone)]
pub(crate) enum Reply {
    Message(Fields),
    /// A message, after which the connection closes.
    Last(Fields),
    Exception(&'static str),
    /// An exception that ends the connection.
    Fatal(&'static str),
    /// These bytes in place of a frame, after which the connection closes.
    Raw(Vec<u8>),
    /// A frame that goes on and on, and announces 2 GiB.
    Endless,
    Silence,
    /// What the real NameNode on this port says.
    Forward(u16),
}

pub(crate) const STANDBY: Reply = Reply::Exception("org.apache.hadoop.ipc.StandbyException");

pub(crate) struct NameNode {
    pub(crate) server: Server,
    calls: Arc<Mutex<Vec<Call>>>,
}

impl NameNode {
    pub(crate) fn start(script: impl Fn(&Call) -> Reply + Send + Sync + 'static) -> Self {
        let calls = Arc::<Mutex<Vec<Call>>>::default();
        let record = Arc::clone(&calls);
        let server = Server::start(move |socket| {
            serve(socket, &|call| {
                record.lock().expect("no panic").push(call.clone());
                script(call)
            })
        });
        Self { server, calls }
    }

    pub(crate) fn calls(&self) -> Vec<Call> {
        self.calls.lock().expect("no panic").clone()
    }

    pub(crate) fn requests<M: Message + Default>(&self, method: &str) -> Vec<M> {
        self.calls().iter().filter(|call| call.method == method).map(Call::request).collect()
    }

    pub(crate) fn count(&self, method: &str) -> usize {
        self.calls().iter().filter(|call| call.method == method).count()
    }
}

fn serve(mut socket: TcpStream, script: &dyn Fn(&Call) -> Reply) -> io::Result<()> {
    let greeting = read_bytes(&mut socket, 7)?;
    if greeting != b"hrpc\x09\0\0" {
        return Err(io::Error::other("not simple authentication"));
    }
    let context = read_frame(&mut socket)?;
    let mut rest = &context[..];
    RpcRequestHeaderProto::decode_length_delimited(&mut rest)?;
    let user = IpcConnectionContextProto::decode_length_delimited(rest)?.user_info;
    let user = user.and_then(|user| user.effective_user).unwrap_or_default();
    let mut unsent = [greeting, framed(&context)].concat();
    let mut real = None;
    loop {
        let request = read_frame(&mut socket)?;
        let mut rest = &request[..];
        let id = RpcRequestHeaderProto::decode_length_delimited(&mut rest)?.call_id;
        let method = RequestHeaderProto::decode_length_delimited(&mut rest)?.method_name;
        let path = String::decode_length_delimited(rest).unwrap_or_default();
        let header = |status| fields().number(1, id as u64).number(2, status);
        let success = |message| framed(&[delimited(header(0)), delimited(message)].concat());
        let failure = |status, class: &str| {
            framed(&delimited(
                header(status).bytes(4, class).bytes(5, "scripted\n\tat Stack.trace"),
            ))
        };
        match script(&Call { user: user.clone(), method, path, request: rest.to_vec() }) {
            Reply::Message(message) => socket.write_all(&success(message))?,
            Reply::Last(message) => return socket.write_all(&success(message)),
            Reply::Exception(class) => socket.write_all(&failure(1, class))?,
            Reply::Fatal(class) => return socket.write_all(&failure(2, class)),
            Reply::Raw(bytes) => return socket.write_all(&bytes),
            Reply::Endless => loop {
                socket.write_all(&[0x7f; 4096])?;
                thread::sleep(Duration::from_millis(1));
            },
            Reply::Silence => return fall_silent(&mut socket),
            Reply::Forward(port) => {
                let real = match &mut real {
                    Some(real) => real,
                    None => real.insert(TcpStream::connect((Ipv4Addr::LOCALHOST, port))?),
                };
                real.write_all(&[std::mem::take(&mut unsent), framed(&request)].concat())?;
                socket.write_all(&framed(&read_frame(real)?))?;
            }
        }
    }
}
