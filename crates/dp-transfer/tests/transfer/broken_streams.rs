//! A connection that is lost while a file goes into a file server.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use dp_fs::Bytes;
use dp_transfer::{Event, copy_stream};

use super::*;

const LARGE: usize = 3_000_000;

async fn server_that_breaks_one_write() -> Connection {
    let ((server, connection), is_first) = (server().await, AtomicBool::new(true));
    connection.put("large", vec![1; LARGE]).await.unwrap();
    connection.put("target", "old").await.unwrap();
    server.script(move |_, asked| match asked == "write" && is_first.swap(false, SeqCst) {
        true => Err(Error::new(ErrorKind::Temporary, "connection reset")),
        false => Ok(()),
    });
    connection
}

#[tokio::test]
async fn a_copy_within_one_server_starts_again() {
    let server = server_that_breaks_one_write().await;
    let copied = run(Action::Copy, (&server, "large"), (&server, "target"), Options::default());
    assert_eq!(counts(copied.await), (1, 0, 0, 0));
    assert!(server.read_bytes("target").await.unwrap() == vec![1; LARGE]);
}

#[tokio::test]
async fn a_pipe_says_that_it_must_be_sent_again_and_leaves_the_old_file() {
    let server = server_that_breaks_one_write().await;
    let chunks = futures::stream::iter([Ok(Bytes::from(vec![2; LARGE]))]);
    let target = Place::new(&server, "target").unwrap();
    let copied = copy_stream(chunks, &target, &Options::default(), &|_: Event<'_>| {}).await;
    assert_eq!(
        copied.unwrap_err().to_string(),
        "cannot write `target`: connection reset; a stream cannot be read twice, so send it again"
    );
    assert_eq!(server.read_bytes("target").await.unwrap(), "old");
}

#[tokio::test]
async fn a_probe_whose_writing_had_no_clear_outcome_is_deleted() {
    let ((source_server, source), (target_server, target)) = (server().await, server().await);
    fill(&source, &["file"]).await;
    fill(&target, &["file"]).await;
    for server in [&source_server, &target_server] {
        server.script(|moment, asked| {
            match moment == Moment::After && asked.starts_with("create") {
                true => Err(Error::new(ErrorKind::Other, "no clear answer")),
                false => Ok(()),
            }
        });
    }
    let options = Options { settle: Some(Duration::ZERO), ..Options::default() };
    let moved = run(Action::Move, (&source, "file"), (&target, "file"), options);
    assert_eq!(counts(moved.await), (0, 0, 0, 1));
    assert_eq!([source_server.file_names(), target_server.file_names()], [["file"], ["file"]]);
}
