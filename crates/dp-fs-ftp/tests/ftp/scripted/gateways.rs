//! Gateways that estimate sizes, and mailboxes that hand a file out once.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use dp_fs::ErrorKind;
use dp_testkit::pattern;

use super::server::{Peer, Scripted};

const SIZE: usize = 100_000;

/// A server that states `stated` bytes, and answers everything else as `script` does.
fn estimating(stated: usize, script: impl Fn(&mut Peer, &str) + Send + Sync + 'static) -> Scripted {
    let server = Scripted::start(move |peer, verb| match verb {
        "SIZE" if peer.has_file() => peer.say(&format!("213 {stated}")),
        _ => script(peer, verb),
    });
    server.state.lock().unwrap().files.insert("file".to_owned(), pattern(1, SIZE));
    server
}

async fn is_read_whole(server: &Scripted) -> bool {
    server.connect().await.read_bytes("file").await.unwrap() == pattern(1, SIZE)
}

#[tokio::test]
async fn a_file_is_read_to_its_real_end_whatever_size_is_stated() {
    for stated in [0, 60_000, 200_000] {
        assert!(is_read_whole(&estimating(stated, Peer::obey)).await, "{stated}");
    }
    let without_rest = |peer: &mut Peer, verb: &str| match verb {
        "REST" => peer.say("554 Invalid offset"),
        _ => peer.obey(verb),
    };
    assert!(is_read_whole(&estimating(60_000, without_rest)).await);
}

#[tokio::test]
async fn a_cut_that_the_server_confirms_does_not_pass_for_the_end() {
    for stated in [0, 60_000, SIZE] {
        let was_cut = AtomicBool::new(false);
        let server = estimating(stated, move |peer, verb| match verb {
            "RETR" if !was_cut.swap(true, SeqCst) => {
                peer.download(&pattern(1, SIZE)[..70_000], "226 Done")
            }
            _ => peer.obey(verb),
        });
        assert!(is_read_whole(&server).await, "{stated}");
    }

    let was_cut = AtomicBool::new(false);
    let server = estimating(SIZE, move |peer, verb| match verb {
        "RETR" if was_cut.swap(true, SeqCst) => peer.download(b"", "226 Done"),
        "RETR" => peer.download(&pattern(1, SIZE)[..70_000], "226 Done"),
        _ => peer.obey(verb),
    });
    let error = server.connect().await.read_bytes("file").await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Temporary);
}

#[tokio::test]
async fn a_file_that_a_mailbox_deletes_once_it_is_sent_arrives() {
    for stated in [SIZE, 60_000] {
        let was_sent = AtomicBool::new(false);
        let server = Scripted::start(move |peer, verb| match verb {
            "SIZE" | "MDTM" | "RETR" if was_sent.load(SeqCst) => peer.say("550 No such file"),
            "SIZE" => peer.say(&format!("213 {stated}")),
            "RETR" => {
                was_sent.store(true, SeqCst);
                peer.download(&pattern(1, SIZE), "226 Done")
            }
            _ => peer.obey(verb),
        });
        assert!(is_read_whole(&server).await, "{stated}");
    }
}

#[tokio::test]
async fn a_file_that_has_shrunk_since_its_listing_is_changed_and_read_once() {
    let server = Scripted::start(Peer::obey);
    let connection = server.connect().await;
    let listed = connection.stat("file").await.unwrap();
    server.state.lock().unwrap().files.insert("file".to_owned(), b"n".to_vec());
    let reader =
        connection.read_with("file", dp_fs::ReadOptions::new().known(listed)).await.unwrap();
    assert_eq!(reader.bytes().await.unwrap_err().kind(), ErrorKind::Changed);
    assert_eq!(server.count("RETR"), 1);
}
