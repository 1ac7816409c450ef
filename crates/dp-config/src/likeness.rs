//! When two names count as alike.

/// Below this similarity, the nearest name is no likelier than any other.
pub(crate) const LIKELY_TYPO: f64 = 0.75;
/// Comparing two long names takes quadratic time.
const LONGEST_COMPARED: usize = 64;

pub(crate) fn comparable(given: &str) -> String {
    given.chars().take(LONGEST_COMPARED).flat_map(char::to_lowercase).collect()
}
