//! The connector against the Drive stand-in, and the stand-in against Google's own clients.

mod accounts;
mod errors;
mod items;
mod local_files;
mod names;
mod neighbours;
mod vendor_clients;
mod writes;

use std::sync::Arc;

use dp_fs::{FileSystem, Settings};
use dp_fs_gdrive::GoogleDriveDefinition;
use dp_security::{CredentialsResolverRegistry, SharedResolver};
use dp_testkit::stand_in::{Drive, PAGE_SIZE, Tested};

struct Connector;

type Remote = dp_testkit::stand_in::Remote<Connector>;

impl Tested for Connector {
    type Service = Drive;
    type Definition = GoogleDriveDefinition;
    const VARIABLE: &'static str = "DP_TEST_GDRIVE";

    fn file_system(
        definition: &Self::Definition,
        resolver: SharedResolver,
        settings: Settings,
    ) -> Arc<dyn FileSystem> {
        let drive = definition.file_system(CredentialsResolverRegistry::system()).expect("valid");
        Arc::new(drive.with_page_size(PAGE_SIZE).with_resolver(resolver).with_settings(settings))
    }

    fn login(
        definition: &Self::Definition,
        registry: &CredentialsResolverRegistry,
        show_url: impl Fn(&str),
    ) -> impl Future<Output = dp_fs::Result<()>> {
        definition.login(registry, show_url)
    }
}

mod operations {
    dp_fs_conformance::operation_tests!(crate::Remote::from_environment().await);
}

mod operations_in_a_shared_drive {
    dp_fs_conformance::operation_tests!(crate::items::in_shared_drive().0);
}

mod rotation {
    dp_fs_conformance::rotation_tests!(crate::Remote::start());
}

mod shared {
    dp_testkit::stand_in_tests!(crate::Connector);
}
