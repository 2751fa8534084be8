//! One client's socket: requests come off it one at a time, and replies go back in order.
//!
//! As on Kafka, what a client sent before it left is still served, until a reply cannot be written.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, IoSlice, Write};

use bytes::{Buf, Bytes};
use mio::event::Event;
use mio::net::TcpStream;
use sim_core::{Frame, Settings};

use super::budget::Share;
use super::frames::{Frames, MAX_COPIED};

/// A client that reads no replies gets no more answers once this much is waiting.
const MAX_UNSENT_BYTES: usize = 64 << 10;
/// While a request waits, reading goes on only to notice that the client has left.
const MAX_READ_AHEAD: usize = 64 << 10;
const MAX_PIECES_IN_A_WRITE: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum State {
    Idle,
    AwaitingReply,
    /// No reply will come, so what the client sends is dropped until it leaves.
    Silenced,
    /// By either side. The cluster has yet to be told.
    Closed,
    /// The cluster has forgotten it, and its last replies are on their way.
    Lingering,
}

/// What a read would find. The system says so only when that changes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Incoming {
    Nothing,
    Bytes,
    /// Perhaps after some bytes.
    End,
    /// The end has been read.
    NoMore,
}

pub(crate) struct Connection {
    pub state: State,
    pub socket: TcpStream,
    pub share: Share,
    incoming: Incoming,
    /// No reply can be written any more.
    is_reset: bool,
    frames: Frames,
    /// The size of the request that awaits its reply.
    request_bytes: usize,
    unsent: VecDeque<Bytes>,
    unsent_bytes: usize,
    /// The memory of the unsent replies, without the batches that they share with the log.
    reply_bytes: usize,
}

impl Connection {
    pub fn new(socket: TcpStream, share: Share) -> Self {
        // It fails only if the peer has left, which the first read finds out.
        socket.set_nodelay(true).ok();
        Self {
            state: State::Idle,
            socket,
            share,
            incoming: Incoming::Nothing,
            is_reset: false,
            frames: Frames::default(),
            request_bytes: 0,
            unsent: VecDeque::new(),
            unsent_bytes: 0,
            reply_bytes: 0,
        }
    }

    pub fn note(&mut self, event: &Event) {
        self.is_reset |= event.is_error();
        self.incoming = match self.incoming {
            Incoming::NoMore => Incoming::NoMore,
            _ if event.is_read_closed() || event.is_error() => Incoming::End,
            Incoming::Nothing if event.is_readable() => Incoming::Bytes,
            known => known,
        };
    }

    /// Whether a turn would get anywhere.
    pub fn has_work(&self) -> bool {
        self.should_read() || (self.takes_requests() && self.frames.has_next())
    }

    pub fn unsent_bytes(&self) -> usize {
        self.unsent_bytes
    }

    fn is_open(&self) -> bool {
        !matches!(self.state, State::Closed | State::Lingering)
    }

    fn takes_requests(&self) -> bool {
        self.state == State::Idle
            && match self.incoming {
                Incoming::Nothing | Incoming::Bytes => self.unsent_bytes < MAX_UNSENT_BYTES,
                // Only a write tells whether the client is gone, or has closed just its half.
                Incoming::End | Incoming::NoMore => self.unsent_bytes == 0,
            }
    }

    fn should_read(&self) -> bool {
        let wants_bytes = match self.takes_requests() {
            true => !self.frames.has_next(),
            false => self.is_open() && self.frames.buffered() < MAX_READ_AHEAD,
        };
        wants_bytes && matches!(self.incoming, Incoming::Bytes | Incoming::End)
    }

    /// Whether its turn goes on: for the rest of a request, or the end that follows one. Neither is
    /// then overtaken by what other clients sent later.
    pub fn reads_on(&self, has_served: bool) -> bool {
        self.state == State::Idle
            && self.should_read()
            && (!has_served || self.incoming == Incoming::End)
    }

    pub fn read(&mut self) {
        if !self.should_read() {
            return;
        }
        match self.frames.fill_from(&self.socket) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                self.incoming = Incoming::Nothing;
            }
            Ok((0, _)) | Err(_) => self.incoming = Incoming::NoMore,
            Ok((bytes, room)) => {
                self.share.note_transfer();
                // A short read has emptied the socket, though not of its end. Windows reports more
                // only after a read that finds nothing.
                if bytes < room && self.incoming == Incoming::Bytes && cfg!(unix) {
                    self.incoming = Incoming::Nothing;
                }
            }
        }
        if self.state == State::Silenced {
            self.frames = Frames::default();
        }
        self.recount();
    }

    /// The error says why the connection must close.
    pub fn next_request(&mut self, settings: &Settings) -> Option<Result<Bytes, String>> {
        if !self.takes_requests() {
            return None;
        }
        let next = self.frames.next(settings).transpose()?;
        self.state = State::AwaitingReply;
        self.request_bytes = next.as_ref().map_or(0, Bytes::len);
        self.recount();
        Some(next)
    }

    pub fn finish_request(&mut self, reply: Option<Frame>) {
        if let Some(reply) = reply {
            self.reply_bytes = self.reply_bytes.min(self.unsent_bytes) + reply.own_size();
            self.unsent_bytes += reply.size();
            self.unsent.extend(reply.into_pieces());
        }
        if self.state == State::AwaitingReply {
            self.state = State::Idle;
        }
        self.request_bytes = 0;
        self.recount();
    }

    pub fn silence(&mut self) {
        if self.is_open() {
            (self.state, self.frames, self.request_bytes) = (State::Silenced, Frames::default(), 0);
        }
    }

    pub fn close(&mut self) {
        if self.is_open() {
            self.state = State::Closed;
        }
    }

    /// Closes it, and frees at once all that it holds.
    pub fn abandon(&mut self) {
        (self.frames, self.request_bytes) = (Frames::default(), 0);
        (self.unsent, self.unsent_bytes, self.reply_bytes) = (VecDeque::new(), 0, 0);
        self.recount();
        self.close();
    }

    pub fn shrink(&mut self) {
        // A larger request keeps alive the whole buffer that it was cut from.
        if self.request_bytes <= MAX_COPIED {
            self.frames.shrink();
            self.recount();
        }
    }

    /// After a deletion, the unsent replies may be all that keeps their batches alive.
    pub fn count_shared_batches(&mut self) {
        self.reply_bytes = self.reply_bytes.max(self.unsent_bytes);
        self.recount();
    }

    fn recount(&mut self) {
        self.share.set(self.frames.held().max(self.request_bytes) + self.reply_bytes);
    }

    /// Sends as much as the socket takes.
    pub fn flush(&mut self) {
        match self.write_all() {
            Ok(()) => self.finish_sending(),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            Err(_) => self.abandon(),
        }
    }

    fn finish_sending(&mut self) {
        self.unsent.shrink_to(MAX_PIECES_IN_A_WRITE);
        self.reply_bytes = 0;
        self.recount();
        // A last request that still waits is not worth a socket: its client is all but surely gone.
        let is_done = self.incoming == Incoming::NoMore
            && match self.state {
                State::Idle => !self.frames.has_next(),
                _ => !self.frames.has_whole_request(),
            };
        if is_done || (self.is_reset && self.state == State::AwaitingReply) {
            self.close();
        }
    }

    fn write_all(&mut self) -> io::Result<()> {
        while let Some(first) = self.unsent.front() {
            let mut written = if self.unsent.len() == 1 {
                self.socket.write(first)?
            } else {
                let pieces = self.unsent.iter().take(MAX_PIECES_IN_A_WRITE);
                self.socket
                    .write_vectored(&Vec::from_iter(pieces.map(|piece| IoSlice::new(piece))))?
            };
            self.share.note_transfer();
            self.unsent_bytes -= written;
            while let Some(whole) = self.unsent.pop_front_if(|piece| piece.len() <= written) {
                written -= whole.len();
            }
            self.unsent.front_mut().into_iter().for_each(|piece| piece.advance(written));
        }
        Ok(())
    }
}
