use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;

use unicode_normalization::UnicodeNormalization;

use crate::{Error, ErrorKind, Result};

/// A path that is safe to send to any server and cannot leave its root.
///
/// Names are joined by `/`. None is empty, `.` or `..`, and none holds CR, LF or NUL.
///
/// A leading `/` matters only on a server that has a login folder, and only while no root is
/// set: there it starts the path at the server's top.
#[derive(Clone, Default)]
pub struct FilePath(String, Spelling);

/// What was dropped from a typed path. In an object store, each spelling is a key of its own.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Spelling {
    #[default]
    Plain,
    FinalSlash,
    /// A doubled slash or a `.`.
    Tidied,
}

impl FilePath {
    /// The file system's root.
    pub const ROOT: Self = Self(String::new(), Spelling::Plain);

    /// Reads a path as people type it: doubled and final slashes, and `.`, are dropped.
    ///
    /// To an object store `a//b` and `a/b` are two keys, so it refuses a path that was tidied.
    pub fn parse(text: &str) -> Result<Self> {
        let is_dropped = |name: &str| matches!(name, "" | ".");
        let relative = text.strip_prefix('/').unwrap_or(text);
        let mut path = Self(text[..text.len() - relative.len()].to_owned(), Spelling::Plain);
        for name in relative.split('/').filter(|name| !is_dropped(name)) {
            check_name(name).map_err(|error| error.during("use", text))?;
            path.push(name);
        }
        let folder = relative.strip_suffix('/');
        path.1 = match folder.unwrap_or(relative).split('/').any(is_dropped) {
            _ if path.is_root() => Spelling::Plain,
            true => Spelling::Tidied,
            false => folder.map_or(Spelling::Plain, |_| Spelling::FinalSlash),
        };
        Ok(path)
    }

    pub(crate) fn spelling(&self) -> Spelling {
        self.1
    }

    /// The path with its leading `/`, if it has one. The root is empty.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The path with no leading `/`.
    pub fn as_relative_str(&self) -> &str {
        self.0.strip_prefix('/').unwrap_or(&self.0)
    }

    /// Whether the path has no names.
    pub fn is_root(&self) -> bool {
        self.as_relative_str().is_empty()
    }

    /// The names, from the top down.
    pub fn names(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.split('/').filter(|name| !name.is_empty())
    }

    /// The last name. The root has none.
    pub fn name(&self) -> Option<&str> {
        self.names().next_back()
    }

    /// The folder that holds this path. The root has none.
    pub fn parent(&self) -> Option<Self> {
        let before_name = self.0.strip_suffix(self.name()?)?;
        let parent = before_name.strip_suffix('/').filter(|parent| !parent.is_empty());
        Some(Self(parent.unwrap_or(before_name).to_owned(), self.1.inherited()))
    }

    /// The entry called exactly `name` in this folder.
    pub fn child(&self, name: &str) -> Result<Self> {
        check_name(name)?;
        let mut child = self.clone();
        child.push(name);
        Ok(child)
    }

    /// `below` under this folder, even if it has a leading `/`.
    #[must_use]
    pub fn join(&self, below: &Self) -> Self {
        let mut joined = self.clone();
        below.names().for_each(|name| joined.push(name));
        joined.1 = joined.1.max(below.1);
        joined
    }

    /// What follows `folder`, if this path is that folder or lies in it.
    pub fn strip_prefix(&self, folder: &Self) -> Option<Self> {
        let mut names = self.names();
        let within = folder.names().all(|name| names.next() == Some(name));
        within.then(|| Self(names.collect::<Vec<_>>().join("/"), Spelling::Plain))
    }

    fn push(&mut self, name: &str) {
        if !self.is_root() {
            self.0.push('/');
        }
        self.0.push_str(name);
        self.1 = self.1.inherited();
    }
}

impl Spelling {
    /// The spelling of a path above or below.
    fn inherited(self) -> Self {
        if self == Self::Tidied { self } else { Self::Plain }
    }
}

/// The same for any two names that some file system takes for one.
pub fn fold_name(name: &str) -> String {
    if name.is_ascii() {
        name.to_ascii_lowercase()
    } else {
        name.to_uppercase().to_lowercase().nfc().collect()
    }
}

fn check_name(name: &str) -> Result<()> {
    let fault = match name {
        "" => "be empty",
        "." | ".." => "be `.` or `..`",
        _ if name.contains('/') => "hold a `/`",
        _ if name.contains(['\r', '\n', '\0']) => "hold a line break or NUL",
        _ => return Ok(()),
    };
    Err(Error::new(ErrorKind::InvalidName, format_args!("a name in a path cannot {fault}")))
}

impl PartialEq for FilePath {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl Eq for FilePath {}

impl PartialOrd for FilePath {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for FilePath {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.cmp(&other.0)
    }
}

impl Hash for FilePath {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl fmt::Debug for FilePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("FilePath").field(&self.0).finish()
    }
}

impl fmt::Display for FilePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if self.0.is_empty() { "." } else { &self.0 })
    }
}

impl FromStr for FilePath {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text)
    }
}

/// Text or a [`FilePath`], wherever a path is needed.
pub trait IntoFilePath: Send {
    /// The validated path.
    fn into_file_path(self) -> Result<FilePath>;
}

impl IntoFilePath for FilePath {
    fn into_file_path(self) -> Result<FilePath> {
        Ok(self)
    }
}

impl IntoFilePath for &FilePath {
    fn into_file_path(self) -> Result<FilePath> {
        Ok(self.clone())
    }
}

impl IntoFilePath for String {
    fn into_file_path(self) -> Result<FilePath> {
        FilePath::parse(&self)
    }
}

impl<T: AsRef<str> + Sync + ?Sized> IntoFilePath for &T {
    fn into_file_path(self) -> Result<FilePath> {
        FilePath::parse(self.as_ref())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn path(text: &str) -> FilePath {
        FilePath::parse(text).unwrap()
    }

    #[test]
    fn typed_paths_are_tidied() {
        for (typed, tidy) in
            [("./a//b/", "a/b"), ("//a", "/a"), (".", ""), ("/", "/"), (" a /..b", " a /..b")]
        {
            assert_eq!(path(typed).as_str(), tidy);
        }
    }

    #[test]
    fn parents_end_at_the_root() {
        for (start, expected) in [("a/b/b", &["a/b", "a", ""][..]), ("/a/b", &["/a", "/"])] {
            let parents = std::iter::successors(path(start).parent(), FilePath::parent);
            assert_eq!(parents.map(|parent| parent.0).collect::<Vec<_>>(), expected);
        }
    }

    #[test]
    fn prefixes_are_whole_names() {
        assert_eq!(path("a/bc/d").strip_prefix(&path("a/bc")), Some(path("d")));
        assert_eq!(path("a/bc/d").strip_prefix(&path("a/b")), None);
    }

    #[test]
    fn no_accepted_text_leaves_its_root_or_breaks_a_line() {
        let mut random = fastrand::Rng::with_seed(7);
        let pieces = ["a", ".", "..", "/", "/", "\\", "\n", "\r", "\0", " "];
        let mut accepted = 0;
        for _ in 0..5000 {
            let text: String =
                (0..random.usize(..6)).map(|_| random.choice(pieces).unwrap()).collect();
            let root = path("root");
            for inside in [FilePath::parse(&text).map(|below| root.join(&below)), root.child(&text)]
                .iter()
                .flatten()
            {
                accepted += 1;
                assert_eq!(inside.0.split('/').next(), Some("root"));
                assert!(
                    inside.0.split('/').all(|name| !matches!(name, "" | "." | "..")),
                    "{text:?}"
                );
                assert!(!inside.0.contains(['\r', '\n', '\0']), "{text:?}");
            }
        }
        assert!(accepted > 1000);
    }
}
