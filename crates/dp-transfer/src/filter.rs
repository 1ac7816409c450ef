//! Which files a transfer takes.

use std::time::{Duration, SystemTime};

use dp_fs::{Error, ErrorKind, Metadata, Result};
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::Options;

pub(crate) struct Filter {
    include: GlobSet,
    exclude: GlobSet,
    min_age: Option<Duration>,
}

impl Filter {
    pub(crate) fn new(options: &Options) -> Result<Self> {
        let compile =
            |globs| compile(globs).map_err(|error| Error::new(ErrorKind::InvalidInput, error));
        Ok(Self {
            include: compile(&options.include)?,
            exclude: compile(&options.exclude)?,
            min_age: options.min_age,
        })
    }

    /// `name` is relative to the top of the transfer.
    pub(crate) fn takes(&self, name: &str, metadata: &Metadata) -> bool {
        let is_included = self.include.is_empty() || self.include.is_match(name);
        is_included
            && !self.exclude.is_match(name)
            && !(metadata.is_directory() && self.excludes_all_in(name))
    }

    pub(crate) fn excludes_all_in(&self, folder: &str) -> bool {
        // No real name holds NUL, so only a glob that takes any name at any depth matches both.
        self.exclude.is_match(format!("{folder}/\0"))
            && self.exclude.is_match(format!("{folder}/\0\0/\0\0"))
    }

    /// A file of unknown age may still be growing.
    pub(crate) fn is_too_young(&self, metadata: &Metadata) -> bool {
        let changed = metadata.modified.max(metadata.stored);
        let age = changed.and_then(|changed| SystemTime::now().duration_since(changed).ok());
        self.min_age.is_some_and(|min_age| age.unwrap_or_default() < min_age)
    }
}

fn compile(globs: &[String]) -> Result<GlobSet, globset::Error> {
    let mut set = GlobSetBuilder::new();
    for typed in globs {
        let glob = typed.trim_end_matches('/');
        let from_top = match glob.contains('/') {
            true => glob.trim_start_matches("./").trim_start_matches('/').to_owned(),
            false => format!("**/{glob}"),
        };
        let itself = (!typed.ends_with('/')).then(|| from_top.clone());
        for glob in itself.into_iter().chain([format!("{from_top}/**")]) {
            set.add(
                GlobBuilder::new(&glob).literal_separator(true).backslash_escape(true).build()?,
            );
        }
    }
    set.build()
}
