//! The time of a cached resolve, from the bench target of `dp-security`.

use std::process::Stdio;

use anyhow::{Context, Result, ensure};

use super::measure::median;
use super::table::{print_head, print_row};
use crate::cargo::cargo;

const TARGET_NS: f64 = 100.0;

pub(super) fn run() -> Result<()> {
    let bench = ["bench", "--quiet", "--package", "dp-security", "--bench", "resolve"];
    let output = cargo().args(bench).stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "the bench of dp-security failed: {}", output.status);
    print_head("A cached resolve", &["Threads calling", "ns a call", "Under 100 ns"]);
    for line in String::from_utf8(output.stdout)?.lines() {
        let (threads, rounds) = line.split_once(' ').context("the bench printed no rounds")?;
        let time = median(rounds.split(' ').map(str::parse).collect::<Result<Vec<f64>, _>>()?);
        print_row(&[threads, &format!("{time:.0}"), if time < TARGET_NS { "yes" } else { "no" }]);
    }
    Ok(())
}
