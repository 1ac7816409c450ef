//! The connector against Hadoop's own servers, and against scripted ones that misbehave.
#![allow(clippy::unwrap_used)]

mod bad_data_nodes;
mod bad_name_nodes;
mod erasure_coding;
#[cfg(unix)]
mod hadoop;
mod pipelines;
mod replicas;
mod scripted;
mod settings;
mod streaming;
mod support;
