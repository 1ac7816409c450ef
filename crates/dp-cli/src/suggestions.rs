//! clap suggests options by their spelling alone, and so would offer `--min-age` for `--max-age`.

use clap::error::{ContextKind, ContextValue};

/// `error` without a suggestion that means the opposite of what was typed.
pub(crate) fn without_opposite(mut error: clap::Error) -> clap::Error {
    if let (Some(ContextValue::String(given)), Some(ContextValue::String(suggested))) =
        (error.get(ContextKind::InvalidArg), error.get(ContextKind::SuggestedArg))
        && dp_config::are_opposites(given, suggested)
    {
        error.remove(ContextKind::SuggestedArg);
        // The usage line is built around the suggestion.
        error.remove(ContextKind::Usage);
    }
    error
}
