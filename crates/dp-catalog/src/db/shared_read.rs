//! One query for all the requests that are waiting to ask the same kind of question.

use std::sync::{Arc, Mutex};

use futures::FutureExt;
use futures::future::BoxFuture;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

use super::in_time;
use crate::error::{Error, Result};
use crate::memo::lock;

/// More than one, so that a connection that hangs does not stop every request.
const READS_AT_ONCE: usize = 2;

type Waiting<K, V> = Vec<(K, oneshot::Sender<Result<V>>)>;

/// Nobody joins a read that has begun, so an answer is as fresh as a query of one's own would be.
pub(crate) struct SharedRead<K, V> {
    read: Box<dyn Fn(Vec<K>) -> BoxFuture<'static, Result<V>> + Send + Sync>,
    waiting: Mutex<Waiting<K, V>>,
    readers: Arc<Semaphore>,
}

impl<K: Send + 'static, V: Clone + Send + 'static> SharedRead<K, V> {
    /// `read` gets the keys of all who wait, and each of them gets its whole result.
    pub(crate) fn new<F: Future<Output = Result<V>> + Send + 'static>(
        read: impl Fn(Vec<K>) -> F + Send + Sync + 'static,
    ) -> Arc<Self> {
        Arc::new(Self {
            read: Box::new(move |keys| read(keys).boxed()),
            waiting: Mutex::default(),
            readers: Arc::new(Semaphore::new(READS_AT_ONCE)),
        })
    }

    pub(crate) async fn ask(self: &Arc<Self>, key: K) -> Result<V> {
        let (reply, answer) = oneshot::channel();
        lock(&self.waiting).push((key, reply));
        if let Ok(permit) = Arc::clone(&self.readers).try_acquire_owned() {
            // In a task of its own, so that one client's hanging up fails nobody else.
            tokio::spawn(Arc::clone(self).serve(permit));
        }
        in_time(async { answer.await.map_err(Error::internal)? }).await
    }

    async fn serve(self: Arc<Self>, permit: OwnedSemaphorePermit) {
        loop {
            let (keys, replies): (Vec<_>, Vec<_>) = {
                let mut waiting = lock(&self.waiting);
                if waiting.is_empty() {
                    // Under the lock, so that whoever comes next finds the permit free.
                    return drop(permit);
                }
                waiting.drain(..).unzip()
            };
            let outcome = (self.read)(keys).await;
            for reply in replies {
                let _ = reply.send(outcome.clone());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::sync::mpsc;

    use super::*;
    use crate::error::Fault;

    #[tokio::test]
    async fn callers_share_only_a_read_that_begins_after_they_ask() {
        let (begun, mut reads) = mpsc::unbounded_channel();
        let shared = SharedRead::new(move |keys: Vec<u8>| {
            let (finish, outcome) = oneshot::channel::<Result<&str>>();
            begun.send((keys, finish)).unwrap();
            async { outcome.await.unwrap() }
        });
        let ask = |key| {
            let shared = Arc::clone(&shared);
            tokio::spawn(async move { shared.ask(key).await })
        };
        let (_stuck, (_, _never)) = (ask(1), reads.recv().await.unwrap());
        let (early, (keys, finish)) = (ask(2), reads.recv().await.unwrap());
        assert_eq!(keys, [2]);

        let [gone, late, later] = [3, 4, 5].map(ask);
        while lock(&shared.waiting).len() < 3 {
            tokio::task::yield_now().await;
        }
        gone.abort();
        finish.send(Ok("old")).unwrap();
        assert_eq!(early.await.unwrap().unwrap(), "old");
        let (keys, finish) = reads.recv().await.unwrap();
        assert_eq!(keys, [3, 4, 5]);
        finish.send(Err(Fault::Unavailable.because("down"))).unwrap();
        for caller in [late, later] {
            assert_eq!(caller.await.unwrap().unwrap_err().message, "down");
        }

        let (next, (_, finish)) = (ask(6), reads.recv().await.unwrap());
        finish.send(Ok("new")).unwrap();
        assert_eq!(next.await.unwrap().unwrap(), "new");
    }
}
