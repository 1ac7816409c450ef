//! An FTP listing has no size to show that it was cut, and a sync deletes what a listing lacks.

use std::time::Duration;

use dp_testkit::{NetworkFault, Strike};
use dp_transfer::Action;
use fastrand::Rng;

use super::job::{DOWN, File, Form, Job};
use super::rig::Rig;
use super::servers::Ftp;

const TIMEOUT: Duration = Duration::from_secs(30);

#[test]
#[ignore = "needs ProFTPD: cargo xtask test"]
fn proftpd_confirms_a_listing_that_was_cut_but_a_sync_deletes_nothing() {
    let (rig, mut random) = (Rig::<Ftp>::start(TIMEOUT, 7), Rng::with_seed(1));
    let files = (0..40).map(|seed| File { seed, size: 10, replaces: false }).collect();
    let sync = Job { number: 0, action: Action::Sync, sides: DOWN, form: Form::Tree, files };
    rig.prepare("cut", [&sync]);
    assert!(rig.run("cut", &sync).is_empty());
    while rig.proxy.struck_on_side_ports() < 8 {
        rig.proxy.arm(Strike::draw(&mut random, NetworkFault::CutReply, 5000, TIMEOUT));
        let errors = rig.run("cut", &sync);
        assert!(errors.is_empty(), "{errors:?}");
        rig.assert_right("cut", &[(&sync, true)]);
    }
}
