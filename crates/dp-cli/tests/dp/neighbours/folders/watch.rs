//! The observer and the consumer of a folder on disk. The kernel tells them of every arrival, so
//! one that they were too slow to read is still counted.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Read;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};

use super::{Role, if_present, is_hidden};
use crate::neighbours::journal::Journal;
use crate::neighbours::record::Act;

/// The creation of this folder is the last event.
const LAST: &str = ".end-of-scene";

pub(super) struct Watch {
    last: PathBuf,
    thread: Mutex<Option<JoinHandle<()>>>,
}

struct Watcher {
    folder: PathBuf,
    scratch: PathBuf,
    role: Role,
    journal: Arc<Journal>,
    /// Held open, so that no later file can have the same inode.
    last_read: HashMap<String, File>,
}

impl Watch {
    pub(super) fn start(folder: &Path, scratch: &Path, role: Role, journal: &Arc<Journal>) -> Self {
        let events = inotify::init(CreateFlags::CLOEXEC).unwrap();
        let wanted = match role {
            Role::Source => WatchFlags::ACCESS,
            Role::Target | Role::Inbox => WatchFlags::MOVED_TO | WatchFlags::DELETE,
        };
        inotify::add_watch(&events, folder, wanted | WatchFlags::CREATE).unwrap();
        let watcher = Watcher {
            folder: folder.to_owned(),
            scratch: scratch.to_owned(),
            role,
            journal: Arc::clone(journal),
            last_read: HashMap::new(),
        };
        let thread = thread::spawn(move || watcher.follow(events));
        Self { last: folder.join(LAST), thread: Mutex::new(Some(thread)) }
    }

    /// Returns once every event so far has been noted.
    pub(super) fn finish(&self) {
        fs::create_dir(&self.last).unwrap();
        self.thread.lock().unwrap().take().unwrap().join().unwrap();
    }
}

impl Watcher {
    fn follow(mut self, events: OwnedFd) {
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut reader = inotify::Reader::new(events, &mut buffer);
        loop {
            let event = reader.next().unwrap();
            let kind = event.events();
            assert!(!kind.contains(ReadFlags::QUEUE_OVERFLOW), "the kernel dropped events");
            match event.file_name().map(|name| name.to_str().unwrap()) {
                Some(LAST) => return,
                Some(name) if !is_hidden(name) => self.note(name, kind),
                _ => {}
            }
        }
    }

    fn note(&mut self, name: &str, kind: ReadFlags) {
        match self.role {
            Role::Source if kind.contains(ReadFlags::ACCESS) => self.journal.note_read(name),
            Role::Source => {}
            _ if kind.contains(ReadFlags::DELETE) => {
                self.journal.note_removal(name);
            }
            Role::Target => {
                let bytes = self.read_if_new(name);
                self.journal.note_arrival(name, bytes);
            }
            Role::Inbox => self.journal.note_arrival(name, self.take(name)),
        }
    }

    fn read_if_new(&mut self, name: &str) -> Option<Vec<u8>> {
        let inode = |file: &File| file.metadata().unwrap().ino();
        let mut file = if_present(File::open(self.folder.join(name)))?;
        if self.last_read.get(name).is_some_and(|last| inode(last) == inode(&file)) {
            return None;
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).unwrap();
        self.last_read.insert(name.to_owned(), file);
        Some(bytes)
    }

    /// By a rename, so that the consumer deletes nothing that it has not read.
    fn take(&self, name: &str) -> Option<Vec<u8>> {
        let taken = self.scratch.join(name);
        if_present(fs::rename(self.folder.join(name), &taken))?;
        self.journal.count(Act::Consumed);
        let bytes = fs::read(&taken).unwrap();
        fs::remove_file(taken).unwrap();
        Some(bytes)
    }
}
