//! Drops a connection whose client does not read its reply.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::{Instant, Sleep, sleep};

/// A client that reads at least this fast is never dropped. One that trickles gains little.
const BYTES_A_SECOND: f64 = 65_536.0;

pub(super) struct WriteTimeout {
    socket: TcpStream,
    timeout: Duration,
    /// From the first write that had to wait, until all has been written.
    clock: Option<Pin<Box<Sleep>>>,
    is_waiting: bool,
}

impl WriteTimeout {
    pub(super) fn new(socket: TcpStream, timeout: Duration) -> Self {
        Self { socket, timeout, clock: None, is_waiting: false }
    }

    fn timed(
        &mut self,
        cx: &mut Context<'_>,
        written: Poll<io::Result<usize>>,
    ) -> Poll<io::Result<usize>> {
        self.is_waiting = written.is_pending();
        if self.is_waiting {
            let clock = self.clock.get_or_insert_with(|| Box::pin(sleep(self.timeout)));
            return clock.as_mut().poll(cx).map(|()| {
                // Without this, the kernel would keep what is unsent.
                let _ = self.socket.set_zero_linger();
                Err(io::ErrorKind::TimedOut.into())
            });
        }
        if let (Poll::Ready(Ok(size)), Some(clock)) = (&written, &mut self.clock) {
            let earned = clock.deadline() + Duration::from_secs_f64(*size as f64 / BYTES_A_SECOND);
            clock.as_mut().reset(earned.min(Instant::now() + self.timeout));
        }
        written
    }
}

impl AsyncRead for WriteTimeout {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_read(cx, buffer)
    }
}

impl AsyncWrite for WriteTimeout {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.socket).poll_write(cx, bytes);
        self.timed(cx, written)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.socket).poll_write_vectored(cx, parts);
        self.timed(cx, written)
    }

    fn is_write_vectored(&self) -> bool {
        self.socket.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        if !self.is_waiting {
            self.clock = None;
        }
        Pin::new(&mut self.socket).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(cx)
    }
}
