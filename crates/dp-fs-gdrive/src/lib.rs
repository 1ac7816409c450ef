#![doc = include_str!("../README.md")]

mod api;
mod create;
mod definition;
mod error;
mod file;
mod file_system;
mod list;
mod login;
mod lookup;
mod read;
mod remove;
mod resolver;
mod resumable;
mod service_account;
mod session;
mod slot;
mod survey;
mod twins;
mod write;

pub use definition::GoogleDriveDefinition;
pub use dp_fs::http::Endpoint;
pub use dp_fs::{self as fs, FileSystem, security};
pub use file_system::GoogleDriveFileSystem;
pub use resolver::{GoogleRefreshTokenResolver, GoogleServiceAccountResolver};
