#![doc = include_str!("../README.md")]

mod api;
mod commit;
mod content_hash;
mod definition;
mod entry;
mod error;
mod file_system;
mod list;
mod login;
mod path;
mod read;
mod remove_folder;
mod resolver;
mod session;
mod upload;
mod write;

pub use definition::DropBoxDefinition;
pub use dp_fs::http::Endpoint;
pub use dp_fs::{self as fs, FileSystem, security};
pub use file_system::DropBoxFileSystem;
pub use resolver::DropBoxRefreshTokenResolver;
