//! The connector against the embedded server, OpenSSH and ProFTPD.
#![allow(clippy::unwrap_used)]

mod conformance;
mod definitions;
#[cfg(unix)]
mod files;
mod gateways;
#[cfg(unix)]
mod host_keys;
#[cfg(target_os = "linux")]
mod lanes;
mod network;
mod passwords;
#[cfg(unix)]
mod private_keys;
mod quirks;
#[cfg(unix)]
mod round_trips;
mod support;
