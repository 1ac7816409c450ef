use std::time::Duration;

use bytes::{Bytes, BytesMut};
use dp_fs::connector::{Body, Download, Ending, ReadRequest, Session, StreamBody};
use dp_fs::{ErrorKind, FilePath, Metadata, Result, async_trait};
use tokio::time::{Instant, timeout_at};

use crate::session::FtpSession;
use crate::transfer::{Transfer, confirmed};

const CHUNK_SIZE: u64 = 128 * 1024;
const GATHER_TIME: Duration = Duration::from_millis(20);

pub(crate) async fn start(
    session: &FtpSession,
    path: &FilePath,
    request: ReadRequest<'_>,
) -> Result<Download> {
    let metadata = match request.known {
        Some(known) => known.clone(),
        None => session.stat(path).await?,
    };
    let range = request.expected_range(metadata.size);
    if !metadata.is_file() || (range.is_empty() && !request.to_real_end) {
        return Ok(Download { metadata, body: StreamBody::empty(), checksum: None });
    }
    let transfer = match session.start_transfer(&session.line("RETR", path)?, range.clone()).await?
    {
        Ok(transfer) => transfer,
        Err(refusal) => return Err(session.explain(&refusal, path, false).await),
    };
    let body = FtpBody {
        transfer: Some(transfer),
        buffer: BytesMut::new(),
        remaining: range.end - range.start,
        stops_early: range.end < metadata.size,
        ending: if request.to_real_end { Ending::Unconfirmed } else { Ending::AtStatedSize },
    };
    Ok(Download { metadata, body: Box::new(body), checksum: None })
}

struct FtpBody {
    /// `None` after the end of the data.
    transfer: Option<Transfer>,
    buffer: BytesMut,
    remaining: u64,
    /// FTP has no end offset, so the server sends on past the range.
    stops_early: bool,
    ending: Ending,
}

#[async_trait]
impl Body for FtpBody {
    async fn chunk(&mut self) -> Result<Option<Bytes>> {
        let Some(transfer) = &mut self.transfer else { return Ok(None) };
        // What a short chunk left of the last allocation is used up first.
        if self.buffer.capacity() == 0 {
            self.buffer.reserve(self.remaining.clamp(1, CHUNK_SIZE) as usize);
        }
        if !transfer.data.receive(&mut self.buffer).await? {
            if let Some(transfer) = self.transfer.take() {
                // Only TLS can tell the server's own end from a cut.
                let is_sealed = transfer.data.is_encrypted() && !transfer.data.has_ended_abruptly;
                confirmed(transfer.stop_receiving().await?)?;
                if is_sealed && self.ending == Ending::Unconfirmed {
                    self.ending = Ending::Confirmed;
                }
            }
            return Ok(None);
        }
        // TLS delivers 16 KiB at a time, and each chunk costs a trip through the core.
        let wanted = (self.buffer.capacity() as u64).min(self.remaining);
        let deadline = Instant::now() + GATHER_TIME;
        while (self.buffer.len() as u64) < wanted
            && timeout_at(deadline, transfer.data.receive(&mut self.buffer))
                .await
                .unwrap_or(Ok(false))?
        {}
        let mut chunk = self.buffer.split().freeze();
        if self.stops_early {
            chunk.truncate(usize::try_from(self.remaining).unwrap_or(usize::MAX));
        }
        // A file that is longer than stated goes on in chunks of the usual size.
        self.remaining = self.remaining.checked_sub(chunk.len() as u64).unwrap_or(CHUNK_SIZE);
        Ok(Some(chunk))
    }

    fn ending(&self) -> Ending {
        self.ending
    }

    async fn finish(mut self: Box<Self>) -> Result<Option<Metadata>> {
        if !self.stops_early && self.chunk().await?.is_some() {
            return Err(ErrorKind::Changed.into());
        }
        if let Some(transfer) = self.transfer {
            transfer.hang_up().await;
        }
        Ok(None)
    }
}
