//! Tests against a server that does as the test says.

mod dialects;
mod faults;
mod gateways;
mod login;
mod server;
