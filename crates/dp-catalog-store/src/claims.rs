//! The locations that each table holds. Credentials and purges reach these and nothing else.

use dp_vending::Location;

use super::relations::State;
use crate::db::{Param, Sql, params};
use crate::error::Result;
use crate::stamps::now_ms;

pub(crate) struct Claim {
    pub(crate) location: Location,
    pub(crate) relation_id: String,
    pub(crate) catalog_id: String,
    pub(crate) state: State,
    /// Rises from each claim to the next.
    pub(crate) serial: i64,
    /// Unless empty, the change that must land first. Until then it only keeps others away.
    pub(crate) awaits: String,
}

async fn select(sql: &mut Sql, filter: &str, params: &[Param<'_>]) -> Result<Vec<Claim>> {
    let query = format!(
        "SELECT c.location, c.relation_id, r.catalog_id, r.state, c.serial, c.awaits, r.expires_at \
         FROM dp_claims c JOIN dp_relations r ON r.id = c.relation_id WHERE {filter} \
         ORDER BY c.serial, c.location"
    );
    type Row = (String, String, String, String, i64, String, Option<i64>);
    let rows: Vec<Row> = sql.all(&query, params).await?;
    let now = now_ms();
    rows.into_iter()
        .filter(|(.., expires_at)| expires_at.is_none_or(|expiry| expiry > now))
        .map(|(location, relation_id, catalog_id, state, serial, awaits, _)| {
            let (location, state) = (location.parse()?, State::parse(&state)?);
            Ok(Claim { location, relation_id, catalog_id, state, serial, awaits })
        })
        .collect()
}

pub(crate) async fn of(sql: &mut Sql, relation_id: &str) -> Result<Vec<Claim>> {
    select(sql, "c.relation_id = $1", params![relation_id]).await
}

/// The claims, under any catalog, that equal `location`, hold it or lie in it.
pub(crate) async fn overlapping(sql: &mut Sql, location: &Location) -> Result<Vec<Claim>> {
    // `0` is the byte after `/`, so the range is exactly what lies below.
    let mut texts = vec![format!("{location}/"), format!("{location}0")];
    texts.extend(location.ancestors().map(|ancestor| ancestor.to_string()));
    let ancestors: Vec<_> = (3..=texts.len()).map(|number| format!("${number}")).collect();
    let filter = format!(
        "(c.location >= $1 AND c.location < $2) OR c.location IN ({})",
        ancestors.join(", ")
    );
    select(sql, &filter, &texts.iter().map(Param::from).collect::<Vec<_>>()).await
}

pub(crate) async fn add(
    sql: &mut Sql,
    relation_id: &str,
    location: &Location,
    awaits: &str,
) -> Result<()> {
    sql.execute(
        "INSERT INTO dp_claims (location, relation_id, serial, awaits) \
         VALUES ($1, $2, (SELECT changes FROM dp_state), $3) ON CONFLICT DO NOTHING",
        params![location.as_str(), relation_id, awaits],
    )
    .await
    .map(drop)
}

/// Puts the claims that await `key` in force, and returns their locations.
pub(crate) async fn confirm(sql: &mut Sql, relation_id: &str, key: &str) -> Result<Vec<Location>> {
    let waiting = params![relation_id, key];
    let claims = select(sql, "c.relation_id = $1 AND c.awaits = $2", waiting).await?;
    let statement = "INSERT INTO dp_claims (location, relation_id, serial, awaits) \
                     SELECT location, relation_id, serial, '' FROM dp_claims \
                     WHERE relation_id = $1 AND awaits = $2 ON CONFLICT DO NOTHING";
    sql.execute(statement, waiting).await?;
    end_waiting(sql, relation_id, key).await?;
    Ok(claims.into_iter().map(|claim| claim.location).collect())
}

pub(crate) async fn end_waiting(sql: &mut Sql, relation_id: &str, key: &str) -> Result<()> {
    let statement = "DELETE FROM dp_claims WHERE relation_id = $1 AND awaits = $2";
    sql.execute(statement, params![relation_id, key]).await.map(drop)
}

/// Ends the claims of dropped tables on `location`, which has passed to another table.
pub(crate) async fn take_over(sql: &mut Sql, heir_id: &str, location: &Location) -> Result<()> {
    for claim in overlapping(sql, location).await? {
        if claim.state == State::Dropped && claim.relation_id != heir_id {
            let statement = "DELETE FROM dp_claims WHERE location = $1 AND relation_id = $2";
            sql.execute(statement, params![claim.location.as_str(), &claim.relation_id]).await?;
        }
    }
    Ok(())
}
