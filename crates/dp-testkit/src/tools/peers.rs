//! The programs that `cargo xtask bench` runs beside ours.

use super::{Source, Tool};

/// rclone at `bin/rclone`, and s5cmd at `bin/s5cmd`.
pub const PEERS: Tool = Tool {
    name: "peers",
    source: Source::CondaForge(&[("rclone", "1.73.3"), ("s5cmd", "2.3.0")]),
    needs: &["sftp", "timeout"],
    finish: None,
    smoke_test: ("bin/s5cmd", "version"),
};

/// GNU time at `usr/bin/time`, which reports a command's CPU time and peak memory.
pub const GNU_TIME: Tool = Tool {
    name: "time",
    source: Source::Debian(&[("time", "1.9")]),
    needs: &[],
    finish: None,
    smoke_test: ("usr/bin/time", "--version"),
};
