//! Ctrl-C and its kin.

use std::io;

/// A signal's number.
#[derive(Clone, Copy)]
pub(crate) struct Signal(pub(crate) u8);

#[cfg(unix)]
pub(crate) struct Signals(Vec<(Signal, tokio::signal::unix::Signal)>);

#[cfg(unix)]
impl Signals {
    /// With `has_child`, also the other signals that would end us and leave the child running.
    pub(crate) fn listen(has_child: bool) -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};

        let for_child = [SignalKind::hangup(), SignalKind::quit()];
        let for_child =
            for_child.into_iter().filter(|kind| has_child && is_fatal(kind.as_raw_value()));
        let kinds = [SignalKind::interrupt(), SignalKind::terminate()].into_iter().chain(for_child);
        let listen = |kind: SignalKind| Ok((Signal(kind.as_raw_value() as u8), signal(kind)?));
        kinds.map(listen).collect::<io::Result<_>>().map(Self)
    }

    pub(crate) async fn next(&mut self) -> Signal {
        let arrivals = self.0.iter_mut().map(|(signal, arrivals)| {
            Box::pin(async {
                arrivals.recv().await;
                *signal
            })
        });
        futures::future::select_all(arrivals).await.0
    }
}

/// Whether the system shows that we do not ignore the signal, as we do under `nohup`.
#[cfg(unix)]
fn is_fatal(number: i32) -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let ignored = ignored.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok());
    ignored.is_some_and(|mask| mask & (1 << (number - 1)) == 0)
}

#[cfg(windows)]
pub(crate) struct Signals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    pub(crate) fn listen(_: bool) -> io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    pub(crate) async fn next(&mut self) -> Signal {
        self.0.recv().await;
        Signal(2)
    }
}
