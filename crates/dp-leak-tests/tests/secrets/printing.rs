//! `Debug`, `Display`, error chains, definitions, and the trace log of every library.

use std::collections::BTreeSet;
use std::error::Error;

use dp_config::ConfigFile;
use dp_leak_tests::{MARK, STORED, Scene, hadoop_scene, remote_scenes, resolver_scenes};
use dp_security::{
    CachingCredentialsResolver, Credentials, CredentialsResolver, StaticCredentialsResolver,
    SuppliedCredentialsResolver, SystemProperties,
};
use dp_testkit::{assert_no_secret, is_rerun, spellings};
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::util::SubscriberInitExt;

use crate::play::{block_on, configuration, remote, rerun_in};

const WORKED: &str = "the subject worked";
const FAILED: &str = "the subject failed: ";

async fn print_everything() -> Result<(), Box<dyn Error>> {
    SystemProperties::set("password", STORED);
    let file = configuration();
    let registry = file.resolvers()?;
    let print_resolvers = || {
        registry.ids().iter().for_each(|id| println!("{:#?}", registry.get(id)));
        println!("{file:#?} {registry:#?} {:#?}", file.tables("resolvers"));
    };
    let Some(remote) = remote(&file, &registry) else {
        let resolved = registry.require("subject")?.resolve().await;
        print_resolvers();
        let credentials = resolved?;
        println!("{credentials} {credentials:#?} {:?}", credentials.refusal_hints());
        println!("{}", credentials.require("absent").unwrap_err());
        assert!(credentials.iter().any(|(key, value)| key.contains(MARK) || value.contains(MARK)));
        return Ok(());
    };
    let opened = remote.file_system.open().await;
    print_resolvers();
    println!("{} {:#?} {opened:#?}", remote.shown, remote.file_system);
    let connection = opened?;
    let listing = connection.list("");
    println!("{listing:#?}");
    let entries = listing.entries().await;
    connection.close().await?;
    println!("{connection:#?} {:#?}", entries?);
    Ok(())
}

fn assert_nothing_is_shown<I: IntoIterator<Item = Scene>>(scenes: fn() -> I) {
    if is_rerun() {
        // The bridge from the `log` crate is part of this.
        tracing_subscriber::fmt().with_max_level(LevelFilter::TRACE).finish().init();
        tracing_log::log::trace!("the log is heard");
        return match block_on(print_everything()) {
            Ok(()) => println!("{WORKED}"),
            Err(error) => {
                let chain = std::iter::successors(Some(&*error), |error| (*error).source());
                chain.for_each(|cause| println!("{FAILED}{cause}\n{cause:#?}"));
            }
        };
    }
    dp_leak_tests::check_each(scenes(), |scene| {
        let printed = rerun_in(scene);
        let outcome = printed.lines().find(|line| line.contains(WORKED) || line.contains(FAILED));
        assert!(outcome.unwrap().contains(scene.failure.unwrap_or(WORKED)), "{outcome:?}");
        assert!(printed.contains("the log is heard"));
        // suppaftp logs each reply as it came, which docs/security.md warns of.
        let is_raw_echo = |line: &&str| {
            scene.has_stray_secret && line.contains("suppaftp") && line.contains("CC IN")
        };
        scene.assert_not_in(
            &Vec::from_iter(printed.lines().filter(|line| !is_raw_echo(line))).join("\n"),
        );
    });
}

#[test]
fn no_resolver_shows_a_secret() {
    assert_nothing_is_shown(resolver_scenes);
}

#[test]
fn no_connector_shows_a_secret() {
    assert_nothing_is_shown(remote_scenes);
}

#[test]
#[ignore = "needs Hadoop: cargo xtask test"]
fn hadoop_shows_no_secret() {
    assert_nothing_is_shown(|| [hadoop_scene()]);
}

#[tokio::test]
async fn no_resolver_that_is_made_in_code_shows_a_secret() {
    let keys = || Credentials::of([(Credentials::PASSWORD, STORED)]);
    let resolvers: [Box<dyn CredentialsResolver>; 3] = [
        Box::new(StaticCredentialsResolver::new(keys())),
        Box::new(SuppliedCredentialsResolver::new(move || Ok(keys()))),
        Box::new(CachingCredentialsResolver::new(StaticCredentialsResolver::new(keys()))),
    ];
    for resolver in resolvers {
        let resolved = resolver.resolve().await;
        assert_eq!(resolved.as_ref().unwrap().get("password"), Some(STORED));
        let builder = Credentials::builder().put("password", STORED);
        let shown = format!("{resolver:#?} {:#?} {resolved:#?} {builder:#?}", resolver.resolve());
        assert_no_secret("Debug", &shown, &[MARK]);
    }
}

#[test]
fn every_type_of_resolver_works_in_one_scene_and_fails_in_another() {
    let untyped = ConfigFile::from_text("dp.toml", "[resolvers.a]").unwrap();
    let complaint = untyped.resolvers().unwrap_err().to_string();
    let types = complaint.split_once("one of: ").unwrap().1.split(", ");
    let expected: BTreeSet<_> = types.flat_map(|kind| [(kind, true), (kind, false)]).collect();
    assert_eq!(
        resolver_scenes()
            .map(|scene| (scene.kind, scene.failure.is_some()))
            .collect::<BTreeSet<_>>(),
        expected
    );
}

#[test]
fn the_search_finds_each_spelling() {
    let by_debug = [format!("{:#?}", STORED.as_bytes()), format!("{:#04X?}", STORED.as_bytes())];
    for shown in spellings(STORED).into_iter().map(|(_, spelled)| spelled).chain(by_debug) {
        let search = std::panic::catch_unwind(|| assert_no_secret("a control", &shown, &[MARK]));
        assert!(search.is_err(), "{shown}");
    }
}
