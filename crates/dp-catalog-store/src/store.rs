//! The server's own state.

pub(crate) mod catalogs;
pub(crate) mod claims;
pub(crate) mod entities;
pub(crate) mod grants;
mod kind;
mod migrations;
pub(crate) mod new_folders;
pub(crate) mod relations;
pub(crate) mod tokens;

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

pub(crate) use self::entities::Entity;
pub(crate) use self::kind::Kind;
use crate::db::{Db, SharedRead, Sql, params};
use crate::error::{Error, Result, fail};
use crate::secrets::ServerKey;

pub(crate) const DEFAULT_METALAKE: &str = "default";
/// The service admin, who is a user of this name in every metalake.
pub(crate) const ADMIN: &str = "admin";
const KEY_CHECK: &str = "key check";

#[derive(Clone)]
pub(crate) struct Store {
    pub(crate) db: Db,
    revision: Arc<SharedRead<(), i64>>,
}

impl Store {
    /// Brings the schema up to date, and on the first start creates the default metalake.
    pub(crate) async fn open(db: Db, key: &ServerKey) -> Result<Self> {
        let mut sql = db.begin().await?;
        migrations::migrate(&db, &mut sql).await?;
        match sql.first::<(Option<String>,)>("SELECT key_check FROM dp_state", &[]).await? {
            Some((Some(check),)) if key.open(KEY_CHECK, &check).is_some() => {}
            Some((Some(_),)) => fail!(
                Unavailable,
                "the encryption key is not the one that this database was set up with; supply that one"
            ),
            _ => {
                let check = key.seal(KEY_CHECK, Vec::new())?;
                sql.execute("UPDATE dp_state SET key_check = $1", params![&check]).await?;
                let metalake = Entity::new(None, Kind::Metalake, DEFAULT_METALAKE, ADMIN);
                entities::insert_metalake(&mut sql, metalake).await?;
            }
        }
        sql.commit().await?;
        let source = db.clone();
        Ok(Self { db, revision: SharedRead::new(move |_| read_revision(source.reader())) })
    }

    pub(crate) fn reader(&self) -> Sql {
        self.db.reader()
    }

    /// A number that rises with every change to what a replica may have cached.
    pub(crate) async fn revision(&self) -> Result<i64> {
        self.revision.ask(()).await
    }

    /// Starts a transaction that excludes every other change, on any replica. Do no other I/O in it.
    pub(crate) async fn change(&self) -> Result<Change> {
        let mut sql = self.db.begin().await?;
        // A replica that hangs with this lock loses it, so that the others go on.
        let with_deadline = match self.db {
            Db::Sqlite(_) => "",
            Db::Postgres(_) => {
                "WHERE set_config('idle_in_transaction_session_timeout', '20s', true) <> ''"
            }
        };
        sql.execute(&format!("UPDATE dp_state SET changes = changes + 1 {with_deadline}"), &[])
            .await?;
        Ok(Change(sql))
    }
}

async fn read_revision(mut sql: Sql) -> Result<i64> {
    let row = sql.first("SELECT revision FROM dp_state", &[]).await?;
    row.map(|(revision,)| revision).ok_or_else(|| Error::internal("dp_state is empty"))
}

pub(crate) struct Change(Sql);

impl Change {
    /// Commits, and makes every replica forget what it has cached.
    pub(crate) async fn publish(mut self) -> Result<()> {
        self.execute("UPDATE dp_state SET revision = revision + 1", &[]).await?;
        self.0.commit().await
    }

    /// Commits a change that makes nothing in any cache wrong.
    pub(crate) async fn commit_quietly(self) -> Result<()> {
        self.0.commit().await
    }
}

impl Deref for Change {
    type Target = Sql;

    fn deref(&self) -> &Sql {
        &self.0
    }
}

impl DerefMut for Change {
    fn deref_mut(&mut self) -> &mut Sql {
        &mut self.0
    }
}
