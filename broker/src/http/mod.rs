//! The control port: every command as a route, a health check, and the page.

mod api;
mod guard;
mod openapi;
pub(crate) mod record;
mod text;

use std::future::ready;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, LazyLock};
use std::thread::JoinHandle;

use axum::Router;
use axum::middleware::from_fn_with_state;
use axum::routing::get;
use axum::serve::IncomingStream;
use tokio::sync::oneshot;
use tower::service_fn;

use server::{Error, Host};
use server::{Handle, bind};

/// Serves on a thread of its own, so that a slow page never delays a Kafka client.
pub(crate) struct ControlPort {
    address: SocketAddr,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

pub fn open_on_loopback(server: &Host) -> Result<Box<dyn harness::ControlPort>, Error> {
    Ok(Box::new(ControlPort::start_on(server, (Ipv4Addr::LOCALHOST, 0).into(), Vec::new())?))
}

impl ControlPort {
    /// `allowed_hosts` may appear in a Host header, besides loopback and the address itself.
    pub fn start_on(
        server: &Host,
        address: SocketAddr,
        mut allowed_hosts: Vec<String>,
    ) -> Result<Self, Error> {
        let (socket, mut address) = bind(address)?;
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        allowed_hosts.push(address.ip().to_string());
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(Error::System)?;
        let listener = {
            let _entered = runtime.enter();
            tokio::net::TcpListener::from_std(socket.into()).map_err(Error::System)?
        };
        let (handle, (stop, stopped)) = (server.handle(), oneshot::channel());
        let serve = async move {
            // Most clusters never get a control request, and need not pay for the routes.
            let routes = LazyLock::new(|| router(handle, allowed_hosts));
            let routes =
                service_fn(move |_: IncomingStream<'_, _>| ready(Ok(Router::clone(&routes))));
            tokio::select! {
                _ = stopped => {}
                _ = axum::serve(listener, routes) => {}
            }
        };
        let thread = std::thread::Builder::new()
            .name("fencepost-control".into())
            .spawn(move || runtime.block_on(serve));
        Ok(Self { address, running: Some((stop, thread.map_err(Error::System)?)) })
    }
}

impl harness::ControlPort for ControlPort {
    fn url(&self) -> String {
        format!("http://{}", self.address)
    }
}

impl Drop for ControlPort {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            // A panic on that thread has already been printed.
            thread.join().ok();
        }
    }
}

fn router(handle: Handle, allowed_hosts: Vec<String>) -> Router {
    Router::new()
        .route("/health", get("ok\n"))
        .merge(crate::page::routes(handle.clone()))
        .route(record::PATH, get(record::answer).with_state(handle.clone()))
        .merge(api::routes(handle))
        .layer(from_fn_with_state(Arc::from(allowed_hosts), guard::admit))
}
