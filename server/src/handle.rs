//! The way into the cluster's thread from any other.

use std::any::Any;
use std::sync::mpsc::sync_channel;
use std::sync::{Arc, OnceLock};

use sim_core::{Answer, Command, Event, Machine};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::oneshot;

use crate::Error;
use crate::engine::Engine;

pub(crate) type Job = Box<dyn FnOnce(&mut Engine) + Send>;

#[derive(Debug)]
pub(crate) enum Halt {
    Dropped,
    Panicked(String),
}

impl Halt {
    pub fn of_panic(panic: &dyn Any) -> Self {
        let formatted = panic.downcast_ref::<String>().map(String::as_str);
        Self::Panicked(formatted.or(panic.downcast_ref().copied()).unwrap_or("a panic").into())
    }

    fn error(&self) -> Error {
        match self {
            Self::Dropped => Error::Stopped,
            Self::Panicked(cause) => Error::Crashed(cause.clone()),
        }
    }
}

/// The blocking calls are safe within an async test too, since the cluster has its own thread.
#[derive(Clone, Debug)]
pub struct Handle {
    jobs: UnboundedSender<Job>,
    halt: Arc<OnceLock<Halt>>,
}

impl Handle {
    pub(crate) fn new() -> (Self, UnboundedReceiver<Job>) {
        let (jobs, inbox) = unbounded_channel();
        (Self { jobs, halt: Arc::default() }, inbox)
    }

    /// The first halt counts.
    pub(crate) fn end(&self, halt: Halt) {
        self.halt.set(halt).ok();
        // Wakes the main task, which then finds that it is over.
        self.submit(|_| {});
    }

    /// Fails, without waiting, if the cluster has stopped or crashed.
    pub fn check(&self) -> Result<(), Error> {
        self.halt.get().map_or(Ok(()), |halt| Err(halt.error()))
    }

    pub fn command(&self, command: Command) -> Result<Answer, Error> {
        let (sender, answer) = sync_channel(1);
        self.submit(|engine| engine.command(command, move |result| drop(sender.send(result))));
        answer.recv().map_err(|_| self.why_unanswered())?
    }

    pub async fn command_async(&self, command: Command) -> Result<Answer, Error> {
        let (sender, answer) = oneshot::channel();
        self.submit(|engine| engine.command(command, move |result| drop(sender.send(result))));
        answer.await.map_err(|_| self.why_unanswered())?
    }

    /// `look` runs on the cluster's thread, so clients wait while it does.
    pub fn inspect<T: Send + 'static>(
        &self,
        look: impl FnOnce(&Machine) -> T + Send + 'static,
    ) -> Result<T, Error> {
        let (sender, answer) = sync_channel(1);
        self.submit(move |engine| drop(sender.send(look(engine.present()))));
        answer.recv().map_err(|_| self.why_unanswered())
    }

    pub async fn inspect_async<T: Send + 'static>(
        &self,
        look: impl FnOnce(&Machine) -> T + Send + 'static,
    ) -> Result<T, Error> {
        let (sender, answer) = oneshot::channel();
        self.submit(move |engine| drop(sender.send(look(engine.present()))));
        answer.await.map_err(|_| self.why_unanswered())
    }

    /// Gets every later event in order, on the cluster's thread, until it returns false. It is
    /// dropped when the cluster ends, and must neither block nor call this handle.
    pub fn subscribe(&self, subscriber: impl FnMut(&Arc<Event>) -> bool + Send + 'static) {
        self.submit(move |engine| engine.subscribers.push(Box::new(subscriber)));
    }

    /// If the cluster has ended, the job is dropped, and with it whatever would have answered.
    fn submit(&self, job: impl FnOnce(&mut Engine) + Send + 'static) {
        self.jobs.send(Box::new(job)).ok();
    }

    /// A panic drops its job while it unwinds, a moment before its cause is known.
    fn why_unanswered(&self) -> Error {
        self.halt.wait().error()
    }
}
