//! The server's own state.

use crate::change::{Change, Scope};
use crate::db::{Db, Sql, params};
use crate::entities::{self, ADMIN, Entity};
use crate::error::{Result, fail};
use crate::kind::Kind;
use crate::migrations;
use crate::secrets::ServerKey;

pub const DEFAULT_METALAKE: &str = "default";
const KEY_CHECK: &str = "key check";

#[derive(Clone)]
pub struct Store {
    pub db: Db,
}

impl Store {
    /// Brings the schema up to date, and on the first start creates the default metalake.
    pub async fn open(db: Db, key: &ServerKey) -> Result<Self> {
        let mut sql = db.begin().await?;
        migrations::migrate(&db, &mut sql).await?;
        let mut sql = Change::within(sql, "");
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
        Ok(Self { db })
    }

    pub fn reader(&self) -> Sql {
        self.db.reader()
    }

    /// Starts a transaction that excludes the other changes of `scope`, on any replica.
    pub async fn change(&self, scope: Scope<'_>) -> Result<Change> {
        Change::begin(&self.db, scope).await
    }
}
