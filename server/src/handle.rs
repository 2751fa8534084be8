//! The way into the cluster's thread from any other.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::mpsc::{Sender, sync_channel};

use mio::Waker;
use sim_core::{Answer, Cluster, Command, Event, Input};
use tokio::sync::oneshot;

use super::engine::Engine;
use crate::Error;

pub(crate) type Job = Box<dyn FnOnce(&mut Engine) -> ControlFlow<()> + Send>;

#[derive(Clone, Debug)]
pub struct Handle {
    pub(crate) jobs: Sender<Job>,
    pub(crate) waker: Arc<Waker>,
}

impl Handle {
    /// If the cluster has stopped, the job is dropped, and with it whatever would have answered.
    fn send(&self, job: Job) {
        if self.jobs.send(job).is_ok() {
            self.waker.wake().expect("the waker is open for as long as a handle has it");
        }
    }

    fn submit(&self, job: impl FnOnce(&mut Engine) + Send + 'static) {
        self.send(Box::new(|engine| {
            job(engine);
            ControlFlow::Continue(())
        }));
    }

    pub(crate) fn shut_down(&self) {
        self.send(Box::new(|_| ControlFlow::Break(())));
    }

    /// Blocks, which is safe within an async test too: the cluster has its own thread.
    pub fn command(&self, command: Command) -> Result<Answer, Error> {
        let (sender, answer) = sync_channel(1);
        self.submit(move |engine| {
            engine.command(command, Box::new(move |result| drop(sender.send(result))))
        });
        answer.recv().map_err(|_| Error::Stopped)?
    }

    /// `look` runs on the cluster's thread, so clients wait while it does.
    pub fn inspect<T: Send + 'static>(
        &self,
        look: impl FnOnce(&Cluster) -> T + Send + 'static,
    ) -> Result<T, Error> {
        let (sender, answer) = sync_channel(1);
        self.submit(move |engine| drop(sender.send(inspect_now(engine, look))));
        answer.recv().map_err(|_| Error::Stopped)
    }
}

impl Handle {
    pub async fn command_async(&self, command: Command) -> Result<Answer, Error> {
        let (sender, answer) = oneshot::channel();
        self.submit(move |engine| {
            engine.command(command, Box::new(move |result| drop(sender.send(result))))
        });
        answer.await.map_err(|_| Error::Stopped)?
    }

    pub async fn inspect_async<T: Send + 'static>(
        &self,
        look: impl FnOnce(&Cluster) -> T + Send + 'static,
    ) -> Result<T, Error> {
        let (sender, answer) = oneshot::channel();
        self.submit(move |engine| drop(sender.send(inspect_now(engine, look))));
        answer.await.map_err(|_| Error::Stopped)
    }

    /// Gets every later event in order, on the cluster's thread, until it returns false.
    /// It must neither block nor call this handle.
    pub fn subscribe(&self, subscriber: impl FnMut(&Arc<Event>) -> bool + Send + 'static) {
        self.submit(move |engine| engine.subscribe(Box::new(subscriber)));
    }
}

/// An idle cluster's clock stands at its last step.
fn inspect_now<T>(engine: &mut Engine, look: impl FnOnce(&Cluster) -> T) -> T {
    engine.step(Input::Tick);
    look(&engine.cluster)
}

#[cfg(test)]
mod tests {
    use crate::Server;

    #[test]
    fn panic_in_a_view_leaves_the_cluster_running() {
        let server = Server::builder().start().unwrap();
        assert!(server.handle.inspect::<()>(|_| panic!("a bug")).is_err());
        assert_eq!(server.state().unwrap().nodes.len(), 3);
    }
}
