//! Plays each scene through the library, in a process of its own, while its servers stay here.
#![cfg(unix)]

mod heap;
mod origin;
mod play;
mod printing;
mod wiping;
