//! The suite that dp's own connectors pass.

use std::sync::Arc;

use dp_fs::security::{Credentials, SharedResolver};
use dp_fs::{FileSystem, Settings, async_trait};
use dp_fs_conformance::{Fixture, RotatingFixture};

use crate::{Shelf, ShelfFileSystem};

impl Fixture for Shelf {
    fn file_system(&self, resolver: SharedResolver, settings: Settings) -> Arc<dyn FileSystem> {
        Arc::new(ShelfFileSystem::new(self.clone()).with_resolver(resolver).with_settings(settings))
    }

    fn credentials(&self) -> Credentials {
        Credentials::of([(Credentials::TOKEN, self.token())])
    }

    fn page_size(&self) -> usize {
        10
    }
}

#[async_trait]
impl RotatingFixture for Shelf {
    async fn rotate(&self) -> Credentials {
        self.replace_token();
        self.credentials()
    }

    fn wrong_credentials(&self, secret: &str) -> Credentials {
        Credentials::of([(Credentials::TOKEN, secret)])
    }
}

dp_fs_conformance::operation_tests!(Shelf::default());
dp_fs_conformance::rotation_tests!(Shelf::default());

#[test]
fn the_example_runs() {
    crate::main().unwrap();
}
