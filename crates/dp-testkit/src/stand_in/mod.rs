//! Strict, stateful imitations of services that tests cannot reach. They need the feature
//! `stand-ins`, and nothing installed.
//!
//! Each refuses what its service is documented to refuse, and has that service's OAuth endpoints.
//! A request is known by its route, which is `token`, `authorize`, or one that the service lists.

mod authority;
#[doc(hidden)]
pub mod checks;
mod drive;
mod dropbox;
mod fault;
mod programs;
mod remote;
mod server;
mod service_account;
mod wire;

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;
use std::{fmt, fs};

use serde_json::{Value, json};

pub use self::authority::{Authority, CLIENT_ID, CLIENT_SECRET, browse};
pub use self::drive::Drive;
pub use self::dropbox::Dropbox;
pub use self::fault::Fault;
pub use self::programs::{child_input, give_a_terminal, run_vendor_script, this_test_as_child};
pub use self::remote::{PAGE_SIZE, Remote, Tested};
use self::server::{Call, Host};
use crate::net::lock;
pub use crate::scripted_http::{Reply, Request};

/// What a [`StandIn`] imitates.
pub trait Service: Default + Send + 'static {
    #[doc(hidden)]
    const HABITS: authority::Habits;

    /// For each of its hosts, the definition's field. The first has the OAuth endpoints too.
    const HOSTS: &[&str];

    /// The routes that play the same parts in every service.
    const ROUTES: Routes;

    /// Stores a file with its parents, as another client would.
    fn put(&mut self, path: &str, content: impl Into<Vec<u8>>);

    /// The content of a file.
    fn get(&self, path: &str) -> Option<Vec<u8>>;

    /// The fields of a definition that name the OAuth client. `scratch` is a path for a file.
    #[doc(hidden)]
    fn client(scratch: &Path) -> Value;

    #[doc(hidden)]
    fn route(request: &Request) -> String;

    /// The refusal of a request to `route` that overlaps another such, if the service has one.
    #[doc(hidden)]
    fn contention(_route: &str) -> Option<Reply> {
        None
    }

    #[doc(hidden)]
    fn answer(&mut self, call: &Call<'_>) -> Reply;
}

/// The names of a service's routes.
#[derive(Debug, Clone, Copy)]
pub struct Routes {
    /// Describes a file at the top.
    pub stat: &'static str,
    /// Lists a folder.
    pub list: &'static str,
    /// Reads a file.
    pub download: &'static str,
    /// Writes a small file.
    pub put: &'static str,
    /// Opens an upload session.
    pub start: &'static str,
    /// Adds to the session.
    pub part: &'static str,
    /// Ends the session and publishes its file.
    pub last_part: &'static str,
}

/// A request that a stand-in received. Of a body that is not JSON or a form, only the length stays.
#[derive(Debug, Clone)]
pub struct Recorded {
    /// Its route.
    pub route: String,
    /// The request.
    pub request: Request,
    /// How long its body was.
    pub length: usize,
}

/// A running imitation of `S`. It stops on drop.
pub struct StandIn<S> {
    world: Arc<World<S>>,
    hosts: Vec<Host>,
    folder: tempfile::TempDir,
}

type Act<S> = Box<dyn FnOnce(&mut S) + Send>;

struct World<S> {
    service: Mutex<S>,
    authority: Mutex<Authority>,
    faults: Mutex<HashMap<String, VecDeque<Fault>>>,
    interposed: Mutex<HashMap<String, Act<S>>>,
    log: Mutex<Vec<Recorded>>,
    latency: Mutex<Duration>,
    writing: Mutex<()>,
}

impl<S: Service> StandIn<S> {
    /// Serves plain HTTP.
    pub fn start() -> Self {
        Self::listen(false)
    }

    /// Serves HTTPS, with a certificate from the authority in [`ca_file`](Self::ca_file).
    pub fn start_with_tls() -> Self {
        Self::listen(true)
    }

    fn listen(is_secure: bool) -> Self {
        let folder = tempfile::tempdir().expect("a temporary folder");
        let tls = is_secure.then(|| {
            let (authority, config) = server::tls().expect("a certificate can be made");
            fs::write(folder.path().join("ca.pem"), authority).expect("the folder is writable");
            config
        });
        let (service, faults, interposed, log, latency, writing) = Default::default();
        let authority = Mutex::new(Authority::new(S::HABITS));
        let world =
            Arc::new(World { service, authority, faults, interposed, log, latency, writing });
        let start = |index| Host::start(&world, index, tls.clone()).expect("a loopback port");
        Self { hosts: (0..S::HOSTS.len()).map(start).collect(), world, folder }
    }

    /// The first host.
    pub fn url(&self) -> String {
        self.hosts[0].url.clone()
    }

    /// The consent page, which agrees at once.
    pub fn authorize_url(&self) -> String {
        self.url() + S::HABITS.authorize_path
    }

    /// The token endpoint.
    pub fn token_url(&self) -> String {
        self.url() + S::HABITS.token_path
    }

    /// The fields that aim the connector's definition here.
    pub fn definition(&self) -> Value {
        let mut fields = json!({
            "authorize-endpoint": self.authorize_url(),
            "token-endpoint": self.token_url(),
            "redirect-port": 0,
        });
        for (field, host) in S::HOSTS.iter().zip(&self.hosts) {
            fields[field] = host.url.as_str().into();
        }
        fields
    }

    /// The further fields that a browser sign-in needs, beside `token-file`.
    pub fn client(&self) -> Value {
        S::client(&self.path("client.json"))
    }

    /// The PEM file of the authority that signed the certificate.
    pub fn ca_file(&self) -> PathBuf {
        self.path("ca.pem")
    }

    /// A path for a test's own file, in a folder that goes with the stand-in.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The stored files and the service's settings. No request is served while it is held.
    pub fn state(&self) -> MutexGuard<'_, S> {
        lock(&self.world.service)
    }

    /// The tokens.
    pub fn authority(&self) -> MutexGuard<'_, Authority> {
        lock(&self.world.authority)
    }

    /// Makes the next requests to `route` meet `faults`, one each, in place of any planned before.
    pub fn inject(&self, route: &str, faults: impl IntoIterator<Item = Fault>) {
        lock(&self.world.faults).insert(route.to_owned(), faults.into_iter().collect());
    }

    /// Has another client `act` just before the next request to `route` is served.
    pub fn interpose(&self, route: &str, act: impl FnOnce(&mut S) + Send + 'static) {
        lock(&self.world.interposed).insert(route.to_owned(), Box::new(act));
    }

    /// Whether every injected fault has met its request.
    pub fn faults_are_spent(&self) -> bool {
        lock(&self.world.faults).values().all(VecDeque::is_empty)
    }

    /// Makes each request take this long, so that concurrent ones overlap.
    pub fn set_latency(&self, latency: Duration) {
        *lock(&self.world.latency) = latency;
    }

    /// The requests since the last call of this or of [`take_routes`](Self::take_routes).
    pub fn take_requests(&self) -> Vec<Recorded> {
        std::mem::take(&mut lock(&self.world.log))
    }

    /// Like [`take_requests`](Self::take_requests), with only their routes.
    pub fn take_routes(&self) -> Vec<String> {
        self.take_requests().into_iter().map(|recorded| recorded.route).collect()
    }

    /// How many requests to `route` are on record.
    pub fn count(&self, route: &str) -> usize {
        lock(&self.world.log).iter().filter(|recorded| recorded.route == route).count()
    }

    /// Like [`wait_for`](Self::wait_for), beside other futures and with no time limit.
    pub async fn has_seen(&self, route: &str, requests: usize) {
        while self.count(route) < requests {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
    }

    /// Waits until `requests` to `route` are on record.
    pub fn wait_for(&self, route: &str, requests: usize) {
        for _ in 0..6000 {
            if self.count(route) >= requests {
                return;
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        panic!("{route} did not get {requests} requests within a minute");
    }
}

impl StandIn<Drive> {
    /// A new JSON key for the one service account, which ends its earlier keys.
    pub fn new_service_account_key(&self) -> Value {
        let (account, key) =
            service_account::ServiceAccount::generate(&self.token_url()).expect("a key is made");
        self.authority().service_account = Some(account);
        key
    }
}

impl<S> fmt::Debug for StandIn<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("StandIn").field(&self.hosts[0].url).finish()
    }
}
