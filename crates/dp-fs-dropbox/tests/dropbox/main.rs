//! The connector against the Dropbox stand-in, and the stand-in against Dropbox's own client.

mod accounts;
mod errors;
mod listings;
mod local_files;
mod neighbours;
mod vendor_clients;
mod writes;

use std::sync::Arc;

use dp_fs::{FileSystem, Settings};
use dp_fs_dropbox::DropBoxDefinition;
use dp_security::{CredentialsResolverRegistry, SharedResolver};
use dp_testkit::stand_in::{Dropbox, PAGE_SIZE, Tested};

const APPEND: &str = "upload_session/append_v2";
const FINISH: &str = "upload_session/finish";
const BATCH: &str = "upload_session/finish_batch_v2";

struct Connector;

type Remote = dp_testkit::stand_in::Remote<Connector>;

impl Tested for Connector {
    type Service = Dropbox;
    type Definition = DropBoxDefinition;
    const VARIABLE: &'static str = "DP_TEST_DROPBOX";

    fn file_system(
        definition: &DropBoxDefinition,
        resolver: SharedResolver,
        settings: Settings,
    ) -> Arc<dyn FileSystem> {
        let dropbox = definition.file_system(CredentialsResolverRegistry::system()).expect("valid");
        Arc::new(dropbox.with_resolver(resolver).with_settings(settings).with_page_size(PAGE_SIZE))
    }

    async fn login(
        definition: &DropBoxDefinition,
        registry: &CredentialsResolverRegistry,
        show_url: impl Fn(&str),
    ) -> dp_fs::Result<()> {
        definition.login(registry, show_url).await
    }

    fn accepts_name(name: &str) -> bool {
        !name.contains('\\') && !name.ends_with(' ')
    }
}

mod operations {
    dp_fs_conformance::operation_tests!(crate::Remote::from_environment().await);
}

mod rotation {
    dp_fs_conformance::rotation_tests!(crate::Remote::start());
}

mod shared {
    dp_testkit::stand_in_tests!(crate::Connector);
}
