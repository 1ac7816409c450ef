//! Holders for secrets on their way to or from a server.

use std::ops::Deref;
use std::{fmt, io};

use serde::Deserialize;
use serde_json::Value;
use zeroize::{Zeroize, Zeroizing};

/// Bytes that are wiped on drop, and that unlike a `Zeroizing<Vec<u8>>` leave no copy as they grow.
#[derive(Default)]
pub struct WipedBytes(Zeroizing<Vec<u8>>);

impl WipedBytes {
    /// No bytes yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// `value` as JSON text.
    pub fn json(value: &Value) -> Self {
        let mut text = Self::new();
        serde_json::to_writer(&mut text, value).expect("a value can be written to memory");
        text
    }

    /// Appends `bytes`.
    pub fn push(&mut self, bytes: &[u8]) {
        let needed = self.0.len() + bytes.len();
        if needed > self.0.capacity() {
            let mut larger = Vec::with_capacity(needed.max(2 * self.0.capacity()));
            larger.extend_from_slice(&self.0);
            self.0 = Zeroizing::new(larger);
        }
        self.0.extend_from_slice(bytes);
    }
}

impl Deref for WipedBytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl AsRef<[u8]> for WipedBytes {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl io::Write for WipedBytes {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.push(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl fmt::Debug for WipedBytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WipedBytes").finish_non_exhaustive()
    }
}

/// A JSON value whose strings are wiped on drop.
#[derive(Default, Deserialize)]
#[serde(transparent)]
pub struct WipedJson(pub Value);

impl Drop for WipedJson {
    fn drop(&mut self) {
        wipe(&mut self.0);
    }
}

fn wipe(value: &mut Value) {
    match value {
        Value::String(text) => text.zeroize(),
        Value::Array(items) => items.iter_mut().for_each(wipe),
        Value::Object(fields) => fields.values_mut().for_each(wipe),
        _ => {}
    }
}

impl fmt::Debug for WipedJson {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WipedJson").finish_non_exhaustive()
    }
}
