//! Scenes for leak tests: a `dp.toml` with secrets planted behind it, and the servers that it names.
//!
//! This crate's tests play each scene through the library, and dp-cli's through the `dp` command.
#![cfg(unix)]
#![forbid(unsafe_code)]

mod ftp;
mod local;
mod remotes;
mod scene;
mod service;
mod stores;

use std::panic::{AssertUnwindSafe, catch_unwind};

pub use remotes::hadoop_scene;
pub use scene::Scene;

/// What every planted secret starts with.
pub const MARK: &str = "Zq7vLeakMark9f3a";
/// The secret that we send to a server. Its punctuation makes each encoding differ.
pub const LOGIN: &str = "Zq7vLeakMark9f3a/login+x=";
/// The secret that a store holds.
pub const STORED: &str = "Zq7vLeakMark9f3a/stored+y=";

/// Every type of resolver, working and failing.
pub fn resolver_scenes() -> impl Iterator<Item = Scene> {
    local::scenes().into_iter().chain(stores::scenes())
}

/// Every type of remote that logs in, working and failing.
pub fn remote_scenes() -> impl Iterator<Item = Scene> {
    remotes::scenes()
}

/// Runs `check` on every scene, and then panics with the names of those on which it panicked.
pub fn check_each(scenes: impl IntoIterator<Item = Scene>, check: impl Fn(&Scene)) {
    let fails = |scene: &Scene| catch_unwind(AssertUnwindSafe(|| check(scene))).is_err();
    let failed: Vec<String> = scenes.into_iter().filter(fails).map(|scene| scene.name).collect();
    assert!(failed.is_empty(), "{failed:#?}");
}
