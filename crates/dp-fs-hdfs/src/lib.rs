#![doc = include_str!("../README.md")]

mod address;
mod config;
mod definition;
mod error;
mod file_system;
mod library;
mod list;
mod login;
mod name_node;
mod permissions;
mod read;
mod session;
mod write;

pub use definition::HdfsDefinition;
pub use dp_fs::{self as fs, FileSystem, security};
pub use file_system::HdfsFileSystem;
