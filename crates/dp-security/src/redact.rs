//! Finding a secret in what a server said, however the server spelled it.

use std::collections::HashSet;
use std::io::Write;

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use zeroize::Zeroizing;

use crate::WipedBytes;

/// Shorter values would match ordinary words of a message.
const SHORTEST_SECRET: usize = 4;
/// The same, for the letters and digits of a secret that is not repeated exactly.
const SHORTEST_LIKENESS: usize = 6;
/// This many letters and digits of a longer secret count as a repeat, since servers cut lines short.
const TELLING_PART: usize = 16;

/// `message` with `[redacted]` wherever it repeats one of `secrets`: whole or in part, escaped for
/// a URL, JSON or XML, in base64, or as hexadecimal or decimal bytes.
///
/// ```
/// let said = "bad form: password=p%40ss+w0rd%21x";
/// assert_eq!(dp_security::redact(said, ["p@ss w0rd!x"]), "bad form: password=[redacted]");
/// ```
pub fn redact<'a>(message: &str, secrets: impl IntoIterator<Item = &'a str>) -> String {
    let readings = [Letters::of(message, |_| 0), Letters::of(message, escape_length)];
    let mut is_secret = vec![false; message.len()];
    for secret in secrets.into_iter().filter(|secret| secret.len() >= SHORTEST_SECRET) {
        for (start, _) in message.match_indices(secret) {
            is_secret[start..][..secret.len()].fill(true);
        }
        for spelling in spellings(secret.as_bytes()) {
            readings.iter().for_each(|reading| reading.mark(&spelling, &mut is_secret));
        }
    }
    let mut safe = String::new();
    for (index, c) in message.char_indices() {
        if !is_secret[index] {
            safe.push(c);
        } else if index == 0 || !is_secret[index - 1] {
            safe.push_str("[redacted]");
        }
    }
    safe
}

/// The letters and digits of each spelling. Punctuation is left out, since every format has its own.
fn spellings(secret: &[u8]) -> impl Iterator<Item = WipedBytes> {
    let letters = |bytes: &[u8]| {
        let mut letters = WipedBytes::new();
        bytes.split(|byte| !byte.is_ascii_alphanumeric()).for_each(|run| letters.push(run));
        letters
    };
    // Within a longer text, a group of base64 starts at any of the first three bytes.
    let in_base64 = (0..3).map(move |skipped| {
        let whole_groups = &secret[skipped..][..(secret.len() - skipped) / 3 * 3];
        letters(Zeroizing::new(BASE64_STANDARD_NO_PAD.encode(whole_groups)).as_bytes())
    });
    let numerals: [fn(&mut WipedBytes, u8) -> std::io::Result<()>; 3] = [
        |text, byte| write!(text, "{byte}"),
        |text, byte| write!(text, "{byte:02x}"),
        |text, byte| write!(text, "{byte:02X}"),
    ];
    let as_numbers = numerals.into_iter().filter_map(move |write| {
        let mut text = WipedBytes::new();
        secret.iter().try_for_each(|byte| write(&mut text, *byte)).ok().map(|()| text)
    });
    std::iter::once(letters(secret)).chain(in_base64).chain(as_numbers)
}

/// The letters and digits of a message, and where each stands in it.
struct Letters {
    letters: Zeroizing<Vec<u8>>,
    offsets: Vec<usize>,
}

impl Letters {
    /// `skipped` tells how many bytes at the start of a text do not count.
    fn of(message: &str, skipped: fn(&[u8]) -> usize) -> Self {
        let (bytes, mut offsets, mut offset) = (message.as_bytes(), Vec::new(), 0);
        while let Some(byte) = bytes.get(offset) {
            offsets.extend(byte.is_ascii_alphanumeric().then_some(offset));
            offset += skipped(&bytes[offset..]).max(1);
        }
        Self { letters: Zeroizing::new(offsets.iter().map(|&at| bytes[at]).collect()), offsets }
    }

    fn mark(&self, spelling: &[u8], is_secret: &mut [bool]) {
        let width = spelling.len().min(TELLING_PART);
        if !(SHORTEST_LIKENESS..=self.letters.len()).contains(&width) {
            return;
        }
        let parts: HashSet<&[u8]> = spelling.windows(width).collect();
        for (letters, offsets) in self.letters.windows(width).zip(self.offsets.windows(width)) {
            if parts.contains(letters) {
                is_secret[offsets[0]..=offsets[width - 1]].fill(true);
            }
        }
    }
}

/// The length of the escape at the start of `text`, such as `%2F`, `\u0026` or `&amp;`, or 0.
fn escape_length(text: &[u8]) -> usize {
    match text {
        [b'%', ..] => 3,
        [b'\\', b'u', ..] => 6,
        [b'\\', ..] => 2,
        [b'&', ..] => text.iter().take(10).position(|&byte| byte == b';').map_or(0, |end| end + 1),
        _ => 0,
    }
}
