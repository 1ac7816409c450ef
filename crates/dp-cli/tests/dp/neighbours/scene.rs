//! Setting a scene up, and playing it.

use std::sync::Arc;
use std::{mem, thread};

use dp_testkit::{Minio, OpenBucket, PendingUpload, SlowLink};
use fastrand::Rng;

use super::folders::{Disk, Folder, Prefix, Role, intercept};
use super::journal::Journal;
use super::machine::Machine;
use super::plan::{End, Operation, Scene, Script, millis};
use super::program::Program;
use super::record::{Act, Record};
use super::runs::Runs;
use super::servers::{Servers, start_minio};

/// The places of one scene.
struct Stage<'a> {
    scene: &'a Scene,
    servers: &'a Servers,
    minio: &'a Minio,
    journal: Arc<Journal>,
    /// Of its folder on each server, and of its bucket.
    name: String,
    bucket: Option<OpenBucket>,
    prefixes: Vec<Arc<Prefix>>,
    /// The name and the server of each remote that its machines need.
    remotes: Vec<(&'static str, End)>,
    locations: Vec<String>,
}

pub(super) fn play(scene: &Scene, program: &Program, servers: &Servers) -> Record {
    // MinIO lists the pending uploads of all its buckets, and those of others would trip a clean-up.
    let own_minio = scene.has_old_uploads.then(start_minio);
    let mut stage = Stage::new(scene, servers, own_minio.as_ref().unwrap_or(&servers.minio));
    let source = scene.source.map(|end| stage.add_folder(end, Role::Source));
    let role = if scene.job.has_consumer { Role::Inbox } else { Role::Target };
    let target = stage.add_folder(scene.target, role);
    let uploads = stage.begin_foreign_uploads();
    let journal = &*stage.journal;
    let machines = (0..scene.machines()).map(|number| stage.machine(number)).collect();
    let runs = Runs { scene, program, journal, machines, locations: stage.locations.clone() };

    thread::scope(|scope| {
        let (runs, source) = (&runs, source.as_deref());
        let producers = scene.scripts.iter().zip(scene.runners().iter().cycle());
        let producers: Vec<_> = producers
            .map(|(script, &machine)| scope.spawn(move || produce(script, source, runs, machine)))
            .collect();
        let is_over = &|| producers.iter().all(|producer| producer.is_finished());
        thread::scope(|scope| {
            let mut seeds = Rng::with_seed(scene.seed);
            for &machine in scene.runners().iter().filter(|_| source.is_some()) {
                let mut random = seeds.fork();
                scope.spawn(move || {
                    while !is_over() {
                        thread::sleep(millis(&mut random, 200..1200));
                        runs.transfer(machine, &mut random);
                    }
                });
            }
        });
    });
    journal.with(|record| record.quiet_from = journal.now());
    if source.is_some() {
        (0..scene.machines()).for_each(|machine| runs.transfer_the_rest(machine));
    }

    let (source, target) =
        (source.map(|source| source.close()).unwrap_or_default(), target.close());
    scene.source.into_iter().chain([scene.target]).for_each(|end| servers.remove(end, &stage.name));
    let is_aborted = |upload: &PendingUpload| !stage.bucket.as_ref().unwrap().is_pending(upload);
    let aborted_uploads = uploads.into_iter().filter(is_aborted).map(|upload| upload.key).collect();
    Record { source, target, aborted_uploads, ..journal.with(mem::take) }
}

/// Follows one script, in the source, or else by `put` on `machine`.
fn produce(
    Script { name, steps }: &Script,
    source: Option<&dyn Folder>,
    runs: &Runs<'_>,
    machine: usize,
) {
    let journal = runs.journal;
    let released = || {
        journal.with(|record| record.history(name).versions.iter().filter(|v| !v.is_owed).count())
    };
    for step in steps {
        let was_cued = journal.wait_for(step.cue, name);
        thread::sleep(step.delay);
        if let Operation::Put(ending) = step.operation {
            runs.put(machine, name, step, ending);
            continue;
        }
        let (before, is_running) = (released(), runs.machines.iter().any(Machine::is_running));
        source.unwrap().produce(name, step);
        if was_cued && is_running && released() > before {
            journal.count(Act::ReplacedDuringTransfer);
        }
    }
}

impl<'a> Stage<'a> {
    fn new(scene: &'a Scene, servers: &'a Servers, minio: &'a Minio) -> Self {
        let name = format!("scene-{}", scene.number);
        let needs_bucket = scene.source == Some(End::S3) || scene.target == End::S3;
        Self {
            scene,
            servers,
            minio,
            bucket: needs_bucket.then(|| minio.open_bucket(&name)),
            journal: Arc::new(Journal::new()),
            name,
            prefixes: Vec::new(),
            remotes: Vec::new(),
            locations: Vec::new(),
        }
    }

    fn add_folder(&mut self, end: End, role: Role) -> Arc<dyn Folder> {
        let Self { scene, servers, journal, .. } = self;
        let side = if role == Role::Source { "from" } else { "to" };
        let remote = if scene.is_within_one_remote { "from" } else { side };
        if end != End::Local && !self.remotes.contains(&(remote, end)) {
            self.remotes.push((remote, end));
        }
        let Some(home) = servers.home(end) else {
            // MinIO lists pending uploads only for the top of a bucket, so a lone end goes there.
            let shares_bucket = scene.source == Some(scene.target);
            let prefix = if shares_bucket { format!("{side}/") } else { String::new() };
            self.locations.push(format!("{remote}:{prefix}"));
            let prefix =
                Arc::new(Prefix::new(self.bucket.as_ref().unwrap(), &prefix, role, journal));
            self.prefixes.push(Arc::clone(&prefix));
            return prefix;
        };
        let path = format!("{}/{side}", self.name);
        self.locations.push(match end {
            End::Local => format!("{}/{path}/", home.display()),
            _ => format!("{remote}:{path}/"),
        });
        Arc::new(Disk::create(home.join(path), end != End::Local, role, journal))
    }

    /// One under a name of its own, and one under a name that `dp` reads or writes.
    fn begin_foreign_uploads(&self) -> Vec<PendingUpload> {
        let names = ["foreign", &self.scene.scripts[0].name];
        let keys = self.prefixes.iter().flat_map(|prefix| names.map(|name| prefix.key(name)));

        let act = if self.scene.has_old_uploads {
            Act::LeftOldUploadPending
        } else {
            Act::LeftUploadPending
        };
        keys.inspect(|_| self.journal.count(act))
            .map(|key| self.bucket.as_ref().unwrap().begin_upload(&key))
            .collect()
    }

    fn machine(&self, number: usize) -> Machine {
        let mut machine = Machine::new(number, self.scene.clocks[number]);
        for &(remote, end) in &self.remotes {
            let speed = self.scene.speeds[number];
            let link = match end {
                End::S3 => {
                    SlowLink::http(self.minio.port(), speed, intercept(self.prefixes.clone()))
                }
                End::Ftp => SlowLink::ftp(self.servers.ftp.port(), speed),
                _ => SlowLink::tcp(self.servers.sftp.port(), speed),
            };
            let (settings, login) = self.servers.remote(end, link.port(), &self.name);
            machine.user.add_remote(remote, &settings, &login);
            machine.links.push(link);
        }
        machine
    }
}
