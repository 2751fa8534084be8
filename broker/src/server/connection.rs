//! One client's socket: requests go to the engine one at a time, and replies come back in order.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::future::poll_fn;
use std::io::{self, IoSlice};
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::{Buf, Bytes};
use sim_core::{ConnectionId, Frame, Input};
use tokio::io::{AsyncReadExt, AsyncWrite};
use tokio::net::TcpStream;
use tokio::net::tcp::WriteHalf;
use tokio::sync::Notify;

use super::engine::Engine;
use super::frames::Frames;

/// A client that reads no replies gets no more answers once this much is waiting.
const MAX_UNSENT_BYTES: usize = 64 << 10;
/// While a request waits, reading goes on only to notice that the client has left.
const MAX_READ_AHEAD: usize = 64 << 10;
const MAX_PIECES_IN_A_WRITE: usize = 1024;
/// For the replies that are still unsent when a connection ends.
const LINGER: Duration = Duration::from_secs(1);

/// What the engine knows of a connection.
#[derive(Default)]
pub(super) struct Link {
    unsent: RefCell<VecDeque<Bytes>>,
    unsent_bytes: Cell<usize>,
    awaiting_reply: Cell<bool>,
    closed: Cell<bool>,
    /// Set while the connection's own task steps the engine, and so needs no waking.
    stepping: Cell<bool>,
    changed: Notify,
}

impl Link {
    pub fn finish_request(&self, reply: Option<Frame>) {
        if let Some(reply) = reply {
            self.unsent_bytes.update(|bytes| bytes + reply.size());
            self.unsent.borrow_mut().extend(reply.into_pieces().filter(|piece| !piece.is_empty()));
        }
        self.awaiting_reply.set(false);
        self.wake();
    }

    pub fn close(&self) {
        self.closed.set(true);
        self.wake();
    }

    fn wake(&self) {
        if !self.stepping.get() {
            self.changed.notify_one();
        }
    }

    fn takes_requests(&self) -> bool {
        !self.awaiting_reply.get()
            && !self.closed.get()
            && self.unsent_bytes.get() < MAX_UNSENT_BYTES
    }

    fn has_unsent(&self) -> bool {
        self.unsent_bytes.get() > 0
    }

    fn poll_flush(
        &self,
        context: &mut Context<'_>,
        socket: &mut WriteHalf<'_>,
    ) -> Poll<io::Result<()>> {
        let mut unsent = self.unsent.borrow_mut();
        while let Some(first) = unsent.front() {
            let socket = Pin::new(&mut *socket);
            let mut written = ready!(if unsent.len() == 1 {
                socket.poll_write(context, first)
            } else {
                let pieces =
                    unsent.iter().take(MAX_PIECES_IN_A_WRITE).map(|piece| IoSlice::new(piece));
                socket.poll_write_vectored(context, &pieces.collect::<Vec<_>>())
            })?;
            self.unsent_bytes.update(|bytes| bytes - written);
            while let Some(whole) = unsent.pop_front_if(|piece| piece.len() <= written) {
                written -= whole.len();
            }
            unsent.front_mut().into_iter().for_each(|piece| piece.advance(written));
        }
        Poll::Ready(Ok(()))
    }
}

pub(super) async fn serve(
    engine: Rc<Engine>,
    connection: ConnectionId,
    link: Rc<Link>,
    mut socket: TcpStream,
) {
    let (mut reader, mut writer) = socket.split();
    let mut frames = Frames::new(engine.unfinished_bytes.clone());
    loop {
        submit_requests(&engine, connection, &link, &mut frames);
        if link.closed.get() {
            break;
        }
        let wants_bytes = link.takes_requests() || frames.buffered() < MAX_READ_AHEAD;
        let alive = tokio::select! {
            biased;
            flushed = poll_fn(|context| link.poll_flush(context, &mut writer)), if link.has_unsent() => flushed.is_ok(),
            () = link.changed.notified() => true,
            read = reader.read_buf(frames.room()), if wants_bytes => read.is_ok_and(|bytes| bytes > 0),
        };
        if !alive {
            break;
        }
    }
    engine.disconnect(connection);
    if link.has_unsent() {
        tokio::time::timeout(LINGER, poll_fn(|context| link.poll_flush(context, &mut writer)))
            .await
            .ok();
    }
}

/// Pipelined requests are all answered before anything is written, so they share one write.
fn submit_requests(engine: &Engine, connection: ConnectionId, link: &Link, frames: &mut Frames) {
    link.stepping.set(true);
    while link.takes_requests() {
        let input = match engine.inspect(|cluster| frames.next(cluster.settings())) {
            Ok(Some(frame)) => Input::Request { connection, frame },
            Ok(None) => break,
            Err(cause) => Input::Malformed { connection, cause },
        };
        link.awaiting_reply.set(true);
        if !engine.step(input) {
            link.close();
        }
    }
    link.stepping.set(false);
}
