//! Every route with its rule. The router is made from this table, so no route is without one.

use futures::future::BoxFuture;

use super::rule::Rule::{self, *};
use super::{Call, Reply, status};
use crate::access::Need::{Hold, Modify, Own, Reach, Read};
use crate::access::Privilege::*;
use crate::api::{audit, catalogs, insight, metalakes, objects, principals, roles, tokens};
use crate::console;
use crate::rest::{commit, create, load, namespaces, oauth, relations};
use crate::store::Kind::{Group, Schema, Table, User, View};

pub(super) struct Route {
    pub(super) method: &'static str,
    pub(super) path: &'static str,
    pub(super) rule: Rule,
    pub(super) handler: for<'a> fn(&'a Call) -> BoxFuture<'a, Reply>,
}

macro_rules! routes {
    ($($base:literal { $($method:ident $path:literal $rule:expr => $handler:path;)+ })+) => {
        &[$($(Route {
            method: stringify!($method),
            path: concat!($base, $path),
            rule: $rule,
            handler: |call| Box::pin($handler(call)),
        },)+)+]
    };
}

pub(super) static ROUTES: &[Route] = routes! {
    "" {
        GET    "/"                          Public                         => console::page;
        GET    "/console/{folder}/{file}"   Public                         => console::file;
        GET    "/iceberg/health/live"       Public                         => status::live;
        GET    "/iceberg/health/ready"      Public                         => status::ready;
        POST   "/iceberg/v1/oauth/tokens"   Public                         => oauth::tokens;
        GET    "/iceberg/v1/config"         InCatalog(Reach)               => load::config;
        GET    "/metrics"                   SignedIn                       => status::metrics;
        GET    "/api/version"               SignedIn                       => status::version;
        GET    "/api/authn/me"              SignedIn                       => status::me;
        GET    "/api/metalakes"             SignedIn                       => metalakes::list;
        POST   "/api/metalakes"             Admin                          => metalakes::create;
    }
    "/iceberg/v1/{prefix}" {
        GET    "/namespaces"                InCatalog(Reach)               => namespaces::list;
        POST   "/namespaces"                ByName(Schema, Hold(CreateSchema)) => namespaces::create;
        POST   "/tables/rename"             ByName(Table, Modify)          => relations::rename;
        POST   "/views/rename"              ByName(View, Modify)           => relations::rename;
        POST   "/transactions/commit"       ByName(Table, Modify)          => commit::transaction;
    }
    "/iceberg/v1/{prefix}/namespaces/{namespace}" {
        GET    ""                           OnNamespace(Reach)             => namespaces::load;
        HEAD   ""                           OnNamespace(Reach)             => relations::exists;
        DELETE ""                           OnNamespace(Own)               => namespaces::drop;
        POST   "/properties"                OnNamespace(Own)               => namespaces::update;
        GET    "/tables"                    InNamespace(Table, Reach)      => relations::list;
        POST   "/tables"                    InNamespace(Table, Hold(CreateTable)) => create::table;
        POST   "/register"                  InNamespace(Table, Hold(CreateTable)) => create::register;
        GET    "/tables/{table}"            OnRelation(Table, Read)        => load::table;
        HEAD   "/tables/{table}"            OnRelation(Table, Read)        => relations::exists;
        POST   "/tables/{table}"            ByName(Table, Modify)          => commit::table;
        DELETE "/tables/{table}"            OnRelation(Table, Own)         => relations::drop;
        POST   "/tables/{table}/unregister" OnRelation(Table, Own)         => relations::unregister;
        GET    "/tables/{table}/credentials" ByName(Table, Read)           => load::credentials;
        POST   "/tables/{table}/metrics"    OnRelation(Table, Read)        => relations::report_metrics;
        GET    "/views"                     InNamespace(View, Reach)       => relations::list;
        POST   "/views"                     InNamespace(View, Hold(CreateView)) => create::view;
        POST   "/register-view"             InNamespace(View, Hold(CreateView)) => create::register;
        GET    "/views/{view}"              OnRelation(View, Read)         => load::view;
        HEAD   "/views/{view}"              OnRelation(View, Read)         => relations::exists;
        POST   "/views/{view}"              OnRelation(View, Modify)       => commit::view;
        DELETE "/views/{view}"              OnRelation(View, Own)          => relations::drop;
    }
    "/api/metalakes/{metalake}" {
        GET    ""                           OnMetalake(Reach)              => metalakes::load;
        PUT    ""                           InMetalake(Own)                => metalakes::alter;
        PATCH  ""                           OnMetalake(Own)                => objects::set_in_use;
        DELETE ""                           OnMetalake(Own)                => metalakes::drop;
        GET    "/audit"                     InMetalake(Own)                => audit::list;

        GET    "/catalogs"                  InMetalake(Reach)              => catalogs::list;
        POST   "/catalogs"                  InMetalake(Hold(CreateCatalog)) => catalogs::create;
        POST   "/catalogs/testConnection"   InMetalake(Hold(CreateCatalog)) => insight::test_new;
        GET    "/catalogs/{catalog}"        OnCatalog(Reach)               => catalogs::load;
        PUT    "/catalogs/{catalog}"        InCatalog(Own)                 => catalogs::alter;
        PATCH  "/catalogs/{catalog}"        OnCatalog(Own)                 => objects::set_in_use;
        DELETE "/catalogs/{catalog}"        OnCatalog(Own)                 => catalogs::drop;
        POST   "/catalogs/{catalog}/testConnection" InCatalog(Own)         => insight::test_stored;
        POST   "/catalogs/{catalog}/storageCheck" InCatalog(Own)           => insight::check_storage;
        GET    "/catalogs/{catalog}/policies" InCatalog(Reach)             => insight::policies;

        GET    "/users"                     Principals(User, Reach)        => principals::list;
        POST   "/users"                     Principals(User, Hold(ManageUsers)) => principals::add;
        GET    "/users/{user}"              Principals(User, Reach)        => principals::load;
        DELETE "/users/{user}"              Principals(User, Hold(ManageUsers)) => principals::remove;
        POST   "/users/{user}/tokens"       SelfOr(None)                   => tokens::issue;
        GET    "/users/{user}/tokens"       SelfOr(Some(ManageUsers))      => tokens::list;
        DELETE "/users/{user}/tokens/{token}" SelfOr(Some(ManageUsers))    => tokens::revoke;
        GET    "/groups"                    Principals(Group, Reach)       => principals::list;
        POST   "/groups"                    Principals(Group, Hold(ManageGroups)) => principals::add;
        GET    "/groups/{group}"            Principals(Group, Reach)       => principals::load;
        DELETE "/groups/{group}"            Principals(Group, Hold(ManageGroups)) => principals::remove;
        PUT    "/groups/{group}/users/{user}" Principals(Group, Hold(ManageGrants)) => principals::join;
        DELETE "/groups/{group}/users/{user}" Principals(Group, Hold(ManageGrants)) => principals::leave;

        GET    "/roles"                     InMetalake(Reach)              => roles::list;
        POST   "/roles"                     InMetalake(Hold(CreateRole))   => roles::create;
        GET    "/roles/{role}"              OnRole(Reach)                  => roles::load;
        DELETE "/roles/{role}"              OnRole(Own)                    => roles::delete;
        GET    "/owners/{type}/{object}"    OnObject(Read)                 => objects::owner;
        PUT    "/owners/{type}/{object}"    OnObject(Own)                  => objects::set_owner;
        GET    "/objects/{type}/{object}/roles" OnObject(Hold(ManageGrants)) => objects::roles;
        GET    "/objects/{type}/{object}/access" OnObject(Read)            => insight::access;
    }
    "/api/metalakes/{metalake}/permissions" {
        PUT    "/users/{user}/grant"        Principals(User, Hold(ManageGrants)) => principals::grant;
        PUT    "/users/{user}/revoke"       Principals(User, Hold(ManageGrants)) => principals::revoke;
        PUT    "/groups/{group}/grant"      Principals(Group, Hold(ManageGrants)) => principals::grant;
        PUT    "/groups/{group}/revoke"     Principals(Group, Hold(ManageGrants)) => principals::revoke;
        PUT    "/roles/{role}"              InMetalake(Hold(ManageGrants)) => roles::replace;
        PUT    "/roles/{role}/{type}/{object}/grant" OnObject(Hold(ManageGrants)) => roles::grant;
        PUT    "/roles/{role}/{type}/{object}/revoke" OnObject(Hold(ManageGrants)) => roles::revoke;
    }
};

/// The routes as `/v1/config` lists them.
pub(crate) fn iceberg_endpoints() -> Vec<String> {
    let endpoint = |route: &Route| {
        let path = route.path.strip_prefix("/iceberg").filter(|path| path.contains("{prefix}"))?;
        Some(format!("{} {path}", route.method))
    };
    ROUTES.iter().filter_map(endpoint).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_these_routes_need_no_token() {
        let public = ROUTES.iter().filter(|route| route.rule == Public).map(|route| route.path);
        let expected = [
            "/",
            "/console/{folder}/{file}",
            "/iceberg/health/live",
            "/iceberg/health/ready",
            "/iceberg/v1/oauth/tokens",
        ];
        assert_eq!(public.collect::<Vec<_>>(), expected);
    }

    #[test]
    fn a_route_about_a_metalake_or_a_catalog_checks_the_caller_there() {
        let is_about_one = |path: &str| path.contains('{') && !path.starts_with("/console/");
        for Route { path, rule, .. } in ROUTES.iter().filter(|route| is_about_one(route.path)) {
            assert!(!matches!(rule, Public | SignedIn | Admin), "{path}");
        }
    }
}
