//! A producer in a local folder, or in one that an SFTP or FTP server serves from this disk.

use std::fs::{self, File, Permissions};
use std::io::{ErrorKind, Read};
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use rustix::fs::{CWD, RenameFlags, renameat_with};

use super::watch::Watch;
use super::{Folder, Role, if_present};
use crate::harness::tree;
use crate::neighbours::journal::Journal;
use crate::neighbours::plan::{Operation, SETTLE, Step};
use crate::neighbours::record::{Act, Exposure, Files};

/// File times come from a clock that may lag by a tick.
const CLOCK_TICK: Duration = Duration::from_millis(20);
/// SFTP and FTP tell times to the second.
const SERVER_PRECISION: Duration = Duration::from_secs(1);

pub(in crate::neighbours) struct Disk {
    path: PathBuf,
    /// Beside the folder, for files on their way in or out.
    scratch: PathBuf,
    /// `dp` sees it through a server, and so cannot see who has a file open.
    is_served: bool,
    journal: Arc<Journal>,
    watch: Watch,
}

impl Disk {
    pub(in crate::neighbours) fn create(
        path: PathBuf,
        is_served: bool,
        role: Role,
        journal: &Arc<Journal>,
    ) -> Self {
        let scratch = path.with_extension("scratch");
        for folder in [&path, &scratch] {
            fs::create_dir_all(folder).unwrap();
            // The server may run as another user.
            fs::set_permissions(folder, Permissions::from_mode(0o777)).unwrap();
        }
        let watch = Watch::start(&path, &scratch, role, journal);
        Self { path, scratch, is_served, journal: Arc::clone(journal), watch }
    }

    fn write_and_rename(&self, name: &str, step: &Step) {
        let (path, staged) = (self.path.join(name), self.scratch.join(name));
        let mut found = if_present(fs::read(&path));
        let draft = self.journal.begin(name, step, found.as_deref());
        fs::write(&staged, &draft.bytes).unwrap();
        // A file that has taken the name since the look is overwritten knowingly too.
        while found.is_none()
            && let Err(error) = renameat_with(CWD, &staged, CWD, &path, RenameFlags::NOREPLACE)
        {
            assert_eq!(error.kind(), ErrorKind::AlreadyExists);
            found = if_present(fs::read(&path));
        }
        if let Some(found) = found {
            self.journal.release(name, &found);
            fs::rename(staged, path).unwrap();
        }
        self.journal.finish(name, &draft, None);
    }

    fn write_in_place(&self, name: &str, step: &Step) {
        let path = self.path.join(name);
        let mut last_change = Instant::now();
        let (file, found) = open_or_create(&path);
        let has_name = || {
            let named = if_present(fs::metadata(&path));
            named.is_some_and(|named| named.ino() == file.metadata().unwrap().ino())
        };
        // Local disk shows a writer from its open on. A server shows it from its first write on.
        let was_seen_open = !self.is_served && has_name();
        let draft = self.journal.begin(name, step, found.as_deref());
        if step.operation == Operation::Truncate {
            file.set_len(0).unwrap();
        }
        let visible_stillness = match step.operation {
            Operation::Overwrite => SETTLE - SERVER_PRECISION - CLOCK_TICK,
            _ => SETTLE - CLOCK_TICK,
        };

        let new = &draft.bytes[draft.kept..];
        let piece_size = new.len().div_ceil(step.pauses.len() + 1);
        let mut exposure = None;
        for (index, piece) in new.chunks(piece_size).enumerate() {
            if index > 0 {
                self.journal.count(if self.is_served {
                    Act::PausedOnServer
                } else {
                    Act::PausedOnDisk
                });
                thread::sleep(step.pauses[index - 1]);
            }
            let before = Instant::now();
            file.write_all_at(piece, (draft.kept + index * piece_size) as u64).unwrap();
            // From before one write to after the next is never less than the file was still.
            if self.is_served && last_change.elapsed() >= visible_stillness {
                exposure = Some(Exposure::Overran);
            }
            if index == 0 && !was_seen_open && !has_name() {
                exposure = Some(Exposure::OpenedAsItWasTaken);
            }
            last_change = before;
        }
        drop(file);
        self.journal.finish(name, &draft, exposure);
    }
}

impl Folder for Disk {
    fn produce(&self, name: &str, step: &Step) {
        match step.operation {
            Operation::Rename => self.write_and_rename(name, step),
            Operation::Withdraw => {
                if let Some(found) = if_present(fs::read(self.path.join(name))) {
                    self.journal.withdraw(name, &found);
                    fs::remove_file(self.path.join(name)).unwrap();
                }
            }
            _ => self.write_in_place(name, step),
        }
    }

    fn close(&self) -> Files {
        self.watch.finish();
        tree(&self.path)
    }
}

/// The file, and what it holds unless this call has created it.
fn open_or_create(path: &Path) -> (File, Option<Vec<u8>>) {
    loop {
        if let Some(mut file) = if_present(File::options().read(true).write(true).open(path)) {
            let mut found = Vec::new();
            file.read_to_end(&mut found).unwrap();
            return (file, Some(found));
        }
        match File::create_new(path) {
            Ok(file) => return (file, None),
            Err(error) => assert_eq!(error.kind(), ErrorKind::AlreadyExists),
        }
    }
}
