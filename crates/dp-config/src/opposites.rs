//! Names that look alike and mean the opposite, such as `max-age` and `min-age`.

use crate::likeness::{LIKELY_TYPO, comparable};

/// Each stands for the words that start with it.
const STEMS: &[(&str, &str)] = &[
    ("min", "max"),
    ("incl", "excl"),
    ("allow", "disallow"),
    ("enable", "disable"),
    ("encod", "decod"),
    ("encrypt", "decrypt"),
    ("import", "export"),
    ("inbo", "outbo"),
    ("upload", "download"),
    ("older", "newer"),
];
const WORDS: &[(&str, &str)] = &[("from", "to"), ("in", "out"), ("first", "last")];
const NEGATIONS: &[&str] = &["no", "not", "dont", "never", "without", "skip"];

/// Whether offering `known` in place of `given` would turn its meaning round.
///
/// ```
/// assert!(dp_config::are_opposites("max-age", "min-age"));
/// assert!(dp_config::are_opposites("--files-to", "--files-from"));
/// assert!(dp_config::are_opposites("includes", "exclude"));
/// assert!(!dp_config::are_opposites("min_age", "min-age"));
/// ```
pub fn are_opposites(given: &str, known: &str) -> bool {
    let (given, known) = (words(given), words(known));
    let oppose = |pairs: &[(&str, &str)], matches: fn(&str, &str) -> bool| {
        let has = |words: &[String], pole| words.iter().any(|word| matches(word, pole));
        pairs.iter().any(|&(one, other)| {
            let (ours, theirs) = (
                [one, other].map(|pole| has(&given, pole)),
                [other, one].map(|pole| has(&known, pole)),
            );
            ours == theirs && ours[0] != ours[1]
        })
    };
    oppose(STEMS, |word, stem| word.starts_with(stem))
        || oppose(WORDS, |word, pole| word == pole)
        || negates(&given, &known)
        || negates(&known, &given)
}

/// Whether `name` is `other`, or nearly, with a negation in front.
fn negates(name: &[String], other: &[String]) -> bool {
    let (name, other) = (name.concat(), other.concat());
    let is_negated = |name: &str| NEGATIONS.iter().any(|negation| name.starts_with(negation));
    let mut rests = NEGATIONS.iter().filter_map(|negation| name.strip_prefix(negation));
    !is_negated(&other) && rests.any(|rest| strsim::jaro_winkler(rest, &other) >= LIKELY_TYPO)
}

fn words(name: &str) -> Vec<String> {
    let name = comparable(name);
    let words = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.map(str::to_owned).collect()
}
