//! Many transfers at once over one connection, while the network fails and the secret rotates.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use dp_transfer::Event;

use super::job::{Job, Side};
use super::plan::{self, HAND, Step, TIMEOUT, Trouble};
use super::rig::{Errors, Rig};
use super::servers::Server;
use super::tally::Tally;

const WORKERS: usize = 8;
/// So many transfers are prepared, run and judged together.
const ROUND: usize = 8 * HAND;
const RETRIES: u32 = 7;
const LONGEST_LAG: Duration = Duration::from_secs(60);

pub(super) fn soak<S: Server>() {
    let setting = |name, usual| env::var(name).map_or(usual, |text| text.parse().expect(name));
    let (seed, transfers) =
        (setting("DP_SOAK_SEED", 1), setting("DP_SOAK_TRANSFERS", 2 * HAND as u64));
    // Printed first, so that a panic anywhere comes with it.
    println!("{}: to replay, run cargo xtask soak --seed {seed} --transfers {transfers}", S::NAME);

    let soak = Soak {
        rig: Rig::<S>::start(TIMEOUT, RETRIES),
        tally: Mutex::default(),
        rotating: Mutex::default(),
    };
    let started = Instant::now();
    for (round, steps) in plan::draw(seed, transfers as usize).chunks(ROUND).enumerate() {
        soak.run_round(&format!("round-{round}"), steps);
    }
    soak.tally.into_inner().unwrap().conclude(
        &soak.rig.proxy,
        S::HAS_SIDE_PORTS,
        started.elapsed(),
    );
}

struct Soak<S> {
    rig: Rig<S>,
    tally: Mutex<Tally>,
    rotating: Mutex<()>,
}

impl<S: Server> Soak<S> {
    fn run_round(&self, folder: &str, steps: &[Step]) {
        let jobs = || steps.iter().map(|step| &step.job);
        self.rig.prepare(folder, jobs());
        let (queue, ended) = (Mutex::new(steps.iter()), Mutex::new(Vec::new()));
        let next = || queue.lock().unwrap().next();
        thread::scope(|scope| {
            for _ in 0..WORKERS {
                scope.spawn(|| {
                    while let Some(step) = next() {
                        let errors = self.run_step(folder, step);
                        ended.lock().unwrap().push((&step.job, errors));
                    }
                });
            }
        });
        // A request that is still held back must not harm a file that was reported as done.
        thread::sleep(TIMEOUT.mul_f64(2.5));

        let (mut sides, mut tally) = (self.rig.look(folder, jobs()), self.tally.lock().unwrap());
        for (job, errors) in ended.into_inner().unwrap() {
            tally.record(job, errors, &mut sides);
        }
        tally.record_leftovers(&sides);
        fs::remove_dir_all(self.rig.local(folder)).unwrap();
    }

    fn run_step(&self, folder: &str, Step { job, trouble }: &Step) -> Option<Errors> {
        let Rig { proxy, server, .. } = &self.rig;
        let run = || self.run_watched(folder, job);
        match trouble {
            None => run(),
            Some(Trouble::Network(strike)) => {
                proxy.arm(strike.clone());
                run()
            }
            Some(Trouble::LostCommit) => {
                let _watch = server.lose_commit(proxy, &format!("{folder}/{}", job.paths(0)[1]));
                run()
            }
            Some(Trouble::Rotation { is_store_down }) => self.rotate_under(*is_store_down, run),
        }
    }

    /// Revokes the secret, and keeps the new one back until the client has felt its lack.
    fn rotate_under<T: Send>(&self, is_store_down: bool, run: impl FnOnce() -> T + Send) -> T {
        let Rig { proxy, server, store, .. } = &self.rig;
        let turn = self.rotating.lock().unwrap();
        let mishaps: &AtomicUsize = if is_store_down { &store.failures } else { &store.refusals };
        let (before, next) = (mishaps.load(SeqCst), server.rotate());
        if is_store_down {
            store.set(None);
        }
        proxy.drop_connections();
        thread::scope(|scope| {
            let (running, started) = (scope.spawn(run), Instant::now());
            let was_felt = || mishaps.load(SeqCst) > before;
            while !was_felt() && !running.is_finished() && started.elapsed() < LONGEST_LAG {
                thread::sleep(Duration::from_millis(10));
            }
            self.tally.lock().unwrap().record_rotation(is_store_down, was_felt());
            store.set(Some(next));
            drop(turn);
            running.join().unwrap()
        })
    }

    /// Runs `job`. Where its targets are on this machine, it looks at them all the while.
    fn run_watched(&self, folder: &str, job: &Job) -> Option<Errors> {
        let top: Option<PathBuf> = match job.sides[1] {
            Side::Local => Some(self.rig.local(folder)),
            Side::Remote => self.rig.server.home().map(|home| home.join(folder)),
        };
        let watch = async {
            let Some(top) = top else { return };
            loop {
                for (index, file) in job.files.iter().enumerate() {
                    let seen = fs::metadata(top.join(&job.paths(index)[1]));
                    let seen = seen.ok().map(|seen| seen.len() as usize);
                    if seen != Some(file.size) && seen != file.old_size() {
                        let fault = format!("{job} showed a target of size {seen:?} as it ran");
                        return self.tally.lock().unwrap().faults.push(fault);
                    }
                }
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
        };
        self.rig.runtime.block_on(async {
            tokio::select! {
                errors = self.rig.client.run(folder, job, Arc::new(|_: Event<'_>| {})) => errors,
                never = async { watch.await; std::future::pending().await } => never,
            }
        })
    }
}
