#![doc = include_str!("../README.md")]

mod file;
mod likeness;
mod messages;
mod opposites;
mod resolvers;
mod table;

pub use file::{ConfigError, ConfigFile};
pub use messages::unknown;
pub use opposites::are_opposites;
pub use table::Table;
