#![doc = include_str!("../README.md")]

mod access;
mod api;
mod app;
mod audit;
mod auth;
mod catalog;
mod console;
mod db;
mod error;
mod heavy;
mod http;
mod json;
mod known;
mod logging;
mod memo;
mod metadata;
mod names;
mod options;
mod packed;
mod process;
mod rest;
mod secrets;
mod server;
mod setup;
mod stamps;
mod store;

pub use catalog::properties::known_keys as catalog_property_keys;
pub use options::ServeOptions;
pub use process::run;
pub use server::Server;
