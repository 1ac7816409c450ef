//! The observer and the consumer of a folder on disk. The kernel tells them of every arrival, so
//! one that they were too slow to read is still counted.

use std::collections::{HashMap, HashSet};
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
    /// The visible names in a source.
    present: HashSet<String>,
    /// Of the last rename from a hidden name.
    unhiding_cookie: Option<u32>,
}

impl Watch {
    pub(super) fn start(folder: &Path, scratch: &Path, role: Role, journal: &Arc<Journal>) -> Self {
        let events = inotify::init(CreateFlags::CLOEXEC).unwrap();
        let mut wanted = WatchFlags::CREATE | WatchFlags::MOVED_TO | WatchFlags::DELETE;
        wanted.set(WatchFlags::ACCESS | WatchFlags::MOVED_FROM, role == Role::Source);
        inotify::add_watch(&events, folder, wanted).unwrap();
        let watcher = Watcher {
            folder: folder.to_owned(),
            scratch: scratch.to_owned(),
            role,
            journal: Arc::clone(journal),
            last_read: HashMap::new(),
            present: HashSet::new(),
            unhiding_cookie: None,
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
                Some(name) if is_hidden(name) && kind.contains(ReadFlags::MOVED_FROM) => {
                    self.unhiding_cookie = Some(event.cookie())
                }
                Some(name) if is_hidden(name) => {}
                Some(name) if self.role == Role::Source => {
                    self.note_in_source(name, kind, event.cookie())
                }
                Some(name) => self.note_in_target(name, kind),
                None => {}
            }
        }
    }

    fn note_in_source(&mut self, name: &str, kind: ReadFlags, cookie: u32) {
        if kind.contains(ReadFlags::ACCESS) {
            self.journal.note_read(name);
        } else if kind.intersects(ReadFlags::DELETE | ReadFlags::MOVED_FROM) {
            self.present.remove(name);
        } else if !self.present.insert(name.to_owned()) && self.unhiding_cookie == Some(cookie) {
            let now = self.journal.now();
            self.journal.with(|record| record.history(name).displacements.push(now));
        }
    }

    fn note_in_target(&mut self, name: &str, kind: ReadFlags) {
        if kind.contains(ReadFlags::DELETE) {
            return self.journal.note_removal(name);
        }
        let bytes = if self.role == Role::Inbox { self.take(name) } else { self.read_if_new(name) };
        self.journal.note_arrival(name, bytes);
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
