//! What the Hadoop configuration says about new files and about DataNodes.

use dp_fs::Result;
use hadoop_native::config::Configuration;

use crate::config::invalid;

const USUAL_UMASK: u32 = 0o022;
const REPLACE: &str = "dfs.client.block.write.replace-datanode-on-failure";

#[derive(Clone, Copy)]
pub(crate) struct Options {
    pub(crate) umask: u32,
    /// Where these two are not set, the NameNode's apply.
    pub(crate) block_size: Option<u64>,
    pub(crate) replication: Option<u32>,
    pub(crate) uses_host_names: bool,
    pub(crate) replacement: Replacement,
    /// Whether an upload goes on when a DataNode that is to be replaced cannot be.
    pub(crate) replacement_may_fail: bool,
}

/// When a DataNode that fails in the middle of a block is replaced.
#[derive(Clone, Copy)]
pub(crate) enum Replacement {
    Never,
    WhenHalfAreLost,
    Always,
}

impl Options {
    pub(crate) fn read(config: &Configuration) -> Result<Self> {
        let policy = parsed(config, &[&format!("{REPLACE}.policy")], Replacement::parse)?;
        Ok(Self {
            umask: parsed(config, &["fs.permissions.umask-mode", "dfs.umaskmode"], umask)?
                .unwrap_or(USUAL_UMASK),
            block_size: parsed(config, &["dfs.blocksize", "dfs.block.size"], size)?,
            replication: parsed(config, &["dfs.replication"], |text| text.parse().ok())?,
            uses_host_names: config.get_boolean("dfs.client.use.datanode.hostname", false),
            replacement: match config.get_boolean(&format!("{REPLACE}.enable"), true) {
                true => policy.unwrap_or(Replacement::WhenHalfAreLost),
                false => Replacement::Never,
            },
            replacement_may_fail: config.get_boolean(&format!("{REPLACE}.best-effort"), false),
        })
    }
}

impl Replacement {
    fn parse(text: &str) -> Option<Self> {
        match text.to_ascii_uppercase().as_str() {
            "NEVER" | "DISABLE" => Some(Self::Never),
            "DEFAULT" => Some(Self::WhenHalfAreLost),
            "ALWAYS" => Some(Self::Always),
            _ => None,
        }
    }

    pub(crate) fn is_due(self, nodes_left: usize, replication: usize) -> bool {
        match self {
            Self::Never => false,
            Self::WhenHalfAreLost => replication >= 3 && nodes_left <= replication / 2,
            Self::Always => nodes_left < replication,
        }
    }
}

/// The value of the first of `keys` that is set.
fn parsed<T>(
    config: &Configuration,
    keys: &[&str],
    parse: impl Fn(&str) -> Option<T>,
) -> Result<Option<T>> {
    let found = keys.iter().find_map(|key| Some((key, config.get(key)?.trim())));
    let unusable = |key, text| invalid(format!("Hadoop's `{key}` cannot be `{text}`"));
    found.map(|(key, text)| parse(text).ok_or_else(|| unusable(key, text))).transpose()
}

/// Bytes, as `134217728` or `128m`.
fn size(text: &str) -> Option<u64> {
    let text = text.to_ascii_lowercase();
    let with_unit = |(power, unit)| Some((text.strip_suffix(unit)?, power));
    let (digits, power) = (1..).zip("kmgtpe".chars()).find_map(with_unit).unwrap_or((&text, 0));
    digits.parse::<u64>().ok()?.checked_mul(1024_u64.pow(power))
}

/// The bits to take away, given as `027` or as those to keep: `u=rwx,g=rx,o=`.
fn umask(text: &str) -> Option<u32> {
    if let Ok(mask) = u32::from_str_radix(text, 8) {
        return (mask <= 0o777).then_some(mask);
    }
    let bits = |letters: &str, meanings: &[(char, u32)]| {
        letters.chars().try_fold(0, |all, letter| {
            Some(all | meanings.iter().find(|(known, _)| *known == letter)?.1)
        })
    };
    let mut kept = 0;
    for clause in text.split(',').map(str::trim) {
        let (who, what) = clause.split_once(['=', '+', '-'])?;
        let who = if who.is_empty() { "a" } else { who };
        let who = bits(who, &[('u', 0o700), ('g', 0o070), ('o', 0o007), ('a', 0o777)])?;
        let named = who & bits(what, &[('r', 0o444), ('w', 0o222), ('x', 0o111)])?;
        kept = match (clause.contains('+'), clause.contains('-')) {
            (true, _) => kept | named,
            (_, true) => kept & !named,
            _ => (kept & !who) | named,
        };
    }
    Some(!kept & 0o777)
}
