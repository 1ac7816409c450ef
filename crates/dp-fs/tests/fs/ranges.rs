//! When a large read is one stream, and when it is ranges side by side.

use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use dp_fs::connector::{
    Authentication, Connector, CreateRequest, Download, FileWriter, Files, ListRequest, Page,
    ReadRequest, Session, Setup, Storage, StreamBody,
};
use dp_fs::security::Credentials;
use dp_fs::{
    ByteBudget, Bytes, Capabilities, ErrorKind, FilePath, Metadata, Result, Settings, Version,
    Versions, async_trait,
};
use futures::{StreamExt, stream};
use tokio::time::{Instant, sleep};

const MIB: u64 = 1 << 20;
const SIZE: u64 = 64 * MIB;

/// Serves one file, each of whose mebibytes is filled with its own number.
#[derive(Clone)]
struct Store {
    time_per_mib: Duration,
    asked: Arc<Mutex<Vec<Range<u64>>>>,
}

#[async_trait]
impl Connector for Store {
    fn address(&self) -> String {
        "test://store".to_owned()
    }

    fn authentication(&self) -> Authentication {
        Authentication::PerRequest
    }

    async fn login(&self, _: &Credentials) -> Result<Arc<dyn Session>> {
        Ok(Arc::new(self.clone()))
    }
}

#[async_trait]
impl Session for Store {
    fn capabilities(&self) -> Capabilities {
        Capabilities { versions: Versions::Strong, read_concurrency: 4, ..Capabilities::default() }
    }

    fn storage(&self) -> Storage<'_> {
        Storage::Files(self)
    }

    async fn stat(&self, _: &FilePath) -> Result<Metadata> {
        Ok(Metadata::file(SIZE).with_version(Version::new("1")))
    }

    async fn read(&self, path: &FilePath, request: ReadRequest<'_>) -> Result<Download> {
        let (range, pause) = (request.range.within(SIZE), self.time_per_mib);
        self.asked.lock().unwrap().push(range.clone());
        let chunks =
            stream::iter(range.start / MIB..range.end / MIB).then(move |number| async move {
                sleep(pause).await;
                Ok(Bytes::from(vec![number as u8; MIB as usize]))
            });
        let body = StreamBody::boxed(chunks);
        Ok(Download { metadata: self.stat(path).await?, body, checksum: None })
    }

    async fn list(&self, _: &FilePath, _: ListRequest<'_>) -> Result<Page> {
        Err(ErrorKind::Unsupported.into())
    }

    async fn delete(&self, _: &FilePath) -> Result<()> {
        Err(ErrorKind::Unsupported.into())
    }

    async fn create_directory(&self, _: &FilePath) -> Result<()> {
        Err(ErrorKind::Unsupported.into())
    }

    async fn remove_directory(&self, _: &FilePath) -> Result<()> {
        Err(ErrorKind::Unsupported.into())
    }
}

#[async_trait]
impl Files for Store {
    async fn create(&self, _: &FilePath, _: CreateRequest<'_>) -> Result<Box<dyn FileWriter>> {
        Err(ErrorKind::Unsupported.into())
    }
}

/// Reads the file, with a pause after each mebibyte, and returns the requests and the time taken.
async fn read(time_per_mib: Duration, pause: Duration) -> (Vec<Range<u64>>, Duration) {
    let (store, mut setup) = (Store { time_per_mib, asked: Arc::default() }, Setup::default());
    setup.set_settings(Settings::default().with_budget(ByteBudget::new(32 << 20)));
    let connection = setup.open(store.clone()).await.unwrap();
    let (started, mut reader) = (Instant::now(), connection.read("file").await.unwrap());
    for number in 0..SIZE / MIB {
        assert!(reader.chunk().await.unwrap().unwrap() == vec![number as u8; MIB as usize]);
        sleep(pause).await;
    }
    assert_eq!(reader.chunk().await.unwrap(), None);
    (store.asked.lock().unwrap().clone(), started.elapsed())
}

#[tokio::test(start_paused = true)]
async fn a_fast_stream_is_one_request_however_slowly_it_is_taken() {
    for pause in [Duration::ZERO, Duration::from_secs(1)] {
        assert_eq!(read(Duration::from_millis(1), pause).await.0.len(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_slow_stream_goes_on_as_ranges_side_by_side() {
    let time_per_mib = Duration::from_millis(50);
    let (asked, took) = read(time_per_mib, Duration::ZERO).await;
    assert_eq!(asked[1..3], [9 * MIB..17 * MIB, 17 * MIB..25 * MIB]);
    assert!(took < time_per_mib * 64 * 2 / 3, "{took:?}");
}
