//! Other programs that act at the worst moment of a run.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use dp_transfer::{Event, Wait};
use tokio::time::{Instant, sleep};

use crate::*;

/// Runs `act` once, at the first operation of `server` that starts with `operation`.
fn once(
    server: &MemoryServer,
    (moment, operation): (Moment, &'static str),
    act: impl Fn() + Send + Sync + 'static,
) -> Arc<AtomicBool> {
    let has_acted = Arc::new(AtomicBool::new(false));
    let flag = Arc::clone(&has_acted);
    server.script(move |now, asked| {
        if now == moment && asked.starts_with(operation) && !flag.swap(true, SeqCst) {
            act();
        }
        Ok(())
    });
    has_acted
}

fn republish(file: PathBuf) -> impl Fn() {
    move || {
        fs::write(file.with_extension("next"), "version 2").unwrap();
        fs::rename(file.with_extension("next"), &file).unwrap();
    }
}

fn unsettled() -> Options {
    Options { settle: Some(Duration::ZERO), ..recursive() }
}

#[tokio::test]
async fn a_consumer_that_takes_each_file_at_once_gets_it_once() {
    let ((_keep, disk), (server, inbox)) = (disk().await, server().await);
    fill(&disk, &["a"]).await;
    let consumer = server.clone();
    let has_taken = once(&server, (Moment::After, "rename"), move || consumer.remove("a"));
    assert_eq!(
        counts(run(Action::Move, (&disk, ""), (&inbox, ""), recursive()).await),
        (1, 0, 0, 0)
    );
    assert!(has_taken.load(SeqCst) && server.file_names().is_empty());
    assert_eq!(contents(&disk, "").await, [""; 0]);
}

#[tokio::test]
async fn a_source_that_is_replaced_before_its_copy_is_published_or_after_stays() {
    for (operation, published) in [("finish", 0), ("rename", 1)] {
        let ((folder, disk), (server, remote)) = (disk().await, server().await);
        fill(&disk, &["a"]).await;
        once(&server, (Moment::After, operation), republish(folder.path().join("a")));
        let moved = run(Action::Move, (&disk, ""), (&remote, ""), unsettled()).await;
        assert_eq!(moved.unwrap().into_result().unwrap_err().kind(), ErrorKind::Changed);
        assert_eq!(contents(&disk, "").await, ["a=version 2"]);
        assert_eq!(server.file_names().len(), published);
    }
}

#[tokio::test]
async fn with_settling_the_new_version_is_taken_in_the_same_run() {
    let ((folder, disk), (server, remote)) = (disk().await, server().await);
    fill(&disk, &["a"]).await;
    once(&server, (Moment::After, "finish"), republish(folder.path().join("a")));
    let options = Options { settle: Some(Duration::from_millis(50)), ..recursive() };
    assert_eq!(counts(run(Action::Move, (&disk, ""), (&remote, ""), options).await), (1, 0, 0, 0));
    assert_eq!(contents(&remote, "").await, ["a=version 2"]);
}

#[tokio::test]
async fn a_version_that_arrives_after_the_last_look_is_not_deleted() {
    let ((_keep, disk), (server, remote)) = (disk().await, server().await);
    fill(&remote, &["a"]).await;
    let producer = server.clone();
    once(&server, (Moment::Before, "rename a"), move || producer.write("a", "version 2"));
    assert_eq!(
        counts(run(Action::Move, (&remote, ""), (&disk, ""), unsettled()).await),
        (0, 0, 0, 1)
    );
    // As on FTP, no rename here is sure to spare a file, so it gets a name that none has.
    assert!(matches!(&contents(&remote, "").await[..], [only] if only.ends_with(".a=version 2")));
    assert_eq!(server.file_names().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_move_that_dies_while_its_source_is_hidden_loses_and_repeats_nothing() {
    for (is_replaced, moved_later) in [(false, 0), (true, 1)] {
        let ((source, remote), (_, target)) = (server().await, server().await);
        fill(&remote, &["a"]).await;
        let (producer, is_dead) = (source.clone(), AtomicBool::new(false));
        source.script(move |moment, asked| {
            match (moment, asked.starts_with("rename a")) {
                _ if is_dead.load(SeqCst) => return Err(ErrorKind::Temporary.into()),
                (Moment::Before, true) if is_replaced => producer.write("a", "version 2"),
                (Moment::After, true) => is_dead.store(true, SeqCst),
                _ => {}
            }
            Ok(())
        });
        assert_eq!(counts(run(Action::Move, (&remote, ""), (&target, ""), unsettled()).await).3, 1);
        assert!(source.file_names()[0].starts_with(".dp-taken-"));

        source.script(|_, _| Ok(()));
        let again = run(Action::Move, (&remote, ""), (&target, ""), unsettled()).await;
        assert_eq!(counts(again), (moved_later, 0, 0, 0));
        assert_eq!(contents(&target, "").await, [if is_replaced { "a=version 2" } else { "a=a" }]);
        assert_eq!(source.file_names(), [""; 0]);
    }
}

#[tokio::test]
async fn a_source_that_may_not_be_renamed_is_still_deleted() {
    let ((_keep, disk), (server, remote)) = (disk().await, server().await);
    fill(&remote, &["a", "b"]).await;
    refuse(&server, "rename", ErrorKind::PermissionDenied);
    assert_eq!(
        counts(run(Action::Move, (&remote, ""), (&disk, ""), recursive()).await),
        (2, 0, 0, 0)
    );
    assert_eq!(server.file_names(), [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_young_file_is_watched_for_a_minute_after_its_last_change() {
    let ((source, remote), (_, target)) = (server().await, server().await);
    fill(&remote, &["old"]).await;
    source.write("young", "half");
    let start = Instant::now();
    let partner = async {
        sleep(Duration::from_secs(5)).await;
        assert_eq!(contents(&target, "").await, ["old=old"]);
        source.write("young", "half, and the rest");
    };
    let (moved, ()) =
        tokio::join!(run(Action::Move, (&remote, ""), (&target, ""), recursive()), partner);
    assert_eq!(counts(moved), (2, 0, 0, 0));
    assert_eq!(contents(&target, "").await, ["old=old", "young=half, and the rest"]);
    assert!((65..90).contains(&start.elapsed().as_secs()), "{:?}", start.elapsed());
    assert_eq!(source.file_names(), [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn without_the_servers_clock_every_file_is_watched_and_a_busy_one_is_left() {
    let ((source, remote), (_, target)) = (server().await, server().await);
    fill(&remote, &["old", "busy"]).await;
    refuse(&source, "create", ErrorKind::PermissionDenied);
    let partner = async {
        for size in 1.. {
            sleep(Duration::from_secs(30)).await;
            source.write("busy", &"x".repeat(10 + size));
        }
    };
    let start = Instant::now();
    let summary = tokio::select! {
        moved = run(Action::Move, (&remote, ""), (&target, ""), recursive()) => moved.unwrap(),
        () = partner => unreachable!(),
    };
    assert_eq!((summary.transferred, summary.failures[0].kind()), (1, ErrorKind::Changed));
    assert!((60..=180).contains(&start.elapsed().as_secs()), "{:?}", start.elapsed());
    assert_eq!(source.file_names(), ["busy"]);
}

#[tokio::test]
async fn a_sync_spares_a_file_that_has_come_since_it_listed_its_source() {
    let ((folder, disk), (server, remote)) = (disk().await, server().await);
    fill(&disk, &["a"]).await;
    fill(&remote, &["back", "gone"]).await;
    let back = folder.path().join("back");
    once(&server, (Moment::After, "finish"), move || fs::write(&back, "back").unwrap());
    let options = Options { delete: true, ..recursive() };
    assert_eq!(counts(run(Action::Sync, (&disk, ""), (&remote, ""), options).await), (1, 1, 1, 0));
    assert_eq!(server.file_names(), ["a", "back"]);
}

#[tokio::test]
async fn a_stop_lets_a_published_move_delete_its_source_and_starts_no_other() {
    let ((_keep, disk), (server, remote)) = (disk().await, server().await);
    fill(&disk, &["a", "b"]).await;
    let stop = Arc::new(tokio::sync::Notify::new());
    let signal = Arc::clone(&stop);
    once(&server, (Moment::Before, "rename"), move || signal.notify_one());
    let transfer = Transfer::new(
        Action::Move,
        Place::new(&disk, "").unwrap(),
        Place::new(&remote, "").unwrap(),
    )
    .with_options(Options { parallel: 1.try_into().ok(), ..recursive() });
    let summary = transfer.run_until(stop.notified()).await.unwrap();
    assert_eq!((summary.transferred, summary.untried), (1, 1));
    assert_eq!(
        (contents(&disk, "").await, server.file_names()),
        (vec!["b=b".into()], vec!["a".into()])
    );
}

#[tokio::test]
async fn two_runs_with_the_same_ends_take_turns() {
    let ((_keep, disk), (_, remote)) = (disk().await, server().await);
    let state = tempfile::tempdir().unwrap();
    fill(&disk, &["a", "b"]).await;
    let has_waited = Arc::new(AtomicBool::new(false));
    let flag = Arc::clone(&has_waited);
    let transfer = Transfer::new(
        Action::Move,
        Place::new(&disk, "").unwrap(),
        Place::new(&remote, "").unwrap(),
    )
    .with_options(recursive())
    .with_state_folder(dp_transfer::StateFolder::at(state.path()))
    .with_observer(Arc::new(move |event: Event<'_>| {
        flag.fetch_or(matches!(event, Event::Waiting(Wait::OtherRun)), SeqCst);
    }));
    let (first, second) = tokio::join!(transfer.run(), transfer.run());
    let mut both = [counts(first), counts(second)];
    both.sort_unstable();
    assert_eq!((both, has_waited.load(SeqCst)), ([(0, 0, 0, 0), (2, 0, 0, 0)], true));
}

#[tokio::test(start_paused = true)]
async fn within_one_server_a_rewrite_that_begins_after_the_last_look_is_not_published() {
    let (server, remote) = server().await;
    fill(&remote, &["out/a"]).await;
    let producer = server.clone();
    once(&server, (Moment::Before, "rename out/a"), move || producer.write("out/a", "half"));
    let moved = run(Action::Move, (&remote, "out"), (&remote, "in"), recursive()).await;
    assert_eq!(counts(moved), (0, 0, 0, 1));
    assert!(matches!(&contents(&remote, "").await[..], [only] if only.starts_with("out/")));
}

#[tokio::test]
async fn a_mailbox_is_not_emptied_into_a_target_that_refuses_its_files() {
    let ((mailbox, remote), (server, target)) = (server().await, server().await);
    fill(&remote, &["a", "b", "c"]).await;
    let clerk = mailbox.clone();
    mailbox.script(move |moment, asked| {
        let opened = asked.strip_prefix("read ").filter(|_| moment == Moment::After);
        opened.into_iter().for_each(|name| clerk.remove(name));
        Ok(())
    });
    refuse(&server, "create", ErrorKind::NotFound);
    let options = Options { parallel: 1.try_into().ok(), ..recursive() };
    let summary = run(Action::Move, (&remote, ""), (&target, ""), options).await.unwrap();
    assert_eq!((summary.failures.len(), summary.untried), (1, 2));
    assert_eq!(mailbox.file_names(), ["b", "c"]);
}

#[tokio::test]
async fn a_source_goes_where_a_rename_gives_it_a_new_time_or_a_name_that_is_not_shown() {
    for hides_names in [false, true] {
        let ((_keep, disk), (server, remote)) = (disk().await, server().await);
        fill(&remote, &["a", "b"]).await;
        let gateway = server.clone();
        server.script(move |moment, asked| {
            match asked.split(' ').collect::<Vec<_>>()[..] {
                ["stat", name] if hides_names && name.starts_with('.') => {
                    return Err(ErrorKind::NotFound.into());
                }
                ["rename", _, to] if !hides_names && moment == Moment::After => {
                    gateway.write(to, "x")
                }
                _ => {}
            }
            Ok(())
        });
        let moved = run(Action::Move, (&remote, ""), (&disk, ""), unsettled()).await;
        assert_eq!((counts(moved), server.file_names()), ((2, 0, 0, 0), Vec::new()));
    }
}

#[tokio::test]
async fn a_rename_that_fails_because_another_run_was_quicker_deletes_no_newer_version() {
    let ((_keep, disk), (server, remote)) = (disk().await, server().await);
    fill(&remote, &["a"]).await;
    let producer = server.clone();
    // An FTP server's "550" does not say that the file was missing for a moment.
    server.script(move |_, asked| match asked.starts_with("rename a") {
        true => (producer.write("a", "version 2"), Err(ErrorKind::PermissionDenied.into())).1,
        false => Ok(()),
    });
    let moved = run(Action::Move, (&remote, ""), (&disk, ""), unsettled()).await;
    assert_eq!((counts(moved).3, contents(&remote, "").await), (1, vec!["a=version 2".into()]));
}

#[tokio::test]
async fn a_file_that_is_listed_and_never_found_is_a_failure_and_one_that_was_taken_is_not() {
    let ((_keep, disk), (server, remote)) = (disk().await, server().await);
    fill(&remote, &["M?ller", "taken"]).await;
    let other_run = server.clone();
    server.script(move |_, asked| match asked {
        "stat M?ller" | "read M?ller" => Err(ErrorKind::NotFound.into()),
        "read taken" => (other_run.remove("taken"), Ok(())).1,
        _ => Ok(()),
    });
    let summary = run(Action::Move, (&remote, ""), (&disk, ""), recursive()).await.unwrap();
    assert_eq!((summary.skipped, summary.failures.len()), (1, 1));
    assert_eq!(summary.failures[0].path(), Some("M?ller"));
}

#[tokio::test]
async fn a_settling_time_that_is_asked_for_also_holds_for_a_closed_local_file() {
    let ((folder, disk), (_, remote)) = (disk().await, server().await);
    fill(&disk, &["old"]).await;
    fs::write(folder.path().join("young"), "line 1").unwrap();
    let stop = Arc::new(tokio::sync::Notify::new());
    let signal = Arc::clone(&stop);
    let transfer = Transfer::new(
        Action::Move,
        Place::new(&disk, "").unwrap(),
        Place::new(&remote, "").unwrap(),
    )
    .with_options(Options { settle: Some(Duration::from_secs(3600)), ..recursive() })
    .with_observer(Arc::new(move |event: Event<'_>| {
        if matches!(event, Event::Finished(name, _) if name.as_str() == "old") {
            signal.notify_one();
        }
    }));
    let summary = transfer.run_until(stop.notified()).await.unwrap();
    assert_eq!((summary.transferred, summary.untried), (1, 1));
    assert_eq!(contents(&disk, "").await, ["young=line 1"]);
}

#[tokio::test]
async fn a_file_that_changed_while_it_was_read_and_that_another_run_took_is_not_published() {
    let stamp = "00000000010000000000000000";
    for taken_as in [format!(".dp-taken-{stamp}-1-0.a"), format!("{stamp}.a")] {
        let ((_keep, disk), (server, remote)) = (disk().await, server().await);
        fill(&remote, &["a"]).await;
        let others = server.clone();
        once(&server, (Moment::After, "receive"), move || {
            others.remove("a");
            others.write(&taken_as, "b");
        });
        let moved = run(Action::Move, (&remote, ""), (&disk, ""), unsettled()).await;
        assert_eq!((counts(moved), contents(&disk, "").await), ((0, 0, 0, 1), Vec::new()));
    }
}
