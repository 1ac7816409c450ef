//! The `dp` binary, run as users run it.
#![cfg(unix)]
#![allow(clippy::unwrap_used)]

mod check;
mod configuration;
mod connectors;
mod creds;
mod cron_job;
mod definitions;
mod harness;
mod interruptions;
mod leaks;
mod local;
mod request_counts;
mod rotation;
mod sftp_and_s3;
