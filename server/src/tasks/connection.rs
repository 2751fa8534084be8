//! One client's task: it takes a request, steps the cluster with it, and writes the reply.
//!
//! As on Kafka, what a client sent before it left is still served, until a reply cannot be written.

use std::future::poll_fn;
use std::io::IoSlice;
use std::rc::Rc;

use bytes::Bytes;
use sim_core::{Frame, Input};
use tokio::io::{AsyncWriteExt, Interest};
use tokio::net::TcpStream;
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::task::yield_now;

use super::Shared;
use crate::net::budget::Pending;
use crate::net::link::{Link, Resolution};

/// While a request waits, reading goes on only to notice that the client has left.
const MAX_READ_AHEAD: usize = 64 << 10;
/// After this many bytes of requests, the other connections get their turn.
const TURN: usize = 1 << 20;
/// What the smallest request counts for, so that a turn has at most 64.
const LEAST_COST: usize = TURN / 64;

pub(super) async fn serve(mut socket: TcpStream, link: Rc<Link>, shared: Rc<Shared>) {
    // It fails only if the peer has left, which the first read finds out.
    socket.set_nodelay(true).ok();
    let (reader, writer) = socket.split();
    Connection { reader, writer, link: &link, shared: &shared }.run().await;
    shared.engine.borrow_mut().disconnect(link.id);
}

/// Each method returns `None` once the connection is over.
struct Connection<'a> {
    reader: ReadHalf<'a>,
    writer: WriteHalf<'a>,
    link: &'a Link,
    shared: &'a Shared,
}

impl Connection<'_> {
    async fn run(&mut self) -> Option<()> {
        loop {
            let mut spent = 0;
            while spent < TURN {
                let frame = self.next_request().await?;
                spent += frame.len().max(LEAST_COST);
                self.link.buffers().hold(Pending::Request(frame.len()));
                self.step(Input::Request { connection: self.link.id, frame });
                match self.resolution().await? {
                    Resolution::Reply(reply) => self.send(reply).await?,
                    Resolution::NoReply => {}
                    Resolution::Silence => return self.ignore_the_rest().await,
                }
                self.link.buffers().hold(Pending::Nothing);
            }
            yield_now().await;
        }
    }

    fn step(&self, input: Input) {
        self.shared.engine.borrow_mut().step(input);
    }

    async fn next_request(&mut self) -> Option<Bytes> {
        while self.link.is_open() {
            let engine = &self.shared.engine;
            let next = self.link.buffers().frames.next(engine.borrow().cluster.settings());
            match next {
                Ok(Some(frame)) => return Some(frame),
                Ok(None) => self.read_more().await?,
                Err(cause) => self.step(Input::Malformed { connection: self.link.id, cause }),
            }
        }
        None
    }

    async fn read_more(&mut self) -> Option<()> {
        tokio::select! {
            biased;
            () = self.link.changed() => Some(()),
            bytes = read(&mut self.reader, self.link, self.shared) => (bytes? > 0).then_some(()),
        }
    }

    /// Most requests have theirs by the end of their own step.
    async fn resolution(&mut self) -> Option<Resolution> {
        let mut has_ended = false;
        loop {
            if let Some(resolution) = self.link.take_resolution() {
                return Some(resolution);
            }
            // A last request that still waits is not worth a socket: its client is all but gone.
            let is_last = has_ended && !self.link.buffers().frames.has_whole_request();
            if is_last || !self.link.is_open() {
                return None;
            }
            let reads = !has_ended && self.link.buffers().frames.buffered() < MAX_READ_AHEAD;
            tokio::select! {
                biased;
                () = self.link.changed() => {}
                bytes = read(&mut self.reader, self.link, self.shared), if reads => {
                    has_ended = bytes? == 0;
                }
                _ = self.writer.ready(Interest::ERROR), if !reads => return None,
            }
        }
    }

    async fn send(&mut self, reply: Frame) -> Option<()> {
        self.link.buffers().hold(Pending::from(&reply));
        let pieces = Vec::from_iter(reply.into_pieces());
        let mut slices = Vec::from_iter(pieces.iter().map(|piece| IoSlice::new(piece)));
        let mut unsent = &mut slices[..];
        while !unsent.is_empty() {
            note_transfer(self.link, self.shared);
            let written = tokio::select! {
                biased;
                written = self.writer.write_vectored(unsent) => written.ok()?,
                () = self.link.expired() => return None,
            };
            IoSlice::advance_slices(&mut unsent, written);
        }
        Some(())
    }

    async fn ignore_the_rest(&mut self) -> Option<()> {
        while self.link.is_open() {
            self.link.buffers().clear();
            self.read_more().await?;
        }
        None
    }
}

/// Returns how many bytes came, which is 0 at the end of the stream.
async fn read(reader: &mut ReadHalf<'_>, link: &Link, shared: &Shared) -> Option<usize> {
    let bytes = poll_fn(|context| link.buffers().frames.poll_fill(reader, context)).await.ok()?;
    note_transfer(link, shared);
    Some(bytes)
}

fn note_transfer(link: &Link, shared: &Shared) {
    link.buffers().note_transfer();
    shared.engine.borrow_mut().keep_budget();
}
