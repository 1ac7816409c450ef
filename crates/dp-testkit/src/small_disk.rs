//! A disk that really fills up: a tmpfs that only one test and its servers can see.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::command::Run;
use crate::rerun::{assert_passes, this_test};
use crate::tools;

const ROOMY: u64 = 1 << 30;
/// Names the namespace that the test was started from, in which nothing may be mounted.
const OUTER_NAMESPACE: &str = "DP_TEST_OUTER_NAMESPACE";

/// The disk of every temporary folder that a test makes, its servers' too. It needs Linux,
/// `unshare`, `mount`, and either root or user namespaces.
#[derive(Debug)]
pub struct SmallDisk {
    mount: PathBuf,
    outside: PathBuf,
}

impl SmallDisk {
    /// What a test that uses one has in its name, so that it can be left out.
    pub const TEST_NAME: &str = "full_disk";

    /// Says why this machine cannot have one, if it cannot.
    pub fn probe() -> anyhow::Result<()> {
        let folder = tempfile::tempdir()?;
        in_new_namespace()
            .args(["mount", "-t", "tmpfs", "tmpfs"])
            .arg(folder.path())
            .run()
            .map(drop)
    }

    /// Runs the current test again in a mount namespace of its own, where it calls `test`.
    pub fn run(test: impl FnOnce(&Self)) {
        let Some(outer) = env::var_os(OUTER_NAMESPACE) else { return rerun_in_namespace() };
        assert_ne!(namespace(), outer, "the test has no mount namespace of its own");
        let mount = env::temp_dir();
        let disk = Self { outside: mount.with_file_name("outside"), mount };
        disk.mount(&["-t", "tmpfs", "-o", &format!("size={ROOMY}"), "tmpfs"]);
        test(&disk);
    }

    /// A folder on the machine's usual disk.
    pub fn outside(&self) -> &Path {
        &self.outside
    }

    /// Shrinks the disk until only `bytes` are free.
    pub fn leave_free(&self, bytes: u64) {
        let disk = rustix::fs::statvfs(&self.mount).expect("the disk tells its size");
        let used = (disk.f_blocks - disk.f_bfree) * disk.f_frsize;
        self.mount(&["-o", &format!("remount,size={}", used + bytes)]);
    }

    /// Fills the disk to its last byte. The logs in `folder` keep room to grow.
    #[cfg(target_os = "linux")]
    pub fn fill_sparing_logs(&self, folder: &Path) {
        use rustix::fs::{FallocateFlags, fallocate};

        for entry in fs::read_dir(folder).expect("the folder can be listed").flatten() {
            if entry.path().extension().is_some_and(|extension| extension == "log") {
                let log =
                    fs::File::options().write(true).open(entry.path()).expect("the log opens");
                fallocate(log, FallocateFlags::KEEP_SIZE, 0, 4 << 20).expect("there is room");
            }
        }
        self.leave_free(0);
    }

    /// Gives it plenty of room again.
    pub fn make_room(&self) {
        self.leave_free(ROOMY);
    }

    fn mount(&self, arguments: &[&str]) {
        Command::new("mount").args(arguments).arg(&self.mount).run().expect("mount succeeds");
    }
}

fn namespace() -> PathBuf {
    fs::read_link("/proc/self/ns/mnt").expect("Linux shows the mount namespace")
}

fn in_new_namespace() -> Command {
    let mut unshare = Command::new("unshare");
    if !rustix::process::geteuid().is_root() {
        unshare.args(["--map-current-user", "--keep-caps"]);
    }
    unshare.args(["--mount", "--propagation=private"]);
    unshare
}

fn rerun_in_namespace() {
    let folder = tempfile::tempdir().expect("a temporary folder is made");
    for name in ["disk", "outside"] {
        fs::create_dir(folder.path().join(name)).expect("a folder is made");
    }
    let (test, mut unshare) = (this_test(), in_new_namespace());
    unshare
        .arg(test.get_program())
        .args(test.get_args())
        .env_clear()
        .envs(test.get_envs().filter_map(|(name, value)| Some((name, value?))))
        .env("DP_TEST_TOOLS", tools::cache_folder().expect("the tools have a folder"))
        .env(OUTER_NAMESPACE, namespace())
        .env("TMPDIR", folder.path().join("disk"));
    print!("{}", assert_passes(&mut unshare));
}
