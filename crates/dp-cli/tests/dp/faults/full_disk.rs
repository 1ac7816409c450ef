//! A disk that is really full, under the local target or under the server.

use std::time::Duration;

use dp_testkit::SmallDisk;
use dp_transfer::Action;

use super::job::{DOWN, Job, Side, UP};
use super::rig::Rig;
use super::servers::Server;

const MIB: usize = 1024 * 1024;
const TIMEOUT: Duration = Duration::from_secs(30);
const RETRIES: u32 = 1;

pub(super) fn under_the_server<S: Server>() {
    SmallDisk::run(|disk| fill(disk, &Rig::<S>::start_in(disk.outside(), TIMEOUT, RETRIES), UP));
}

/// `S` must keep its files in memory, since every temporary folder is on the small disk.
pub(super) fn under_the_local_target<S: Server>() {
    SmallDisk::run(|disk| fill(disk, &Rig::<S>::start(TIMEOUT, RETRIES), DOWN));
}

/// Each move fails, says why and changes nothing, and succeeds once there is room.
fn fill<S: Server>(disk: &SmallDisk, rig: &Rig<S>, sides: [Side; 2]) {
    // One file is written in a single step, one is streamed, and one has several parts.
    let jobs = [MIB, 5 * MIB, 12 * MIB].map(|size| Job::overwrite(size, Action::Move, sides, size));
    rig.prepare("full", &jobs);
    let before = rig.look("full", &jobs);
    disk.leave_free(MIB as u64 / 2);
    for job in &jobs {
        let errors = rig.run("full", job);
        let [error] = &errors[..] else { panic!("{job}: {errors:?}") };
        let text = error.to_string().to_lowercase();
        let names_the_cause = ["space", "is full"].iter().any(|words| text.contains(words));
        assert!(names_the_cause, "{job}: {error:?}");
        assert!(text.contains(&job.paths(0)[1]), "{job}: {error}");
    }
    disk.make_room();
    assert!(rig.look("full", &jobs) == before, "a failed move changed or left a file");

    for job in &jobs {
        // A server may take a moment to notice the room.
        crate::harness::wait_until(|| rig.run("full", job).is_empty());
    }
    let others = rig.assert_right("full", &jobs.each_ref().map(|job| (job, true)));
    assert!(others.iter().all(|files| files.is_empty()));
}
