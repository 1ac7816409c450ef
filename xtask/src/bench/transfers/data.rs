//! The files that are moved, and the check that a copy has their bytes.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use dp_testkit::pattern;

const MIB: usize = 1 << 20;
const PIECE: usize = 16 * MIB;
const FILES_PER_FOLDER: usize = 1000;

/// Some files of one size.
#[derive(Debug, Clone, Copy)]
pub(super) struct Files {
    pub(super) count: usize,
    pub(super) size: usize,
}

impl Files {
    pub(super) const LARGE: Self = Self { count: 1, size: 512 * MIB };
    pub(super) const SMALL: Self = Self { count: 1000, size: 4096 };

    pub(super) fn tenfold(self) -> Self {
        match self.count {
            1 => Self { size: self.size * 10, ..self },
            count => Self { count: count * 10, ..self },
        }
    }

    pub(super) fn label(self) -> String {
        match self.count {
            1 => format!("{} MiB", self.size / MIB),
            count => format!("{count} × {} KiB", self.size / 1024),
        }
    }

    /// The name of the only file, or the path of one of many.
    pub(super) fn path(self, index: usize) -> PathBuf {
        match self.count {
            ..=FILES_PER_FOLDER => format!("{index:06}.bin").into(),
            _ => format!("{:03}/{index:06}.bin", index / FILES_PER_FOLDER).into(),
        }
    }

    pub(super) fn write(self, folder: &Path) -> Result<()> {
        let mut random = fastrand::Rng::with_seed(1);
        for index in 0..self.count {
            let path = folder.join(self.path(index));
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            let mut file = File::create(path)?;
            if self.size < PIECE {
                file.write_all(&(0..self.size).map(|_| random.u8(..)).collect::<Vec<u8>>())?;
            }
            for _ in 0..self.size / PIECE {
                file.write_all(&pattern(random.u64(..), PIECE))?;
            }
        }
        Ok(())
    }

    /// Fails unless `copy` holds each file as `original` does.
    pub(super) fn verify(self, original: &Path, copy: &Path) -> Result<()> {
        for path in (0..self.count).map(|index| self.path(index)) {
            let is_same = same_bytes(&original.join(&path), &copy.join(&path));
            ensure!(matches!(is_same, Ok(true)), "{} differs: {is_same:?}", path.display());
        }
        Ok(())
    }
}

fn same_bytes(one: &Path, other: &Path) -> Result<bool> {
    let open = |path| File::open(path).map(|file| BufReader::with_capacity(MIB / 4, file));
    let (mut one, mut other) = (open(one)?, open(other)?);
    loop {
        let (left, right) = (one.fill_buf()?, other.fill_buf()?);
        let len = left.len().min(right.len());
        if len == 0 || left[..len] != right[..len] {
            return Ok(left.is_empty() && right.is_empty());
        }
        one.consume(len);
        other.consume(len);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_changed_or_missing_copy_is_found() -> Result<()> {
        let files = Files { count: 2, size: 4096 };
        let (original, copy) = (tempfile::tempdir()?, tempfile::tempdir()?);
        files.write(original.path())?;
        files.write(copy.path())?;
        files.verify(original.path(), copy.path())?;

        let last = copy.path().join(files.path(1));
        let bytes = fs::read(&last)?;
        for wrong in [&bytes[..4095], &[0; 4096]] {
            fs::write(&last, wrong)?;
            assert!(files.verify(original.path(), copy.path()).is_err());
        }
        fs::remove_file(&last)?;
        assert!(files.verify(original.path(), copy.path()).is_err());
        Ok(())
    }
}
