//! The cluster's thread. Sockets and the state machine share it, so a request makes no thread hop.

use std::io;
use std::rc::Rc;
use std::sync::mpsc::sync_channel;
use std::thread::JoinHandle;

use sim_core::{Address, HostTime, ListenerId, Machine};
use tokio::runtime::{self, LocalOptions, LocalRuntime};

use crate::engine::Engine;
use crate::handle::{Halt, Handle};
use crate::net::ports::{Bound, Port};
use crate::tasks::Shared;

/// A running cluster. Dropping it closes every port and ends its thread.
#[derive(Debug)]
#[must_use = "the cluster stops when this is dropped"]
pub struct Host {
    handle: Handle,
    thread: Option<JoinHandle<()>>,
    /// By listener, then by node.
    advertised: Vec<Vec<Address>>,
}

impl Host {
    pub(crate) fn spawn(
        cluster: Machine,
        elapsed: HostTime,
        sockets: Vec<Bound>,
        advertised: Vec<Vec<Address>>,
    ) -> io::Result<Self> {
        let (handle, mut inbox) = Handle::new();
        let (report, started) = sync_channel(1);
        let own = handle.clone();
        let run = move || match prepare(cluster, elapsed, sockets, own) {
            Ok((runtime, shared)) => {
                report.send(Ok(())).ok();
                runtime.block_on(shared.run(&mut inbox));
            }
            Err(error) => drop(report.send(Err(error))),
        };
        let thread = std::thread::Builder::new().name("fencepost".into()).spawn(run)?;
        started.recv().map_err(io::Error::other)??;
        Ok(Self { handle, thread: Some(thread), advertised })
    }

    /// The value for a client's `bootstrap.servers`.
    pub fn bootstrap_servers(&self) -> String {
        self.bootstrap_of(ListenerId(0))
    }

    pub fn bootstrap_of(&self, listener: ListenerId) -> String {
        self.advertised[listener.0].iter().map(Address::to_string).collect::<Vec<_>>().join(",")
    }

    pub fn handle(&self) -> Handle {
        self.handle.clone()
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.handle.end(Halt::Dropped);
        if let Some(thread) = self.thread.take() {
            // A panic on that thread has already been printed.
            thread.join().ok();
        }
    }
}

fn prepare(
    cluster: Machine,
    elapsed: HostTime,
    sockets: Vec<Bound>,
    handle: Handle,
) -> io::Result<(LocalRuntime, Rc<Shared>)> {
    let runtime =
        runtime::Builder::new_current_thread().enable_all().build_local(LocalOptions::default())?;
    let entered = runtime.enter();
    let ports = sockets.into_iter().map(|bound| Port::new(bound).map(Rc::new));
    let engine = Engine::new(cluster, elapsed, ports.collect::<io::Result<_>>()?);
    drop(entered);
    Ok((runtime, Shared::new(engine, handle)))
}
