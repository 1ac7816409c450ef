//! File contents that say which version they are.

use std::sync::LazyLock;

use super::plan::LARGE;

const MARK: &str = "[version ";
const SHIFT: usize = 1009;

static FILLING: LazyLock<Vec<u8>> = LazyLock::new(|| dp_testkit::pattern(1, 2 * LARGE));

/// A heading, then bytes that differ throughout from those of the name's other versions.
pub(super) fn make(name: &str, version: usize, size: usize) -> Vec<u8> {
    let mut bytes = format!("{MARK}{version} of {name}, {size} bytes]").into_bytes();
    bytes.extend_from_slice(&FILLING[version * SHIFT..][..size - bytes.len()]);
    bytes
}

/// The size and the headings of any bytes. An appended file has several headings.
pub(super) fn describe(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    let headings = text.split(MARK).skip(1).filter_map(|rest| rest.split_once(']'));
    let headings: String = headings.map(|(heading, _)| format!(" {MARK}{heading}]")).collect();
    format!("{} bytes{headings}", bytes.len())
}
