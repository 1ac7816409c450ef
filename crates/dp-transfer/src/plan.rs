//! Looking at both ends, and refusing what is unsafe, before anything is changed.

use std::pin::pin;

use dp_fs::{ErrorKind, Result, Route};
use futures::future::{Either, ready, select};

use crate::filter::Filter;
use crate::tree::{Source, Tree};
use crate::{Action, Place, Transfer, aliases, tidy};

/// Both ends as they were before anything changed.
pub(crate) struct Plan {
    pub(crate) source_top: Place,
    pub(crate) source: Tree,
    pub(crate) target_top: Place,
    /// Filled only for a sync.
    pub(crate) target: Tree,
    /// The exact target of a source that is one file.
    pub(crate) single_target: Option<Place>,
}

impl Transfer {
    pub(crate) async fn plan(&self, filter: &Filter, route: &Route) -> Result<Plan> {
        let recursive = self.options.recursive || self.action == Action::Sync;
        let mut ends = self.look_at_both_ends(recursive, filter).await;
        if self.action == Action::Move && !self.options.dry_run && self.tidy_source(&ends).await {
            ends = self.look_at_both_ends(recursive, filter).await;
        }
        let (source, target) = ends?;
        let plan = match source {
            Source::Tree(source) => self.plan_tree(source, target, route).await?,
            file => self.plan_file(file, filter).await?,
        };
        plan.source.require_files(&self.source, &self.options, filter)?;
        Ok(plan)
    }

    /// A move that was killed can leave its source under a hidden name. Returns whether to look again.
    async fn tidy_source(&self, ends: &Result<(Source, Tree)>) -> bool {
        let connection = &self.source.connection;
        let folders = match ends {
            Ok((Source::Tree(tree), _)) => tree.untidy.clone(),
            Err(error) if error.kind() != ErrorKind::NotFound => return false,
            _ if connection.stores_objects() => return false,
            _ => [self.source.parent().path].into(),
        };
        let has_any = !folders.is_empty();
        tidy::tidy(connection, folders).await;
        has_any && !matches!(ends, Ok((Source::File(_), _)))
    }

    /// A sync lists its target meanwhile, and gives that up unless the source is a tree.
    async fn look_at_both_ends(&self, recursive: bool, filter: &Filter) -> Result<(Source, Tree)> {
        let source = pin!(Source::inspect(&self.source, recursive, filter, "read"));
        let target = pin!(async {
            match self.action {
                Action::Sync => {
                    Tree::list(&self.target, filter).await.map(Option::unwrap_or_default)
                }
                Action::Copy | Action::Move => Ok(Tree::default()),
            }
        });
        let (source, target) = match select(source, target).await {
            Either::Left((source, target)) => (source?, Either::Left(target)),
            Either::Right((target, source)) => (source.await?, Either::Right(ready(target))),
        };
        match source {
            Source::Tree(_) => Ok((source, target.await?)),
            Source::File(_) => Ok((source, Tree::default())),
        }
    }

    async fn plan_tree(&self, mut source: Tree, target: Tree, route: &Route) -> Result<Plan> {
        if self.target.connection.capabilities().real_directories {
            source.let_folders_win(&self.source);
        }
        if self.source.is_known_within(&self.target) || self.target.is_known_within(&self.source) {
            return Err(aliases::overlap(&self.target));
        }
        if self.options.delete
            && source.files.is_empty()
            && source.failures.is_empty()
            && !self.options.allow_empty_source
        {
            let error = self.source.error(
                "sync from",
                ErrorKind::InvalidInput,
                "it has no files, so the whole target would be deleted",
            );
            return Err(error.with_advice("if that is meant, set `allow-empty-source`"));
        }

        let (source_top, target_top) = (self.source.clone(), self.target.clone());
        let plan = Plan { source_top, source, target_top, target, single_target: None };
        if self.action == Action::Move || self.options.delete {
            aliases::refuse_nesting(&plan, route, self.action, self.options.dry_run).await?;
        }
        Ok(plan)
    }

    async fn plan_file(&self, file: Source, filter: &Filter) -> Result<Plan> {
        if self.options.delete {
            return Err(self.source.error(
                "sync from",
                ErrorKind::InvalidInput,
                "it is one file, and `delete` needs a folder",
            ));
        }
        let (source_top, source) = file.into_tree(&self.source, filter);
        let name = self.source.path.strip_prefix(&source_top.path).unwrap_or_default();
        let is_folder = self.target.is_folder
            || self.target.path.is_root()
            || self.target.find_if_allowed().await?.is_some_and(|found| found.is_directory());
        let exact = if is_folder { self.target.join(&name) } else { self.target.clone() };
        if exact.is_known_within(&self.source) && self.source.is_known_within(&exact) {
            return Err(exact.error(
                "write to",
                ErrorKind::InvalidInput,
                "it is the source itself",
            ));
        }
        let mut target = Tree::default();
        if self.action == Action::Sync {
            target.files.extend(exact.find().await?.map(|found| (name, found)));
        }
        Ok(Plan {
            source_top,
            source,
            target_top: exact.parent(),
            target,
            single_target: Some(exact),
        })
    }
}
