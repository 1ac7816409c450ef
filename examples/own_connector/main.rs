//! A connector of your own, here for an object store in memory. It has no code for rotation, and
//! yet outlives its token in the middle of an upload.
//!
//! `cargo run --example own_connector` needs no server, and `cargo test --example own_connector`
//! runs the conformance suite.

#[cfg(test)]
mod conformance;
mod file_system;
mod session;
mod shelf;

use anyhow::{Result, ensure};
use dp_fs::FileSystem;
use dp_fs::security::{Credentials, SuppliedCredentialsResolver};

pub use crate::file_system::ShelfFileSystem;
use crate::shelf::Shelf;

#[tokio::main]
async fn main() -> Result<()> {
    let shelf = Shelf::default();
    let issuer = shelf.clone();
    let resolver = SuppliedCredentialsResolver::new(move || {
        Ok(Credentials::of([(Credentials::TOKEN, issuer.token())]))
    });
    let connection = ShelfFileSystem::new(shelf.clone()).with_resolver(resolver).open().await?;

    let half = vec![7; 20_000_000];
    let mut upload = connection.create("out/trades.bin").await?;
    upload.write_all(&half).await?;
    shelf.replace_token();
    upload.write_all(&half).await?;
    upload.commit().await?;

    let stored = connection.read_bytes("out/trades.bin").await?;
    ensure!(stored == half.repeat(2), "the file differs");
    println!("Stored {} bytes across a change of token.", stored.len());
    Ok(connection.close().await?)
}
