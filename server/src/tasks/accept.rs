//! A port's task.

use std::rc::Rc;
use std::time::Duration;

use sim_core::Input;

use super::{Shared, connection};
use crate::net::ports::Port;

/// How long to leave a port alone after it could not accept, as when file descriptors run out.
const ACCEPT_BACKOFF: Duration = Duration::from_millis(50);

pub(super) async fn accept_all(port: Rc<Port>, shared: Rc<Shared>) {
    let mut has_warned = false;
    loop {
        match port.accept().await {
            None => has_warned = false,
            Some(Ok((socket, peer))) => {
                has_warned = false;
                if shared.engine.borrow().is_full() {
                    // A connection that closed before this one opened must make room for it.
                    tokio::task::yield_now().await;
                }
                let link = shared.engine.borrow_mut().connect(&port, peer.ip());
                shared.spawn(connection::serve(socket, link, shared.clone()));
            }
            Some(Err(error)) => {
                if !std::mem::replace(&mut has_warned, true) {
                    let node = port.node;
                    let why = format!("node {node} cannot accept connections for now: {error}");
                    shared.engine.borrow_mut().step(Input::Warning(why));
                }
                tokio::time::sleep(ACCEPT_BACKOFF).await;
            }
        }
    }
}
