//! The `known_hosts` format.

use std::collections::HashSet;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use russh::keys::PublicKey;
use russh::keys::ssh_key::public::KeyData;
use sha1::Sha1;
use wildmatch::WildMatch;

/// The keys on the lines that match one name.
#[derive(Debug, Default)]
pub(super) struct KnownKeys {
    pub(super) hosts: Vec<KeyData>,
    pub(super) authorities: Vec<KeyData>,
    /// A set, since each of `hosts` is looked up in it.
    pub(super) revoked: HashSet<KeyData>,
}

impl KnownKeys {
    /// Searches for `name`, which is in lower case. Lines that make no sense are passed over.
    pub(super) fn find(text: &str, name: &str) -> Self {
        let (mut hosts, mut authorities, mut revoked) = (Vec::new(), Vec::new(), Vec::new());
        for line in text.lines() {
            let mut fields =
                line.trim_start_matches('\u{feff}').split_ascii_whitespace().peekable();
            let keys = match fields.next_if(|first| first.starts_with(['@', '#'])) {
                None => &mut hosts,
                Some("@cert-authority") => &mut authorities,
                Some("@revoked") => &mut revoked,
                Some(_) => continue,
            };
            if let (Some(names), Some(kind), Some(key)) =
                (fields.next(), fields.next(), fields.next())
                && matches(names, name)
                && let Ok(key) = PublicKey::from_openssh(&format!("{kind} {key}"))
            {
                keys.push(key.into());
            }
        }
        Self { hosts, authorities, revoked: revoked.into_iter().collect() }
    }
}

fn matches(names: &str, name: &str) -> bool {
    if names.starts_with('|') {
        return matches_hash(names, name).unwrap_or(false);
    }
    let mut is_listed = false;
    for pattern in names.to_ascii_lowercase().split(',') {
        match pattern.strip_prefix('!') {
            Some(excluded) if WildMatch::new(excluded).matches(name) => return false,
            Some(_) => {}
            None => is_listed |= WildMatch::new(pattern).matches(name),
        }
    }
    is_listed
}

fn matches_hash(hashed: &str, name: &str) -> Option<bool> {
    let (salt, hash) = hashed.strip_prefix("|1|")?.split_once('|')?;
    let hmac = Hmac::<Sha1>::new_from_slice(&BASE64_STANDARD.decode(salt).ok()?).ok()?;
    Some(hmac.chain_update(name).verify_slice(&BASE64_STANDARD.decode(hash).ok()?).is_ok())
}
