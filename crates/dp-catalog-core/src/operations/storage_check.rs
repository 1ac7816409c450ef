//! The storage check: does with really vended credentials what an engine would, and what it must not.

use std::collections::HashMap;
use std::sync::Arc;

use bytes::Bytes;
use dp_catalog_store::backend::Entry;
use dp_catalog_store::claims::{self, Claim, Standing};
use dp_catalog_store::error::{Error, Fault, Result, fail};
use dp_catalog_store::relations::{self, Relation};
use dp_catalog_store::stamps::new_id;
use dp_security::{SharedResolver, StaticCredentialsResolver};
use dp_vending::{Access, Location, Provider, VendingError};
use futures::{StreamExt, stream};
use serde::Serialize;

use crate::catalog::file_names::is_marked_for;
use crate::catalog::storage::Storage;
use crate::context::RequestContext;
use crate::reconcile::Neighbours;
use crate::vending::{restriction, vend_for};

const TABLES_AT_ONCE: usize = 8;
const PROBE: Bytes = Bytes::from_static(b"dp-catalog storage check\n");

#[derive(Default, Serialize)]
pub struct Report {
    pub passed: bool,
    /// In order, up to the first that fails.
    steps: Vec<Step>,
    tables: Vec<TableProblem>,
}

#[derive(Serialize)]
struct Step {
    name: &'static str,
    passed: bool,
    message: String,
}

#[derive(Serialize)]
struct TableProblem {
    name: String,
    problem: String,
}

impl Report {
    fn step<T>(&mut self, name: &'static str, success: &str, outcome: Result<T>) -> Option<T> {
        let message = outcome.as_ref().map_or_else(ToString::to_string, |_| success.to_owned());
        self.steps.push(Step { name, passed: outcome.is_ok(), message });
        outcome.ok()
    }
}

pub async fn check_storage(cx: RequestContext<'_>) -> Result<Report> {
    let mut report = Report::default();
    let folder = cx.catalog.warehouse().location().join(&format!("dp-check-{}", new_id()))?;
    let answer = async { cx.backend().await?.is_empty().await }.await;
    if report.step("backend", "the backend answers", answer).is_none() {
        return Ok(report);
    }
    let own = exercise(&cx.catalog.storage, &folder).await.map_err(|error| {
        error.fault.because(format_args!(
            "{error}. The server writes table metadata, so its own key needs to read, write, \
             delete and list in {}",
            cx.catalog.warehouse().location()
        ))
    });
    if report.step("server", "the server reads, writes, lists and deletes", own).is_none() {
        return Ok(report);
    }
    if cx.catalog.settings.s3.provider().is_some() {
        check_vending(cx, &mut report, &folder).await;
        let _ = cx.catalog.storage.delete_all(&folder).await;
    }
    let swept = table_problems(cx).await.and_then(|problems| {
        report.tables = problems;
        if !report.tables.is_empty() {
            fail!(
                Unsafe,
                "some tables are not vended in full to their users; give each a folder of its own \
                 in the warehouse, and have the catalog's owner register it again with `overwrite`"
            );
        }
        Ok(())
    });
    report.step("tables", "every table has a location of its own in the warehouse", swept);
    report.passed = report.steps.iter().all(|step| step.passed);
    Ok(report)
}

async fn check_vending(
    cx: RequestContext<'_>,
    report: &mut Report,
    folder: &Location,
) -> Option<()> {
    let s3 = &cx.catalog.settings.s3;
    let (table, sibling) = (folder.join("table").ok()?, folder.join("table2").ok()?);
    let vended = vended_storage(cx, &table, Access::Write).await;
    let writer = report.step("vend", "credentials are vended", vended)?;
    let used = exercise(&writer, &table).await.map_err(|error| match s3.role() {
        Some(role) if error.fault == Fault::StorageDenied => {
            VendingError::role_lacks_warehouse(role, cx.catalog.warehouse().location()).into()
        }
        _ => error,
    });
    report.step("writer", "a writer's credentials read, write, list and delete", used)?;
    if s3.provider() == Some(Provider::S3SecretKey) {
        return Some(());
    }

    let file = format!("{table}/probe");
    let read_only = async {
        writer.write(&file, PROBE).await?;
        let reader = vended_storage(cx, &table, Access::Read).await?;
        reader.read(&file, PROBE.len()).await?;
        require_denied(reader.write(&file, PROBE).await, "a reader could write")
    };
    report.step("reader", "a reader's credentials read, and cannot write", read_only.await)?;

    let file = format!("{sibling}/probe");
    let confined = async {
        cx.catalog.storage.write(&file, PROBE).await?;
        require_denied(writer.read(&file, PROBE.len()).await, "another table could be read")?;
        require_denied(writer.write(&file, PROBE).await, "another table could be written")?;
        require_denied(writer.holds_files(folder).await, "other tables could be listed")
    };
    report.step("isolation", "the credentials reach no other table", confined.await)
}

async fn vended_storage(
    cx: RequestContext<'_>,
    table: &Location,
    access: Access,
) -> Result<Storage> {
    let grant = vend_for(cx, std::slice::from_ref(table), &[], cx.chain, access).await?;
    let key: SharedResolver = Arc::new(StaticCredentialsResolver::new(grant.credentials().copy()));
    Ok(Storage::new(cx.catalog.warehouse(), &cx.catalog.settings.s3, Some(&key)))
}

/// Adopts every table first, since one that comes later can spoil one that came before.
async fn table_problems(cx: RequestContext<'_>) -> Result<Vec<TableProblem>> {
    let (mut unseen, mut records) = (cx.backend().await?.entries().await?, Vec::new());
    // A table that is adopted can overlap one that looked sound, which then needs a look too.
    loop {
        let doubtful = take_doubtful(cx, &mut unseen).await?;
        if doubtful.is_empty() {
            break;
        }
        for entry in doubtful {
            records.push((cx.reconciler().identify(&entry, Neighbours::Leave).await, entry));
        }
    }
    records.sort_by(|one, other| one.1.ident.cmp(&other.1.ident));
    let examine = |(record, entry): (_, Entry)| async move {
        let problem =
            problem_of(cx, record, &entry).await.unwrap_or_else(|error| Some(error.message));
        problem.map(|problem| TableProblem {
            name: entry.ident.full_name(&cx.chain.last().full_name),
            problem,
        })
    };
    let problems: Vec<_> =
        stream::iter(records).map(examine).buffered(TABLES_AT_ONCE).collect().await;
    Ok(problems.into_iter().flatten().collect())
}

/// Leaves only the entries that two queries show to be sound: this server wrote their
/// metadata, and so checked it, and their claims lie in the warehouse and overlap no other.
async fn take_doubtful(cx: RequestContext<'_>, entries: &mut Vec<Entry>) -> Result<Vec<Entry>> {
    let sql = &mut cx.reader();
    let claims = claims::all(sql).await?;
    let mut by_location = HashMap::<&Location, Vec<&Claim>>::new();
    claims.iter().for_each(|claim| by_location.entry(&claim.location).or_default().push(claim));
    let mut is_sound = HashMap::<&str, bool>::new();
    for claim in &claims {
        let is_plain = claim.standing == Standing::Held
            && cx.catalog.warehouse().require_inside(&claim.location).is_ok();
        *is_sound.entry(&claim.relation_id).or_insert(true) &= is_plain;
        let around =
            claim.location.ancestors().filter_map(|folder| by_location.get(&folder)).flatten();
        for other in around.filter(|other| other.relation_id != claim.relation_id) {
            is_sound
                .extend([(claim.relation_id.as_str(), false), (other.relation_id.as_str(), false)]);
        }
    }
    let records = relations::flawless_in(sql, &cx.catalog.id).await?.into_iter();
    let ids: HashMap<_, _> = records.map(|(id, ident)| (ident, id)).collect();
    let needs_a_look = |entry: &mut Entry| {
        let id = ids.get(&entry.ident).filter(|id| is_marked_for(&entry.pointer, id));
        id.is_none_or(|id| is_sound.get(id.as_str()) != Some(&true))
    };
    Ok(entries.extract_if(.., needs_a_look).collect())
}

async fn problem_of(
    cx: RequestContext<'_>,
    record: Result<Option<Relation>>,
    entry: &Entry,
) -> Result<Option<String>> {
    let Some(record) = record? else { return Ok(None) };
    let record = relations::by_id(&mut cx.reader(), record.id()).await?.unwrap_or(record);
    if let Some(cause) = restriction(cx.catalog, &record) {
        return Ok(Some(cause));
    }
    let file = cx.catalog.files.get(&entry.pointer).await?;
    let unclaimed = file.places().find(|(_, place)| !record.holds_file(place));
    Ok(unclaimed.map(|(key, place)| {
        format!("its `{key}` was set to {place} from outside this catalog, and is not vended")
    }))
}

async fn exercise(storage: &Storage, folder: &Location) -> Result<()> {
    let file = format!("{folder}/probe");
    storage.write(&file, PROBE).await?;
    let is_there = async {
        Ok::<_, Error>(
            storage.read(&file, PROBE.len()).await? == PROBE && storage.holds_files(folder).await?,
        )
    };
    let is_there = is_there.await;
    let deleted = storage.delete(&file).await;
    if !is_there? {
        fail!(Unavailable, "the store does not give back what was written to {file}");
    }
    deleted.and(storage.delete_all(folder).await)
}

fn require_denied<T>(outcome: Result<T>, breach: &str) -> Result<()> {
    match outcome {
        Err(error) if error.fault == Fault::StorageDenied => Ok(()),
        Err(error) => Err(error),
        Ok(_) => fail!(
            Unsafe,
            "{breach}: the store does not enforce session policies, or a bucket policy allows more"
        ),
    }
}
