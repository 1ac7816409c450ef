//! Replies that are malformed, endless, cut off or untrue.

use std::io::Write;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use dp_fs::{ErrorKind, FileSystem, Result, Settings};
use dp_fs_ftp::FtpFileSystem;
use futures::StreamExt;

use super::server::{GREETING, Peer, Scripted};

type Script = fn(&mut Peer);

/// Every command whose reply [`use_everything`] depends on.
const NEEDED: [&str; 17] = [
    GREETING, "USER", "PASS", "FEAT", "TYPE", "PWD", "SIZE", "MDTM", "EPSV", "REST", "RETR", "CWD",
    "LIST", "STOR", "RNFR", "RNTO", "DELE",
];

async fn use_everything(ftp: FtpFileSystem) -> Result<()> {
    let connection = ftp.open().await?;
    let reader = connection.read_with("file", dp_fs::ReadOptions::new().range(1..)).await?;
    assert_eq!(reader.bytes().await?, "ld");
    assert_eq!(connection.list("").entries().await?.len(), 1);
    connection.put("other", "new").await?;
    connection.delete("other").await
}

#[tokio::test]
async fn a_broken_reply_to_any_command_is_an_error() {
    let scripts: [(&str, Script); 8] = [
        ("no code", |peer| peer.say("SSH-2.0-OpenSSH")),
        ("not text", |peer| _ = peer.send(b"\xff\xfe\x00 \xe4\r\n")),
        ("empty", |peer| peer.say("")),
        ("nothing", Peer::hang_up),
        ("cut in a line", |peer| (peer.send(b"213 1"), peer.hang_up()).1),
        ("cut between lines", |peer| (peer.say("250-First"), peer.hang_up()).1),
        ("an endless line", |peer| while peer.send(&[b'2'; 4096]) {}),
        ("endless lines", |peer| while peer.send("211-More\r\n".repeat(400).as_bytes()) {}),
    ];
    use_everything(Scripted::start(Peer::obey).client()).await.unwrap();
    for verb in NEEDED {
        for (fault, script) in scripts {
            let ftp = Scripted::on(verb, script).client();
            let outcome =
                use_everything(ftp.with_settings(Settings::default().with_retries(0))).await;
            let error = outcome.expect_err(&format!("{fault} for {verb}"));
            assert!(!error.to_string().contains("no answer within"), "{fault} for {verb}: {error}");
        }
    }
}

#[tokio::test]
async fn a_reply_that_is_cut_within_its_code_is_temporary() {
    for verb in [GREETING, "SIZE"] {
        let server = Scripted::on(verb, |peer| (peer.send(b"22"), peer.hang_up()).1);
        assert_eq!(use_everything(server.client()).await.unwrap_err().kind(), ErrorKind::Temporary);
    }
}

#[tokio::test]
async fn a_well_formed_reply_that_makes_no_sense_is_an_error() {
    for (verb, reply) in [
        ("PWD", "257 no quotes"),
        ("PWD", "257 \"/unclosed"),
        ("SIZE", "213 -3"),
        ("SIZE", "213 99999999999999999999999"),
        ("SIZE", "226 Transfer complete"),
        ("EPSV", "229 (|||99999|)"),
        ("EPSV", "227 (1,2,3)"),
        ("RETR", "999 Huh"),
        ("RNTO", "350 Go on"),
    ] {
        let server = Scripted::on(verb, move |peer| peer.say(reply));
        let error = use_everything(server.client()).await.expect_err(reply);
        assert_eq!(error.kind(), ErrorKind::Other, "{error}");
    }
}

#[tokio::test]
async fn silence_ends_at_the_timeout() {
    let scripts: [(&str, Script); 4] = [
        (GREETING, |_| {}),
        ("SIZE", |_| {}),
        ("RETR", |peer| (peer.open_data(), while peer.next_command().is_some() {}).1),
        ("STOR", |peer| peer.upload(usize::MAX)),
    ];
    let settings = Settings::default().with_retries(0).with_timeout(Duration::from_secs(1));
    let runs = scripts.map(|(verb, script)| {
        use_everything(Scripted::on(verb, script).client().with_settings(settings.clone()))
    });
    for outcome in futures::future::join_all(runs).await {
        assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Temporary);
    }
}

#[tokio::test]
async fn a_session_is_not_used_after_a_cancelled_command() {
    let is_first = AtomicBool::new(true);
    let server = Scripted::on("SIZE", move |peer| match is_first.swap(false, SeqCst) {
        // The late reply would pass for that of the next command.
        true => drop(peer.next_command().map(|_| peer.say("213 999"))),
        false => peer.obey("SIZE"),
    });
    let connection = server.connect().await;
    tokio::select! {
        _ = connection.stat("file") => panic!("the server has not answered"),
        () = async { while server.count("SIZE") == 0 { tokio::task::yield_now().await } } => {}
    }
    assert_eq!(connection.stat("file").await.unwrap().size, 3);
    assert_eq!(server.count("PASS"), 2);
}

#[tokio::test]
async fn an_upload_counts_only_when_it_is_confirmed_and_whole() {
    let scripts: [(Script, ErrorKind); 8] = [
        (|peer| peer.say("425 No data connection: Operation not permitted"), ErrorKind::Temporary),
        (|peer| (peer.upload(5), peer.say("226 Done")).1, ErrorKind::Temporary),
        (|peer| (peer.upload(5), peer.say("452 No room")).1, ErrorKind::Other),
        (|peer| (peer.upload(usize::MAX), peer.say("552 Quota exceeded")).1, ErrorKind::Other),
        (
            |peer| (peer.upload(usize::MAX), peer.say("426 Lost\r\n226 Closed")).1,
            ErrorKind::Temporary,
        ),
        (|peer| (peer.upload(usize::MAX), peer.hang_up()).1, ErrorKind::Temporary),
        (
            |peer| (peer.upload(usize::MAX), peer.send(b"226 Do"), peer.hang_up()).2,
            ErrorKind::Temporary,
        ),
        (|peer| (drop(peer.open_data()), peer.say("552 Disk full")).1, ErrorKind::Other),
    ];
    for (script, kind) in scripts {
        for size in [100, 12 << 20] {
            let server = Scripted::on("STOR", script);
            let error = server.connect().await.put("file", vec![1; size]).await.unwrap_err();
            assert_eq!(error.kind(), kind, "{error}");
            assert_eq!(server.state.lock().unwrap().files, [("file".into(), b"old".into())].into());
        }
    }
}

#[tokio::test]
async fn a_broken_listing_is_not_repeated_without_its_hidden_files() {
    let is_first = AtomicBool::new(true);
    let server = Scripted::on("LIST", move |peer| match is_first.swap(false, SeqCst) {
        true => peer.download(b"", "426 Lost"),
        false => peer.obey("LIST"),
    });
    assert_eq!(server.connect().await.list("").entries().await.unwrap().len(), 1);
    assert_eq!((server.count("LIST -a"), server.count("LIST")), (3, 3));
}

#[tokio::test]
async fn a_download_that_is_cut_short_resumes_whatever_the_verdict() {
    for verdict in ["226 Done", "150 0.1 seconds", "426 Lost", "426 Lost\r\n226 Closed"] {
        let is_first = AtomicBool::new(true);
        let server = Scripted::on("RETR", move |peer| match is_first.swap(false, SeqCst) {
            true => peer.download(b"ol", verdict),
            false => peer.obey("RETR"),
        });
        assert_eq!(server.connect().await.read_bytes("file").await.unwrap(), "old");
        // An end that the server confirms is checked by asking for its last byte again.
        assert_eq!(server.count(if verdict == "226 Done" { "REST 1" } else { "REST 2" }), 1);
    }
}

#[tokio::test]
async fn a_download_that_stays_empty_or_outgrows_a_changing_file_is_an_error() {
    let server = Scripted::on("RETR", |peer| peer.download(b"", "226 Done"));
    let error = server.connect().await.read_bytes("file").await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Temporary);

    let is_growing = AtomicBool::new(false);
    let server = Scripted::start(move |peer, verb| match verb {
        "SIZE" if is_growing.load(SeqCst) => peer.say("213 4"),
        "RETR" => (is_growing.store(true, SeqCst), pour(peer, b"endless")).1,
        _ => peer.obey(verb),
    });
    let error = server.connect().await.read_bytes("file").await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Changed);
}

/// Sends `piece` over the data connection until the client hangs up.
fn pour(peer: &mut Peer, piece: &[u8]) {
    let (mut data, block) = (peer.open_data(), piece.repeat(1000));
    while data.write_all(&block).is_ok() {}
}

#[tokio::test]
async fn a_listing_is_whole_or_an_error() {
    const LINE: &[u8] = b"drwxr-xr-x 1 a b 3 Jan 31 2024 folder\r\n";
    let scripts: [(Script, &str); 6] = [
        (|peer| peer.download(&LINE[..LINE.len() - 4], "226 Done"), "cut off"),
        (|peer| peer.download(LINE, "426 Lost"), "426"),
        (|peer| (drop(peer.open_data().write_all(LINE)), peer.hang_up()).1, "connection"),
        (|peer| peer.download(b"FILE.TXT;1  2/4  31-JAN-2024\r\n", "226 Done"), "unknown format"),
        (|peer| pour(peer, b"x"), "8 KiB"),
        (|peer| pour(peer, b"\r\n"), "million lines"),
    ];
    for (script, expected) in scripts {
        let server = Scripted::on("LIST", script);
        let last = server.connect().await.list("").collect::<Vec<_>>().await.pop();
        let error = last.unwrap().unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
    }
}

#[tokio::test]
async fn a_listed_name_cannot_leave_its_folder() {
    let server = Scripted::on("LIST", |peer| {
        peer.download(b"-rw-r--r-- 1 a b 3 Jan 31 2024 ../file\r\n", "226 Done");
    });
    let error = server.connect().await.list("").entries().await.unwrap_err();
    assert_eq!((error.kind(), server.count("MDTM")), (ErrorKind::InvalidName, 0));
}

/// Serves listings that have these numbers of lines in turn, and then the last of them.
fn listing_lines(lengths: &'static [usize]) -> Scripted {
    let served = AtomicUsize::new(0);
    Scripted::on("LIST", move |peer| {
        let length = lengths[served.fetch_add(1, SeqCst).min(lengths.len() - 1)];
        let line = |number| format!("-rw-r--r-- 1 a b 3 Jan 31 2024 {number}\r\n");
        peer.download((0..length).map(line).collect::<String>().as_bytes(), "226 Done");
    })
}

#[tokio::test]
async fn a_plain_listing_that_is_cut_between_lines_is_made_whole() {
    for lengths in [&[9][..], &[4, 9], &[0, 9], &[4, 2, 9], &[2, 4, 9], &[9, 4]] {
        let server = listing_lines(lengths);
        assert_eq!(
            server.connect().await.list("").entries().await.unwrap().len(),
            9,
            "{lengths:?}"
        );
        assert_eq!(server.count("LIST"), server.count("LIST -a"));
    }
}

#[tokio::test]
async fn a_folder_that_keeps_growing_can_be_listed() {
    let server = listing_lines(&[1, 2, 3, 4, 5, 6, 7, 8, 9]);
    assert_eq!(server.connect().await.list("").entries().await.unwrap().len(), 5);
}

#[tokio::test]
async fn a_server_that_answers_a_noop_before_its_verdict_has_not_failed() {
    let server = Scripted::on("STOR", |peer| {
        peer.upload(usize::MAX);
        assert_eq!(peer.next_command().as_deref(), Some("NOOP"));
        peer.say("200 Ok\r\n226 Done");
    });
    server.connect().await.put("file", "new").await.unwrap();
    assert_eq!((server.file("file"), server.count("STOR")), (b"new".into(), 1));
}
