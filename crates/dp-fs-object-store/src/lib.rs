#![doc = include_str!("../README.md")]

#[cfg(feature = "aws")]
mod aws;
mod delete;
mod describe;
mod error;
mod get;
mod list;
mod multipart;
mod store;
mod write;

#[cfg(feature = "aws")]
pub use aws::ResolverCredentialProvider;
pub use object_store;
pub use store::ConnectionStore;
