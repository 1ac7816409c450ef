//! The client's configuration, loading tables and views, and their credentials.

use std::collections::BTreeMap;

use axum::http::header::{ETAG, IF_NONE_MATCH};
use axum::response::Response;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde_json::json;

use crate::access::{Chain, Need, Privilege};
use crate::catalog::{MetadataFile, Visit};
use crate::error::{Error, Result, fail};
use crate::heavy::compute;
use crate::http::{Call, Reply, iceberg_endpoints, reply};
use crate::metadata::TableMetadata;
use crate::secrets::sha256;
use crate::store::relations::{Relation, State};
use crate::store::{DEFAULT_METALAKE, Kind};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

type Config = BTreeMap<String, String>;

/// What a reply has beside the metadata.
#[derive(Default, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct Extras {
    #[serde(skip_serializing_if = "Option::is_none")]
    config: Option<Config>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    storage_credentials: Vec<StorageCredential>,
}

#[derive(Serialize)]
struct StorageCredential {
    prefix: String,
    config: Config,
}

pub(crate) async fn config(call: &Call) -> Reply {
    let overrides = json!({"prefix": prefix(call.chain()?)});
    reply::json(&json!({"defaults": {}, "overrides": overrides, "endpoints": iceberg_endpoints()}))
}

fn prefix(chain: &Chain) -> String {
    let catalog = chain.catalog().map_or("", |catalog| &catalog.name);
    match chain.metalake.name.as_str() {
        DEFAULT_METALAKE => catalog.to_owned(),
        metalake => format!("{metalake}.{catalog}"),
    }
}

pub(crate) async fn table(call: &Call) -> Reply {
    let (visit, found) = (call.visit().await?, call.found()?);
    let named_only = match call.query("snapshots").map(|mode| mode.to_ascii_lowercase()).as_deref()
    {
        None | Some("all") => false,
        Some("refs") => true,
        Some(_) => fail!(BadRequest, "`snapshots` must be all or refs"),
    };
    // A reply with credentials has no tag, since those run out while the metadata stays the same.
    let tag = (!wants_credentials(call))
        .then(|| sha256(&format!("{} {named_only} {}", visit.catalog.version, found.pointer)))
        .map(|hash| format!("\"{}\"", &hash[..32]));
    let mut known_tags = listed(call, IF_NONE_MATCH.as_str());
    let mut response =
        if known_tags.any(|known| Some(known.trim_start_matches("W/")) == tag.as_deref()) {
            reply::with_status(304, Response::default())
        } else {
            let mut file = visit.catalog.file(&found.pointer).await?;
            if named_only {
                file = compute(file.json.len(), || {
                    MetadataFile::of(&TableMetadata::parse(&file.json)?.with_named_snapshots_only())
                })?;
            }
            let extras = Extras::of_table(call, found, visit.chain, &file).await?;
            loaded(Some(&found.pointer), &file, &extras)?
        };
    response.headers_mut().extend(tag.and_then(|tag| Some((ETAG, tag.parse().ok()?))));
    Ok(response)
}

pub(crate) async fn view(call: &Call) -> Reply {
    let pointer = &call.found()?.pointer;
    let file = call.visit().await?.catalog.file(pointer).await?;
    loaded(Some(pointer), &file, &Extras::of_view())
}

/// Also serves a table that this user has staged and not yet committed.
pub(crate) async fn credentials(call: &Call) -> Reply {
    let (visit, ident) = (call.visit().await?, call.ident()?);
    let (relation, chain) = match visit.find(Kind::Table, &ident, call.need()?).await? {
        Some(found) => found,
        None => {
            let (id, mut staged) = (call.query("staged"), visit.staged(&ident).await?.into_iter());
            let staged = staged.find(|record| id.as_ref().is_none_or(|id| id == record.id()));
            let staged = staged.ok_or_else(|| Error::not_found(Kind::Table, &ident))?;
            let chain =
                visit.namespace(&ident.namespace, Need::Hold(Privilege::CreateTable)).await?;
            visit.prolong(&staged).await?;
            let chain = chain.with_relation(Kind::Table, &ident, Some(staged.entity.clone()));
            (staged.into(), chain)
        }
    };
    // The file only spells the prefix, so the credentials do not depend on reading it.
    let file = match relation.pointer.as_str() {
        "" => None,
        pointer => visit.catalog.file(pointer).await.ok(),
    };
    let location = file.as_ref().map_or("", |file| &file.location);
    let credentials = Vec::from_iter(storage_credential(visit, &relation, &chain, location).await?);
    reply::json(&json!({"storage-credentials": credentials}))
}

fn listed<'a>(call: &'a Call, header: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let values = call.headers().get_all(header).into_iter().filter_map(|value| value.to_str().ok());
    values.flat_map(|list| list.split(',')).map(str::trim)
}

fn wants_credentials(call: &Call) -> bool {
    let is_vending = |way: &str| way.replace('_', "-").eq_ignore_ascii_case("vended-credentials");
    listed(call, "x-iceberg-access-delegation").any(is_vending)
}

impl Extras {
    /// How to reach the table's storage, with credentials if the request asks for them.
    pub(super) async fn of_table(
        call: &Call,
        relation: &Relation,
        chain: &Chain,
        file: &MetadataFile,
    ) -> Result<Self> {
        let visit = call.visit().await?;
        let credential = match wants_credentials(call) {
            true => storage_credential(visit, relation, chain, &file.location).await?,
            false => None,
        };
        let config = match &credential {
            Some(credential) => credential.config.clone(),
            None => visit.catalog.settings.s3.client_config(),
        };
        Ok(Self { config: Some(config), storage_credentials: Vec::from_iter(credential) })
    }

    pub(super) fn of_view() -> Self {
        Self { config: Some(Config::new()), ..Self::default() }
    }
}

async fn storage_credential(
    visit: Visit<'_>,
    relation: &Relation,
    chain: &Chain,
    location: &str,
) -> Result<Option<StorageCredential>> {
    let Some(access) = visit.rights.access(chain) else {
        fail!(Forbidden, "{} may not be read", relation.ident)
    };
    let grant = visit.vend(relation, chain, access).await?;
    Ok(grant.map(|grant| {
        let escaped = |name| utf8_percent_encode(name, ESCAPED).to_string();
        let levels: Vec<_> = relation.ident.namespace.levels().map(escaped).collect();
        let (prefix, namespace, name) =
            (prefix(chain), levels.join("%1F"), escaped(&relation.ident.name));
        let mut refresh = format!("v1/{prefix}/namespaces/{namespace}/tables/{name}/credentials");
        // One user may have staged one name twice.
        if relation.state == State::Staged && relation.pointer.is_empty() {
            refresh = format!("{refresh}?staged={}", relation.id());
        }
        let mut config = visit.catalog.settings.s3.client_config();
        config.extend(grant.config(Some(&refresh)));
        // Engines match the prefix against the table's own spelling, which may be `s3a`.
        let prefix = match relation.claims.first() {
            Some(claim) if !relation.holds_file(location) => claim.to_string(),
            _ => location.to_owned(),
        };
        StorageCredential { prefix, config }
    }))
}

/// A reply with the metadata exactly as it is stored. A staged table has no pointer.
pub(super) fn loaded(pointer: Option<&str>, file: &MetadataFile, extras: &Extras) -> Reply {
    #[derive(Serialize)]
    struct Head<'a> {
        #[serde(rename = "metadata-location")]
        pointer: Option<&'a str>,
        #[serde(flatten)]
        extras: &'a Extras,
    }
    let mut head = Vec::with_capacity(4096);
    serde_json::to_writer(&mut head, &Head { pointer, extras }).map_err(Error::internal)?;
    head.pop();
    head.extend_from_slice(br#","metadata":"#);
    Ok(reply::json_parts([head.into(), file.json.clone(), "}".into()]))
}
