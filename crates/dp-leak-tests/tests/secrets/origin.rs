//! Whose copy a block is: that of the innermost caller which is more than a container or a codec.

/// These allocate on their caller's behalf.
const PLUMBING: [&str; 12] = [
    "alloc",
    "base64",
    "bytes",
    "core",
    "encoding_rs",
    "form_urlencoded",
    "hashbrown",
    "serde",
    "serde_core",
    "serde_json",
    "std",
    "zeroize",
];

/// The source file below `crates/` that asked for a block, unless a library did.
pub(crate) fn our_file(backtrace: &str) -> Option<&str> {
    our_place(backtrace)?.split(':').next()
}

/// The text of the line in that file.
pub(crate) fn our_line(backtrace: &str) -> Option<String> {
    let mut place = our_place(backtrace)?.split(':');
    let source = std::fs::read_to_string(crates_folder().to_owned() + place.next()?).ok()?;
    source.lines().nth(place.next()?.parse::<usize>().ok()? - 1).map(str::to_owned)
}

fn crates_folder() -> &'static str {
    env!("CARGO_MANIFEST_DIR").trim_end_matches(env!("CARGO_PKG_NAME"))
}

fn our_place(backtrace: &str) -> Option<&str> {
    let mut lines = backtrace.lines().map(str::trim).peekable();
    while let Some(frame) = lines.next() {
        let place = lines.next_if(|line| line.starts_with("at "));
        let owner = match place.map(owner_of_file) {
            Some(Owner::Us(file)) if file.contains("/heap.rs") => continue,
            Some(Owner::Us(file)) => return Some(file),
            Some(Owner::Library(name)) => name,
            // Libraries are built with no line tables, and have only their symbols.
            None => owner_of_symbol(frame),
        };
        if !PLUMBING.contains(&owner) && !owner.starts_with("__rust") {
            return None;
        }
    }
    None
}

/// The first crate that is named, as in `<str as alloc[5f2c]::borrow::ToOwned>::to_owned`.
fn owner_of_symbol(frame: &str) -> &str {
    let start = frame.split("::").next().unwrap_or_default();
    let start = if start.ends_with(']') {
        start.rsplit_once('[').map_or(start, |(name, _)| name)
    } else {
        start
    };
    start.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default()
}

enum Owner<'a> {
    Us(&'a str),
    Library(&'a str),
}

fn owner_of_file(place: &str) -> Owner<'_> {
    if let Some((_, file)) = place.split_once(crates_folder()) {
        return Owner::Us(file);
    }
    if place.contains("/library/") || place.contains("/rust/deps/") {
        return Owner::Library("std");
    }
    let package = place.rsplit_once("/src/").and_then(|(folder, _)| folder.rsplit('/').next());
    Owner::Library(
        package.and_then(|package| package.rsplit_once('-')).map_or("", |(name, _)| name),
    )
}
