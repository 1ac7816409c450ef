//! The real `dp-catalog` binary, driven over HTTP.
#![cfg(unix)]
#![allow(clippy::unwrap_used, reason = "the helpers of tests fail as tests do")]

mod catalog_settings;
mod chart;
mod console;
mod crowds;
mod database_password;
mod engines;
mod failed_changes;
mod harness;
mod leaks;
mod locations;
mod management;
mod model;
mod namespaces;
mod postgres_minio;
mod privileges;
mod serving;
mod signing_in;
mod tables;
#[cfg(target_os = "linux")]
mod upgrade;
mod views;
