//! From a socket to a route's handler.

mod connections;
mod dispatch;
mod tls;
mod write_timeout;

pub(crate) use connections::accept;
pub(crate) use tls::Tls;
