//! Users' tokens, of which only a hash is kept.

use crate::change::Change;
use crate::db::{Sql, params};
use crate::entities::Entity;
use crate::error::Result;
use crate::secrets::{random_secret, sha256};
use crate::stamps::{new_id, now_ms};
use crate::subject::Subject;

pub struct Token {
    pub id: String,
    pub user: String,
    pub metalake_id: String,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum TokenKey {
    Id(String),
    Hash(String),
}

/// Returns the id and the token. It ends with `source`, the user's token that asked for it.
pub async fn issue(
    sql: &mut Sql,
    user: &Entity,
    source: Option<&Token>,
) -> Result<(String, String)> {
    let source = source.map_or("", |source| &source.id);
    let (id, token) = (new_id(), format!("dpt_{}", random_secret()?));
    sql.execute(
        "INSERT INTO dp_tokens (id, user_id, hash, issued_with, created_at) \
         VALUES ($1, $2, $3, $4, $5)",
        params![&id, &user.id, &sha256(&token), source, now_ms()],
    )
    .await?;
    Ok((id, token))
}

pub async fn find(sql: &mut Sql, key: &TokenKey) -> Result<Option<Token>> {
    let (column, value) = match key {
        TokenKey::Id(id) => ("id", id),
        TokenKey::Hash(hash) => ("hash", hash),
    };
    let query = format!(
        "SELECT t.id, e.name, e.parent_id FROM dp_tokens t \
         JOIN dp_entities e ON e.id = t.user_id WHERE t.{column} = $1"
    );
    let row = sql.first(&query, params![value]).await?;
    Ok(row.map(|(id, user, metalake_id)| Token { id, user, metalake_id }))
}

/// The id and the creation time of each.
pub async fn list(sql: &mut Sql, user: &Entity) -> Result<Vec<(String, i64)>> {
    let query = "SELECT id, created_at FROM dp_tokens WHERE user_id = $1 ORDER BY created_at";
    sql.all(query, params![&user.id]).await
}

/// Also revokes the tokens that were issued with it, and theirs.
pub async fn revoke(sql: &mut Change, user: &Entity, id: &str) -> Result<bool> {
    // SQLite's own cascade gives up at a depth of 1,000, which would make a token irrevocable.
    let statement = "WITH RECURSIVE ended (id) AS (\
         SELECT id FROM dp_tokens WHERE user_id = $1 AND id = $2 \
         UNION ALL SELECT t.id FROM dp_tokens t JOIN ended ON t.issued_with = ended.id) \
         DELETE FROM dp_tokens WHERE id IN (SELECT id FROM ended) RETURNING id, hash";
    let ended: Vec<(String, String)> = sql.all(statement, params![&user.id, id]).await?;
    for key in ended.iter().flat_map(|(id, hash)| [id, hash]) {
        sql.outdate(Subject::token(key));
    }
    Ok(!ended.is_empty())
}
