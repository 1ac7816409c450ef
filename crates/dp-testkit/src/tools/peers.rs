//! The programs that `cargo xtask bench` runs beside ours.

use std::process::Command;

use anyhow::Result;

use super::{Source, Tool, library_folder};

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

const LUAJIT: &str = "2.1.0~beta3+git20220320+dfsg";

const WRK: Tool = Tool {
    name: "wrk",
    source: Source::Debian(&[("wrk", "4.1.0"), ("libluajit-5.1-2", LUAJIT), ("luajit", LUAJIT)]),
    needs: &["openssl"],
    finish: None,
    // wrk succeeds only when it has a server to ask, so its interpreter stands in.
    smoke_test: ("usr/bin/luajit", "-v"),
};

/// The HTTP load generator wrk, which is installed first if need be.
pub fn wrk() -> Result<Command> {
    let folder = WRK.install()?;
    let mut wrk = Command::new(folder.join("usr/bin/wrk"));
    wrk.env("LD_LIBRARY_PATH", library_folder(&folder));
    Ok(wrk)
}
