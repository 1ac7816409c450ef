//! The processes that a server forked, as Linux shows them in `/proc`. Elsewhere there are none.

use std::time::{Duration, Instant};
use std::{fs, thread};

use rustix::process::{Pid, Signal, getpid, kill_process};

const PATIENCE: Duration = Duration::from_secs(5);
/// The unit of the times in `/proc`, whatever the kernel's own.
const TICK: Duration = Duration::from_millis(10);

pub(super) fn descendants(ancestor: Pid) -> Vec<Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let with_parents: Vec<(Pid, Pid)> = entries
        .filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?))
        .filter_map(|pid| Some((pid, status(pid)?.parent)))
        .collect();

    let mut found = Vec::new();
    let mut unvisited = vec![ancestor];
    while let Some(next) = unvisited.pop() {
        for &(child, _) in with_parents.iter().filter(|(_, parent)| *parent == next) {
            found.push(child);
            unvisited.push(child);
        }
    }
    found
}

/// The CPU time that this process's running servers have used, their ended sessions included.
pub fn servers_cpu_time() -> Duration {
    let ticks = descendants(getpid()).into_iter().filter_map(status).map(|status| status.cpu_ticks);
    TICK * ticks.sum::<u32>()
}

pub(super) fn kill(processes: Vec<Pid>) {
    for &pid in &processes {
        let _ = kill_process(pid, Signal::KILL);
    }
    wait_for_each(processes, |state| state == 'Z');
}

pub(super) fn wait_until_idle(processes: Vec<Pid>) {
    wait_for_each(processes, |state| !matches!(state, 'R' | 'D'));
}

/// Waits until each process has been seen once in a wanted state, or is gone.
fn wait_for_each(mut processes: Vec<Pid>, wanted: impl Fn(char) -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !processes.is_empty() && Instant::now() < deadline {
        processes.retain(|&pid| status(pid).is_some_and(|status| !wanted(status.state)));
        thread::sleep(Duration::from_millis(1));
    }
}

struct Status {
    state: char,
    parent: Pid,
    /// User and system time, its own and that of the children it has waited for.
    cpu_ticks: u32,
}

fn status(pid: Pid) -> Option<Status> {
    let line = fs::read_to_string(format!("/proc/{}/stat", pid.as_raw_pid())).ok()?;
    let (_pid_and_name, rest) = line.rsplit_once(") ")?;
    let mut fields = rest.split(' ');
    let state = fields.next()?.chars().next()?;
    let parent = Pid::from_raw(fields.next()?.parse().ok()?)?;
    let cpu_ticks = fields.skip(9).take(4).filter_map(|ticks| ticks.parse::<u32>().ok()).sum();
    Some(Status { state, parent, cpu_ticks })
}
