//! Installs each program, and gives it a real job.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Stdio};

use anyhow::{Context, Result, ensure};
use dp_testkit::{SFTP_USER, SftpServer, pattern};

use super::builds::{Builds, as_new_user};
use super::sftp_project::home_that_knows;
use super::source::Source;
use crate::cargo::succeed;

const REPLY_SECONDS: u64 = 60;

/// Fetches a file from OpenSSH.
pub(super) fn dp(builds: &Builds, source: &Source<'_>) -> Result<()> {
    let (server, trades) = (SftpServer::openssh(), pattern(2, 3_000_000));
    let home = home_that_knows(builds, &server)?;
    source.install(builds, "dp-cli", &home)?;

    server.put("trades.csv", &trades);
    let url = format!("sftp://{SFTP_USER}@127.0.0.1:{}/trades.csv", server.port());
    let mut dp = as_new_user(&home.join("bin/dp"), &home);
    succeed(dp.args(["cp", &url, "copy.csv"]).env("DP_PASSWORD", server.password()))?;
    ensure!(fs::read(home.join("copy.csv"))? == trades, "the copy differs");
    Ok(())
}

/// Serves its console, and its API from a new database.
pub(super) fn catalog(builds: &Builds, source: &Source<'_>) -> Result<()> {
    let home = builds.new_folder()?;
    source.install(builds, "dp-catalog", &home)?;

    let mut server = as_new_user(&home.join("bin/dp-catalog"), &home)
        .args(["serve", "--listen", "127.0.0.1:0", "--data-dir", "state"])
        .stdout(Stdio::piped())
        .spawn()?;
    let visited = visit(&mut server, &home.join("state/admin-token"));
    server.kill()?;
    server.wait()?;
    visited
}

fn visit(server: &mut Child, token_file: &Path) -> Result<()> {
    let printed = BufReader::new(server.stdout.as_mut().context("its output is not piped")?);
    let url = (printed.lines().map_while(Result::ok))
        .find_map(|line| line.split(' ').find(|word| word.starts_with("http://")).map(String::from))
        .context("it printed no URL")?;
    let bearer = format!("Bearer {}", fs::read_to_string(token_file)?.trim_end());
    for (path, expected) in [("", "<html"), ("api/metalakes", "\"default\"")] {
        let request = minreq::get(format!("{}/{path}", url.trim_end_matches('/')));
        let reply =
            request.with_header("Authorization", &bearer).with_timeout(REPLY_SECONDS).send()?;
        let body = reply.as_str()?;
        ensure!(reply.status_code == 200 && body.contains(expected), "/{path} answered {body}");
    }
    Ok(())
}
