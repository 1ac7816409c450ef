//! Asking the system whether any program has a file open for writing. It blocks.

use std::path::Path;

/// Linux grants a read lease only on a file that nobody has open for writing. Unlike `/proc`, that
/// also covers other users and other containers.
#[cfg(target_os = "linux")]
pub(super) fn has_writer(path: &Path) -> Option<bool> {
    use std::os::unix::fs::OpenOptionsExt;

    /// The libc crate lacks it.
    const F_SETSIG: libc::c_int = 10;

    let file =
        std::fs::File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path).ok()?;
    // A network file system knows nothing of writers on other machines.
    if !super::dispatch::is_on_disk(&file) {
        return None;
    }
    // A writer that comes before the file is closed is announced by a signal. The usual one would
    // end this process, whereas SIGURG is ignored.
    set(&file, F_SETSIG, libc::SIGURG).ok()?;
    match set(&file, libc::F_SETLEASE, libc::F_RDLCK) {
        // Given up at once, since a child process may have inherited the descriptor for a moment.
        Ok(()) => set(&file, libc::F_SETLEASE, libc::F_UNLCK).ok().map(|()| false),
        Err(error) if error.kind() == std::io::ErrorKind::WouldBlock => Some(true),
        // Only the file's owner and root may ask.
        Err(_) => None,
    }
}

/// No safe library wraps these two commands.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn set(file: &std::fs::File, command: libc::c_int, value: libc::c_int) -> std::io::Result<()> {
    use std::os::fd::AsRawFd;

    // SAFETY: The descriptor is open, and both commands take an integer and touch no memory.
    match unsafe { libc::fcntl(file.as_raw_fd(), command, value) } {
        -1 => Err(std::io::Error::last_os_error()),
        _ => Ok(()),
    }
}

#[cfg(not(target_os = "linux"))]
pub(super) fn has_writer(_: &Path) -> Option<bool> {
    None
}
