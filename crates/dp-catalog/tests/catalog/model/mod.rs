//! Random changes on two replicas, whose very next answers must be those of a plain model.

mod changes;
mod rules;

use std::collections::BTreeMap;

use dp_testkit::Postgres;
use fastrand::Rng;
use serde_json::json;

use self::changes::{Change, GROUP};
use self::rules::{Answer, Grant, Model, Name, Object, Place, Question};
use crate::harness::*;

const USERS: [Name; 3] = ["ann", "bob", "cy"];
const ROLES: [Name; 2] = ["red", "blue"];
/// The role that lets every user in and read. No change touches it.
const EVERYONE: Name = "everyone";
const NAMESPACES: [Name; 2] = ["sales", "staff"];
const TABLES: [Name; 3] = ["a", "b", "c"];
const CHANGES: usize = 300;
/// With more, nearly everything would be denied.
const MOST_GRANTS: usize = 10;
/// How many answers that a change should not touch are checked after it, and so get cached.
const BYSTANDERS: usize = 8;

fn places() -> impl Iterator<Item = Place> {
    NAMESPACES.into_iter().flat_map(|namespace| TABLES.map(|name| Place { namespace, name }))
}

fn questions() -> impl Iterator<Item = Question> {
    let about_tables = places().flat_map(|place| [Question::Load(place), Question::Commit(place)]);
    about_tables.chain(NAMESPACES.map(Question::List))
}

fn ask(client: &Client, question: Question) -> Answer {
    let never = json!({"type": "assert-current-schema-id", "current-schema-id": 99});
    let reply = match question {
        Question::Load(place) => client.get(&place.path()),
        Question::Commit(place) => {
            client.post(&place.path(), json!({"requirements": [never], "updates": []}))
        }
        Question::List(namespace) => client.get(&format!("{REST}/namespaces/{namespace}/tables")),
    };
    match (reply.status, question) {
        (200, Question::List(_)) => {
            Answer::Names(names(&reply.json["identifiers"]).into_iter().map(Into::into).collect())
        }
        (200, _) => Answer::Table { uuid: text(&reply.json["metadata"]["table-uuid"]).to_owned() },
        (status, _) => Answer::Status(status),
    }
}

fn pick<T>(random: &mut Rng, choices: impl IntoIterator<Item = T>) -> Option<T> {
    random.choice(Vec::from_iter(choices))
}

/// `None` if the kind of change that was drawn is impossible now.
fn draw(random: &mut Rng, model: &Model) -> Option<Vec<Change>> {
    let (user, role) = (pick(random, USERS)?, pick(random, ROLES)?);
    let taken = pick(random, model.tables.keys().copied());
    let free = pick(random, places().filter(|place| !model.tables.contains_key(place)));
    let revocable: Vec<_> = model.all_grants().filter(|(_, g)| g.role != EVERYONE).collect();
    let change = match random.u8(..24) {
        0..7 if revocable.len() < MOST_GRANTS => {
            let (object, privileges) = match random.u8(..8) {
                0 => (Object::Catalog, &["USE_CATALOG", "SELECT_TABLE", "MODIFY_TABLE"][..]),
                1 | 2 => {
                    let namespace = Object::Namespace(pick(random, NAMESPACES)?);
                    (namespace, &["USE_SCHEMA", "SELECT_TABLE", "MODIFY_TABLE"][..])
                }
                _ => (Object::Place(taken?), &["SELECT_TABLE", "MODIFY_TABLE"][..]),
            };
            let privilege = *pick(random, privileges)?;
            // Everyone has the others, so what shows is mostly their denial.
            let denies = random.u8(..4) < if privilege == "MODIFY_TABLE" { 1 } else { 3 };
            Change::Grant(object, Grant { role, privilege, denies })
        }
        0..10 => pick(random, revocable).map(|(object, grant)| Change::Revoke(object, grant))?,
        10 | 11 => Change::ToggleRole(pick(random, [user, GROUP])?, role),
        12 => Change::ToggleGroup(user),
        13 if random.u8(..4) == 0 => Change::ReplaceRole(role),
        13 | 14 => Change::ReplaceToken(user),
        15 => Change::SetOwner(taken?, user),
        16..19 => Change::Create(free?),
        19 | 20 => Change::Rename(taken?, free?),
        21 => Change::Drop { place: taken?, purge: random.bool() },
        _ => return Some(swap(taken?, free?)),
    };
    Some(vec![change])
}

/// As dbt replaces a table, but the old one stays.
fn swap(place: Place, backup: Place) -> Vec<Change> {
    let new = Place { name: "new", ..place };
    vec![Change::Create(new), Change::Rename(place, backup), Change::Rename(new, place)]
}

struct Trial {
    replicas: [Server; 2],
    model: Model,
    random: Rng,
    history: Vec<Change>,
    /// What the model said after the last change, to each token and question.
    expected: BTreeMap<(String, Question), Answer>,
    /// How often a change turned an answer into each status.
    turns: BTreeMap<u16, usize>,
}

impl Trial {
    fn start(postgres: &Postgres, seed: u64) -> Self {
        let launch = Launch::new().on_postgres(postgres).env("RUST_LOG", "info");
        let Lake { server, admin, .. } = Lake::local_with(&launch);
        admin.create_namespace(&[NAMESPACES[1]]).ok();
        let roles = [EVERYONE, ROLES[0], ROLES[1]];
        for (kind, names) in [("users", &USERS[..]), ("groups", &[GROUP]), ("roles", &roles)] {
            for name in names {
                admin.post(&format!("{API}/{kind}"), json!({"name": name})).ok();
            }
        }
        let mut trial = Self {
            replicas: [server, launch.start()],
            model: Model::default(),
            random: Rng::with_seed(seed),
            history: Vec::new(),
            expected: BTreeMap::new(),
            turns: BTreeMap::new(),
        };
        for privilege in ["USE_CATALOG", "USE_SCHEMA", "SELECT_TABLE"] {
            let grant = Grant { role: EVERYONE, privilege, denies: false };
            trial.make(Change::Grant(Object::Catalog, grant));
        }
        for (user, role) in USERS.into_iter().zip(ROLES.into_iter().cycle()) {
            trial.make(Change::ToggleRole(user, EVERYONE));
            trial.make(Change::ToggleRole(user, role));
            trial.make(Change::ReplaceToken(user));
        }
        trial
    }

    /// Makes the change on either replica. Both are then asked first for what it must have changed.
    fn make(&mut self, change: Change) {
        self.history.push(change);
        change.make(&self.replicas[self.random.usize(..2)].admin(), &mut self.model);

        let before = std::mem::take(&mut self.expected);
        let mut asked = Vec::new();
        // Tokens are random, so going by user keeps the order the same in each run.
        for user in USERS {
            let token = self.model.tokens.iter().find(|(_, holder)| **holder == user);
            asked.extend(token.into_iter().flat_map(|(t, _)| questions().map(|q| (t.clone(), q))));
        }
        self.expected = (asked.iter())
            .map(|(token, question)| {
                ((token.clone(), *question), self.model.answer(token, *question))
            })
            .collect();
        let revoked = before.keys().filter(|key| !self.expected.contains_key(key));
        asked.extend(pick(&mut self.random, revoked).cloned());
        self.random.shuffle(&mut asked);
        let (changed, same): (Vec<_>, Vec<_>) =
            asked.iter().partition(|key| before.get(key) != self.expected.get(key));
        for (token, question) in &changed {
            let status = self.check(token, *question);
            *self.turns.entry(status).or_default() += 1;
        }
        for (token, question) in same.into_iter().take(BYSTANDERS) {
            self.check(token, *question);
        }
    }

    /// Returns the status that both replicas gave.
    fn check(&mut self, token: &str, question: Question) -> u16 {
        let (expected, first) = (self.model.answer(token, question), self.random.usize(..2));
        for replica in [first, 1 - first] {
            assert_eq!(
                ask(&self.replicas[replica].client(token), question),
                expected,
                "{question:?} by {:?} on replica {replica}, after:\n{}",
                self.model.tokens.get(token),
                self.history.iter().map(|change| format!("{change:?}\n")).collect::<String>(),
            );
        }
        if let Answer::Status(status) = expected { status } else { 200 }
    }
}

#[test]
#[ignore = "needs PostgreSQL: cargo xtask test"]
fn two_replicas_always_answer_as_a_plain_model_does() {
    let postgres = Postgres::start();
    let mut trial = Trial::start(&postgres, 15);
    while trial.history.len() < CHANGES {
        for change in draw(&mut trial.random, &trial.model).unwrap_or_default() {
            trial.make(change);
        }
    }
    for status in [200, 401, 403, 404, 409] {
        assert!(trial.turns.get(&status) >= Some(&10), "too few turns: {:?}", trial.turns);
    }
}
