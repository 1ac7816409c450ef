//! Prometheus metrics. Labels are routes and statuses, never a user's names.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use dp_vending::Access;

use crate::memo::lock;

const BUCKETS: [f64; 9] = [0.001, 0.005, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0, f64::INFINITY];

#[derive(Default)]
struct RouteCounts {
    by_status: BTreeMap<u16, u64>,
    within: [u64; BUCKETS.len()],
    seconds: f64,
}

#[derive(Default)]
pub(crate) struct Metrics {
    routes: Mutex<BTreeMap<(&'static str, &'static str), RouteCounts>>,
    vends: [AtomicU64; 2],
    lost_swaps: AtomicU64,
}

impl Metrics {
    pub(super) fn count_request(
        &self,
        route: (&'static str, &'static str),
        status: u16,
        took: Duration,
    ) {
        let seconds = took.as_secs_f64();
        let mut routes = lock(&self.routes);
        let counts = routes.entry(route).or_default();
        *counts.by_status.entry(status).or_default() += 1;
        counts.seconds += seconds;
        for (count, bound) in counts.within.iter_mut().zip(BUCKETS) {
            *count += u64::from(seconds <= bound);
        }
    }

    pub(crate) fn count_vend(&self, access: Access) {
        self.vends[usize::from(access == Access::Write)].fetch_add(1, Relaxed);
    }

    pub(crate) fn count_lost_swap(&self) {
        self.lost_swaps.fetch_add(1, Relaxed);
    }

    pub(super) fn render(&self) -> String {
        let (mut requests, mut times) = (Vec::new(), Vec::new());
        for ((method, path), counts) in lock(&self.routes).iter() {
            let route = format!("method=\"{method}\",route=\"{path}\"");
            for (status, count) in &counts.by_status {
                requests.push(format!("{{{route},status=\"{status}\"}} {count}"));
            }
            for (count, bound) in counts.within.iter().zip(BUCKETS) {
                let bound = if bound.is_finite() { bound.to_string() } else { "+Inf".to_owned() };
                times.push(format!("_bucket{{{route},le=\"{bound}\"}} {count}"));
            }
            times.push(format!("_sum{{{route}}} {}", counts.seconds));
            times.push(format!("_count{{{route}}} {}", counts.within[BUCKETS.len() - 1]));
        }
        let vends = [Access::Read, Access::Write].into_iter().zip(&self.vends);
        let vends =
            vends.map(|(access, count)| format!("{{access=\"{access}\"}} {}", count.load(Relaxed)));
        let lost = vec![format!(" {}", self.lost_swaps.load(Relaxed))];
        [
            ("requests_total", "counter", "Requests answered.", requests),
            ("request_duration_seconds", "histogram", "Time to answer.", times),
            ("vends_total", "counter", "Credentials handed out.", vends.collect()),
            ("lost_swaps_total", "counter", "Commit attempts that another commit overtook.", lost),
        ]
        .map(|(name, kind, help, samples)| {
            let name = format!("dp_catalog_{name}");
            let samples: String =
                samples.iter().map(|sample| format!("{name}{sample}\n")).collect();
            format!("# HELP {name} {help}\n# TYPE {name} {kind}\n{samples}")
        })
        .concat()
    }
}
