//! The storage check: does with really vended credentials what an engine would, and what it must not.

use std::sync::Arc;

use bytes::Bytes;
use dp_security::{SharedResolver, StaticCredentialsResolver};
use dp_vending::{Access, Location, Provider, VendingError};
use serde::Serialize;

use super::Visit;
use super::identity::Neighbours;
use super::storage::Storage;
use crate::error::{Error, Fault, Result, fail};
use crate::stamps::new_id;
use crate::store::relations;

const PROBE: Bytes = Bytes::from_static(b"dp-catalog storage check\n");

#[derive(Default, Serialize)]
pub(crate) struct Report {
    pub(crate) passed: bool,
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

impl Visit<'_> {
    pub(crate) async fn check_storage(&self) -> Result<Report> {
        let mut report = Report::default();
        let folder = self.catalog.warehouse().join(&format!("dp-check-{}", new_id()))?;
        let answer = async { self.backend().await?.is_empty().await }.await;
        if report.step("backend", "the backend answers", answer).is_none() {
            return Ok(report);
        }
        let own = exercise(&self.catalog.storage, &folder).await.map_err(|error| {
            error.fault.because(format_args!(
                "{error}. The server writes table metadata, so its own key needs to read, write, \
                 delete and list in {}",
                self.catalog.warehouse()
            ))
        });
        if report.step("server", "the server reads, writes, lists and deletes", own).is_none() {
            return Ok(report);
        }
        if self.catalog.settings.s3.provider().is_some() {
            self.check_vending(&mut report, &folder).await;
            let _ = self.catalog.storage.delete_all(&folder).await;
        }
        let swept = self.table_problems().await.and_then(|problems| {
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

    async fn check_vending(&self, report: &mut Report, folder: &Location) -> Option<()> {
        let s3 = &self.catalog.settings.s3;
        let (table, sibling) = (folder.join("table").ok()?, folder.join("table2").ok()?);
        let vended = self.vended_storage(&table, Access::Write).await;
        let writer = report.step("vend", "credentials are vended", vended)?;
        let used = exercise(&writer, &table).await.map_err(|error| match s3.role() {
            Some(role) if error.fault == Fault::StorageDenied => {
                VendingError::role_lacks_warehouse(role, self.catalog.warehouse()).into()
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
            let reader = self.vended_storage(&table, Access::Read).await?;
            reader.read(&file, PROBE.len()).await?;
            require_denied(reader.write(&file, PROBE).await, "a reader could write")
        };
        report.step("reader", "a reader's credentials read, and cannot write", read_only.await)?;

        let file = format!("{sibling}/probe");
        let confined = async {
            self.catalog.storage.write(&file, PROBE).await?;
            require_denied(writer.read(&file, PROBE.len()).await, "another table could be read")?;
            require_denied(writer.write(&file, PROBE).await, "another table could be written")?;
            require_denied(writer.holds_files(folder).await, "other tables could be listed")
        };
        report.step("isolation", "the credentials reach no other table", confined.await)
    }

    async fn vended_storage(&self, table: &Location, access: Access) -> Result<Storage> {
        let grant = self.vend_for(std::slice::from_ref(table), self.chain, access).await?;
        let key: SharedResolver =
            Arc::new(StaticCredentialsResolver::new(grant.credentials().copy()));
        Ok(Storage::new(self.catalog.warehouse(), &self.catalog.settings.s3, Some(&key)))
    }

    /// Adopts every table first, since one that comes later can spoil one that came before.
    async fn table_problems(&self) -> Result<Vec<TableProblem>> {
        let mut records = Vec::new();
        for entry in self.backend().await?.entries().await? {
            records.push((self.catalog.identify(&entry, Neighbours::Leave).await, entry));
        }
        let mut problems = Vec::new();
        for (record, entry) in records {
            let problem = async {
                let Some(record) = record? else { return Ok(None) };
                let stored = relations::by_id(&mut self.known.reader(), record.id()).await?;
                let record = stored.unwrap_or(record);
                if let Some(cause) = self.catalog.restriction(&record) {
                    return Ok(Some(cause));
                }
                let file = self.catalog.file(&entry.pointer).await?;
                let unclaimed = file.places().find(|(_, place)| !record.holds_file(place));
                Ok::<_, Error>(unclaimed.map(|(key, place)| {
                    format!("its `{key}` was set to {place} from outside this catalog, and is not vended")
                }))
            };
            let problem = problem.await.unwrap_or_else(|error| Some(error.message));
            let name = entry.ident.full_name(&self.chain.last().full_name);
            problems.extend(problem.map(|problem| TableProblem { name, problem }));
        }
        Ok(problems)
    }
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
