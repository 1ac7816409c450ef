//! Looking for a secret in what was printed.

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE, Engine};

/// The ways in which a server or a `Debug` implementation may write `secret`, each with its name.
pub fn spellings(secret: &str) -> Vec<(&'static str, String)> {
    let each = |spell: fn(u8) -> String, gap: &str| {
        secret.bytes().map(spell).collect::<Vec<_>>().join(gap)
    };
    let escaped = |escape: fn(u8) -> String| {
        let spell = |byte: u8| match byte.is_ascii_alphanumeric() {
            true => char::from(byte).to_string(),
            false => escape(byte),
        };
        secret.bytes().map(spell).collect()
    };
    vec![
        ("plain", secret.to_owned()),
        ("percent", escaped(|byte| format!("%{byte:02X}"))),
        ("json", escaped(|byte| format!("\\u{byte:04x}"))),
        ("base64", BASE64_STANDARD.encode(format!("user:{secret}"))),
        ("hex", each(|byte| format!("{byte:02x}"), "")),
        ("bytes", each(|byte| byte.to_string(), ", ")),
    ]
}

/// Panics if `output` has one of `secrets` in any of its [`spellings`], in either case, however
/// its numbers are laid out, and wherever its base64 starts. `place` says what printed it.
#[track_caller]
pub fn assert_no_secret(place: &str, output: &str, secrets: &[&str]) {
    let squeeze = |text: &str| text.replace([' ', '\n', ','], "").to_lowercase().replace("0x", "");
    let squeezed = squeeze(output);
    for secret in secrets {
        let in_base64 = (0..3).flat_map(|skipped| {
            let whole_groups = &secret.as_bytes()[skipped..][..(secret.len() - skipped) / 3 * 3];
            [BASE64_STANDARD.encode(whole_groups), BASE64_URL_SAFE.encode(whole_groups)]
        });
        for (name, spelled) in
            spellings(secret).into_iter().chain(in_base64.map(|text| ("base64", text)))
        {
            assert!(
                !squeezed.contains(&squeeze(&spelled)),
                "{place} shows a secret as {name}, {spelled}:\n{output}"
            );
        }
    }
}
