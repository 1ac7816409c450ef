use std::fs;
use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use dp_fs::security::{Credentials, SharedResolver};
use dp_fs::{Connection, ErrorKind, FileSystem, LocalFileSystem, Settings};
use dp_fs_conformance::Fixture;
use tempfile::TempDir;

struct Local(TempDir, fn(LocalFileSystem) -> LocalFileSystem);

impl Fixture for Local {
    fn file_system(&self, _: SharedResolver, settings: Settings) -> Arc<dyn FileSystem> {
        Arc::new(self.1(LocalFileSystem::new(self.0.path()).with_settings(settings)))
    }

    fn credentials(&self) -> Credentials {
        Credentials::default()
    }
}

dp_fs_conformance::operation_tests!(Local(tempfile::tempdir().unwrap(), |local| local));

mod with_inline_writes {
    use super::*;

    dp_fs_conformance::operation_tests!(Local(
        tempfile::tempdir().unwrap(),
        LocalFileSystem::with_inline_writes
    ));
}

async fn open() -> (TempDir, Connection) {
    let folder = tempfile::tempdir().unwrap();
    let connection = LocalFileSystem::new(folder.path()).open().await.unwrap();
    (folder, connection)
}

fn names_on_disk(folder: &TempDir) -> Vec<String> {
    let entries = fs::read_dir(folder.path()).unwrap();
    let mut names: Vec<String> =
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[tokio::test]
async fn a_file_that_grows_or_shrinks_under_a_reader_is_an_error() {
    for change in
        [|mut file: fs::File| file.write_all(b"more"), |file: fs::File| file.set_len(600_000)]
    {
        let (folder, connection) = open().await;
        connection.put("file", vec![7; 2_000_000]).await.unwrap();
        let mut reader = connection.read("file").await.unwrap();
        reader.chunk().await.unwrap();
        change(fs::File::options().append(true).open(folder.path().join("file")).unwrap()).unwrap();

        let mut chunk = reader.chunk().await;
        while let Ok(Some(_)) = chunk {
            chunk = reader.chunk().await;
        }
        assert_eq!(chunk.unwrap_err().kind(), ErrorKind::Changed);
        assert_eq!(reader.chunk().await.unwrap_err().kind(), ErrorKind::Changed);
    }
}

#[tokio::test]
async fn close_removes_what_a_dropped_upload_wrote() {
    let (folder, connection) = open().await;
    let mut upload = connection.create("file").await.unwrap();
    upload.write_all(vec![0; 5_000_000]).await.unwrap();
    assert!(names_on_disk(&folder)[0].starts_with(".dp-part-"));
    drop(upload);
    connection.close().await.unwrap();
    assert!(names_on_disk(&folder).is_empty());
}

#[tokio::test]
async fn clean_up_restores_an_old_file_and_spares_a_live_upload() {
    let (folder, connection) = open().await;
    let plant = |name: &str, content: &str| {
        let mut file = fs::File::create(folder.path().join(name)).unwrap();
        file.write_all(content.as_bytes()).unwrap();
        file.set_modified(std::time::UNIX_EPOCH).unwrap();
    };
    plant(".dp-part-00000000010000000000000000", "dead");
    plant(".dp-old-00000000010000000000000000.lost.csv", "older");
    plant(".dp-old-00000000020000000000000000.lost.csv", "old");
    plant(".dp-old-00000000010000000000000000.kept.csv", "old");
    plant("kept.csv", "new");
    plant(".dp-part-00000000020000000000000000", "never published");
    // Its replacement was published, and a consumer has taken that.
    plant(".dp-old-00000000030000000000000000.consumed.csv", "old");
    let mut live = connection.create("live.csv").await.unwrap();
    live.write_all(vec![0; 5_000_000]).await.unwrap();

    connection.clean_up("", Duration::from_secs(3600)).await.unwrap();
    live.commit().await.unwrap();
    assert_eq!(names_on_disk(&folder), ["kept.csv", "live.csv", "lost.csv"]);
    assert_eq!(connection.read_bytes("lost.csv").await.unwrap(), "old");
    assert_eq!(connection.read_bytes("kept.csv").await.unwrap(), "new");
}

#[cfg(unix)]
mod unix {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

    use futures::StreamExt;

    use super::*;

    #[tokio::test]
    async fn a_replaced_file_keeps_its_permissions() {
        let (folder, connection) = open().await;
        let path = folder.path().join("private");
        fs::write(&path, "old").unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
        // Only root may give a file away. For anyone else it stays their own.
        let _ = std::os::unix::fs::chown(&path, Some(1234), Some(4321));
        let owners = || fs::metadata(&path).map(|found| (found.uid(), found.gid())).unwrap();
        let before = owners();
        connection.put("private", "new").await.unwrap();
        assert_eq!(owners(), before);
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o7777, 0o640);
    }

    #[tokio::test]
    async fn only_a_regular_file_is_read_or_replaced() {
        let (folder, connection) = open().await;
        let _socket = std::os::unix::net::UnixListener::bind(folder.path().join("socket")).unwrap();
        assert_eq!(connection.read("socket").await.unwrap_err().kind(), ErrorKind::Unsupported);
        assert_eq!(
            connection.put("socket", "x").await.unwrap_err().kind(),
            ErrorKind::InvalidInput
        );
    }

    #[tokio::test]
    async fn a_listing_reports_bad_names_goes_on_and_enters_no_link() {
        let (folder, connection) = open().await;
        for name in [&b"line\nbreak"[..], b"latin\xe4", b"fine"] {
            fs::write(folder.path().join(OsStr::from_bytes(name)), "").unwrap();
        }
        symlink(".", folder.path().join("loop")).unwrap();

        let describe = |item: dp_fs::Result<dp_fs::Entry>| match item {
            Ok(entry) => format!("{} link={}", entry.path, entry.metadata.is_link),
            Err(error) => error.to_string(),
        };
        let mut items: Vec<String> = connection.list_recursive("").map(describe).collect().await;
        items.sort();
        assert_eq!(
            items,
            [
                "cannot use `./latin�`: the name is not valid UTF-8; rename it where it is stored",
                "cannot use `./line\\nbreak`: a name in a path cannot hold a line break or NUL; rename it where it is stored",
                "fine link=false",
                "loop link=true",
            ]
        );
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_size_hint_that_is_too_large_leaves_no_blocks_and_no_bytes() {
    let folder = tempfile::tempdir().unwrap();
    let connection = LocalFileSystem::new(folder.path()).open().await.unwrap();
    let options = dp_fs::WriteOptions::new().size_hint(64 << 20);
    let write = async |upload: &mut dp_fs::Upload| upload.write_all("short").await;
    connection.upload_with("file", options, write).await.unwrap();
    let stored = folder.path().join("file");
    assert_eq!(std::fs::read(&stored).unwrap(), b"short");
    assert!(std::os::unix::fs::MetadataExt::blocks(&stored.metadata().unwrap()) < 2048);
}
