//! The `dp` program among producers, consumers, other runs and kills. `cargo xtask soak --neighbours`
//! runs this test with far more operations, and `docs/testing.md` defines what it demands.

mod check;
mod content;
mod folders;
mod journal;
mod machine;
mod plan;
mod program;
mod record;
mod runs;
mod scene;
mod servers;
mod tally;

use std::sync::Mutex;
use std::time::Instant;
use std::{env, thread};

use program::Program;
use servers::Servers;
use tally::Tally;

/// A scene spends most of its time waiting for a file to settle.
const SCENES_AT_ONCE: usize = 16;

#[test]
#[ignore = "needs MinIO, OpenSSH, ProFTPD and libfaketime: cargo xtask test"]
fn soak_on_minio_openssh_and_proftpd_with_faketime() {
    let setting = |name| env::var(name).ok().map(|text| text.parse::<u64>().expect(name));
    let seed = setting("DP_SOAK_SEED").unwrap_or(1);
    let operations = setting("DP_SOAK_OPERATIONS").map_or(plan::SLICE, |count| count as usize);
    // Printed first, so that a panic anywhere comes with it.
    println!(
        "To replay, run cargo xtask soak --neighbours --seed {seed} --operations {operations}"
    );

    let mut scenes = plan::draw(seed, operations);
    let only_scene = setting("DP_SOAK_SCENE");
    scenes.retain(|scene| only_scene.is_none_or(|number| scene.number as u64 == number));
    assert!(!scenes.is_empty(), "there is no such scene");
    let path = env::var_os("DP_SOAK_PROGRAM").unwrap_or(env!("CARGO_BIN_EXE_dp").into());
    let (program, servers) = (Program::at(path.as_ref()), Servers::start());

    let started = Instant::now();
    let (queue, tally) = (Mutex::new(scenes.iter()), Mutex::new(Tally::default()));
    let next = || queue.lock().unwrap().next();
    thread::scope(|scope| {
        for _ in 0..SCENES_AT_ONCE {
            scope.spawn(|| {
                while let Some(scene) = next() {
                    let record = scene::play(scene, &program, &servers);
                    let verdict = check::judge(scene.job, &record);
                    tally.lock().unwrap().add(scene, &record, verdict);
                }
            });
        }
    });
    let tally = tally.into_inner().unwrap();
    tally.print(started.elapsed());
    assert_eq!(tally.violations(), 0, "promises were broken");
    if only_scene.is_none() {
        assert_eq!(tally.shortfalls(), [""; 0], "the soak proved too little");
    }
}
