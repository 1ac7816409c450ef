//! The audit log: who was given or refused what, and when.

use std::collections::HashMap;
use std::fmt::Display;
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::db::{Db, Sql, params};
use crate::error::Result;
use crate::packed::Packed;
use crate::stamps::now_ms;

/// Past this many different waiting events, further ones are counted by user and action alone.
const MOST_WAITING: usize = 20_000;
const ROWS_PER_INSERT: usize = 32;
const LONGEST_TEXT: usize = 1024;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Event {
    /// Empty for a request that was refused before it reached a metalake.
    pub metalake_id: String,
    pub user: String,
    pub action: String,
    pub object: String,
    pub access: Option<String>,
    pub expires_at: Option<i64>,
    pub detail: String,
}

impl Event {
    pub fn with_detail(self, detail: impl Display) -> Self {
        Self { detail: detail.to_string(), ..self }
    }

    /// Writes the event in the transaction of the change that it describes.
    pub async fn record(&self, sql: &mut Sql) -> Result<()> {
        insert(sql, &[(self, now_ms(), 1)]).await
    }
}

/// Inserts events, each with when it first happened and how often, in one statement.
async fn insert(sql: &mut Sql, events: &[(&Event, i64, i64)]) -> Result<()> {
    let texts = |event: &Event| [&event.user, &event.object, &event.detail].map(|t| clipped(t));
    let texts: Vec<_> = events.iter().map(|(event, ..)| texts(event)).collect();
    let (mut rows, mut values) = (Vec::new(), Vec::new());
    for (&(event, at, times), [user, object, detail]) in events.iter().zip(&texts) {
        let Event { metalake_id, action, access, expires_at, .. } = event;
        let (first, access) = (values.len() + 1, access.as_deref());
        values.extend_from_slice(params![
            at,
            metalake_id,
            user,
            action,
            object,
            access,
            *expires_at,
            detail,
            times
        ]);
        let row: Vec<_> = (first..=values.len()).map(|number| format!("${number}")).collect();
        rows.push(format!("({})", row.join(", ")));
    }
    let statement = format!(
        "INSERT INTO dp_audit (at, metalake_id, user_name, action, object, access, expires_at, \
         detail, times) VALUES {}",
        rows.join(", ")
    );
    sql.execute(&statement, &values).await.map(drop)
}

pub fn clipped(text: &str) -> String {
    dp_fs::printable(&text[..text.floor_char_boundary(LONGEST_TEXT)]).into_owned()
}

pub struct Record {
    pub id: i64,
    pub at: i64,
    pub times: i64,
    pub event: Event,
}

pub struct Filter<'a> {
    pub metalake_id: &'a str,
    pub includes_server: bool,
    pub user: Option<&'a str>,
    pub action: Option<&'a str>,
    /// The object, or one that holds it.
    pub object: Option<&'a str>,
    pub before: i64,
    pub limit: i64,
}

pub struct AuditLog {
    db: Db,
    /// When each event first happened, and how often.
    waiting: Mutex<HashMap<Packed, (i64, i64)>>,
    flushing: tokio::sync::Mutex<()>,
}

impl AuditLog {
    pub fn new(db: Db) -> Self {
        Self { db, waiting: Mutex::default(), flushing: Default::default() }
    }

    /// Returns once the event is durable.
    pub async fn record(&self, event: &Event) -> Result<()> {
        let mut sql = self.db.begin().await?;
        event.record(&mut sql).await?;
        sql.commit().await
    }

    /// Counts the event for the next batch.
    pub fn note(&self, event: Event) {
        self.add(event, now_ms(), 1);
    }

    fn add(&self, event: Event, at: i64, times: i64) {
        let mut packed = Packed::of(&event);
        let mut waiting = self.waiting.lock();
        if waiting.len() >= MOST_WAITING && !waiting.contains_key(&packed) {
            let Event { metalake_id, user, action, .. } = event;
            packed = Packed::of(&Event { metalake_id, user, action, ..Event::default() });
        }
        waiting.entry(packed).or_insert((at, 0)).1 += times;
    }

    /// Writes the waiting events, or keeps them if that fails.
    pub async fn flush(&self) -> Result<()> {
        let _in_order = self.flushing.lock().await;
        let mut batch: Vec<_> = self.waiting.lock().drain().collect();
        if batch.is_empty() {
            return Ok(());
        }
        batch.sort_by_key(|(_, (at, _))| *at);
        let written = async {
            let mut sql = self.db.begin().await?;
            // The rest go singly, so that each connection prepares only two statements.
            let full = batch.chunks_exact(ROWS_PER_INSERT);
            for rows in full.clone().chain(full.remainder().chunks(1)) {
                let events: Vec<Event> = rows.iter().map(|(event, _)| event.unpack()).collect();
                let counted = events.iter().zip(rows);
                let counted: Vec<_> =
                    counted.map(|(event, (_, (at, times)))| (event, *at, *times)).collect();
                insert(&mut sql, &counted).await?;
            }
            sql.commit().await
        }
        .await;
        if written.is_err() {
            batch.into_iter().for_each(|(event, (at, times))| self.add(event.unpack(), at, times));
        }
        written
    }

    pub async fn forget_older_than(&self, age: Duration) -> Result<()> {
        let oldest = now_ms().saturating_sub(age.as_millis().try_into().unwrap_or(i64::MAX));
        self.db.write("DELETE FROM dp_audit WHERE at < $1", params![oldest]).await.map(drop)
    }

    /// The newest records first.
    pub async fn read(&self, filter: &Filter<'_>) -> Result<Vec<Record>> {
        self.flush().await?;
        let Filter { metalake_id, includes_server, user, action, object, before, limit } = *filter;
        let other = if includes_server { "" } else { metalake_id };
        let query = "SELECT id, at, times, metalake_id, user_name, action, object, access, expires_at, detail \
                     FROM dp_audit WHERE metalake_id IN ($1, $2) AND id < $3 \
                     AND ($4 IS NULL OR user_name = $4) AND ($5 IS NULL OR action = $5) \
                     AND ($6 IS NULL OR object = $6 OR substr(object, 1, length($6) + 1) = $6 || '.') \
                     ORDER BY id DESC LIMIT $7";
        let mut sql = self.db.reader();
        let rows = sql
            .all(query, params![metalake_id, other, before, user, action, object, limit])
            .await?;
        let record =
            |(id, at, times, metalake_id, user, action, object, access, expires_at, detail)| {
                let event = Event { metalake_id, user, action, object, access, expires_at, detail };
                Record { id, at, times, event }
            };
        Ok(rows.into_iter().map(record).collect())
    }
}
