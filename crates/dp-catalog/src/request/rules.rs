//! The rules that routes have, and their enforcement before any handler runs.

use std::sync::Arc;

use super::Call;
use crate::access::{Chain, Need, Privilege};
use crate::api::objects;
use crate::error::{Error, Fault, Result, fail};
use crate::store::{DEFAULT_METALAKE, Entity, Kind};

/// All but the first three also need an enabled user of the metalake. `On` a metalake or a catalog
/// works while that is out of use, and `In` does not.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Rule {
    Public,
    SignedIn,
    Admin,
    OnMetalake(Need),
    InMetalake(Need),
    /// About the metalake's users or groups.
    Principals(Kind, Need),
    /// By the user in the path, by a holder of the privilege if there is one, or by the admin.
    SelfOr(Option<Privilege>),
    OnRole(Need),
    /// On the `{type}/{object}` in the path.
    OnObject(Need),
    OnCatalog(Need),
    InCatalog(Need),
    OnNamespace(Need),
    /// On a namespace, about its tables or views.
    InNamespace(Kind, Need),
    OnRelation(Kind, Need),
    /// In a catalog, and on each object that the body names or that may not exist yet. The handler
    /// takes the need from [`Call::need`].
    ByName(Kind, Need),
}

impl Rule {
    pub(super) fn kind(self) -> Option<Kind> {
        match self {
            Self::Principals(kind, _)
            | Self::InNamespace(kind, _)
            | Self::OnRelation(kind, _)
            | Self::ByName(kind, _) => Some(kind),
            Self::SelfOr(_) => Some(Kind::User),
            Self::OnRole(_) => Some(Kind::Role),
            Self::OnMetalake(_) => Some(Kind::Metalake),
            Self::OnCatalog(_) => Some(Kind::Catalog),
            _ => None,
        }
    }

    pub(super) async fn enforce(self, call: &mut Call) -> Result<()> {
        match self {
            Self::Public | Self::SignedIn => return Ok(()),
            Self::Admin if call.identity()?.is_admin() => return Ok(()),
            Self::Admin => fail!(Forbidden, "only the service admin may do this"),
            _ => {}
        }
        let (metalake, catalog) = place(call)?;
        let metalake = child(call, None, Kind::Metalake, &metalake).await?;
        call.chain = Some(Chain::of(metalake.clone()));
        call.rights = Some(call.identity()?.rights_in(call.known()?, &metalake).await?);
        if !matches!(self, Self::OnMetalake(_)) {
            require_in_use(&metalake)?;
        }
        if let Some(name) = catalog {
            let catalog = child(call, Some(&metalake), Kind::Catalog, &name).await?;
            call.chain = Some(call.chain()?.with(catalog.clone()));
            call.rights()?.require(Need::Reach, call.chain()?)?;
            if !matches!(self, Self::OnCatalog(_)) {
                require_in_use(&catalog)?;
            }
        }
        self.enforce_below(call).await
    }

    async fn enforce_below(self, call: &mut Call) -> Result<()> {
        let (rights, chain) = (call.rights()?, call.chain()?);
        let below = match self {
            Self::Public | Self::SignedIn | Self::Admin | Self::ByName(..) => return Ok(()),
            Self::OnMetalake(need)
            | Self::InMetalake(need)
            | Self::Principals(_, need)
            | Self::OnCatalog(need)
            | Self::InCatalog(need) => return rights.require(need, chain),
            Self::SelfOr(_) if rights.is_admin || call.param("user")? == rights.user.name => {
                return Ok(());
            }
            Self::SelfOr(Some(privilege)) => return rights.require(Need::Hold(privilege), chain),
            Self::SelfOr(None) => {
                fail!(Forbidden, "only that user or the service admin may do this")
            }
            Self::OnRole(need) => {
                let role =
                    child(call, Some(&chain.metalake), Kind::Role, &call.param("role")?).await?;
                let chain = chain.with(role);
                rights.require(need, &chain).map(|()| chain)?
            }
            Self::OnObject(need) => {
                let (kind, name) = (Kind::parse(&call.param("type")?)?, call.param("object")?);
                Box::pin(objects::authorize(call, kind, &name, need)).await?
            }
            Self::OnNamespace(need) | Self::InNamespace(_, need) => {
                call.visit().await?.namespace(&call.namespace()?, need).await?
            }
            Self::OnRelation(kind, need) => {
                let (found, chain) = call.visit().await?.get(kind, &call.ident()?, need).await?;
                call.found = Some(found);
                chain
            }
        };
        call.chain = Some(below);
        Ok(())
    }
}

/// The metalake and the catalog that the request is for.
fn place(call: &Call) -> Result<(String, Option<String>)> {
    if call.has_param("metalake") {
        let catalog = call.has_param("catalog").then(|| call.param("catalog"));
        return Ok((call.param("metalake")?, catalog.transpose()?));
    }
    let warehouse = match call.has_param("prefix") {
        true => call.param("prefix")?,
        false => call.query("warehouse").filter(|name| !name.is_empty()).ok_or_else(|| {
            Fault::BadRequest.because(
                "set the client's `warehouse` to a catalog's name, or to metalake.catalog outside \
                 the metalake default",
            )
        })?,
    };
    if warehouse.contains('/') {
        fail!(
            NotFound(Kind::Catalog),
            "`warehouse` must be a catalog's name, and not its location"
        );
    }
    let (metalake, catalog) = warehouse.split_once('.').unwrap_or((DEFAULT_METALAKE, &warehouse));
    Ok((metalake.to_owned(), Some(catalog.to_owned())))
}

async fn child(
    call: &Call,
    parent: Option<&Entity>,
    kind: Kind,
    name: &str,
) -> Result<Arc<Entity>> {
    call.known()?.entity(parent, kind, name).await?.ok_or_else(|| Error::not_found(kind, name))
}

fn require_in_use(Entity { kind, name, details, .. }: &Entity) -> Result<()> {
    if details.disabled {
        fail!(
            NotInUse(*kind),
            "the {kind} {name} is not in use; its owner can PATCH it with {{\"inUse\": true}}"
        );
    }
    Ok(())
}
