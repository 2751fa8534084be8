//! One client's socket: requests come off it one at a time, and replies go back in order.

use std::cell::Cell;
use std::collections::VecDeque;
use std::io::{self, ErrorKind, IoSlice, Write};
use std::rc::Rc;

use bytes::{Buf, Bytes};
use mio::event::Event;
use mio::net::TcpStream;
use sim_core::{Frame, Settings};

use super::frames::Frames;

/// A client that reads no replies gets no more answers once this much is waiting.
const MAX_UNSENT_BYTES: usize = 64 << 10;
/// While a request waits, reading goes on only to notice that the client has left.
const MAX_READ_AHEAD: usize = 64 << 10;
const MAX_PIECES_IN_A_WRITE: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    Idle,
    AwaitingReply,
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
}

pub(super) struct Connection {
    pub state: State,
    pub socket: TcpStream,
    incoming: Incoming,
    frames: Frames,
    unsent: VecDeque<Bytes>,
    unsent_bytes: usize,
}

impl Connection {
    pub fn new(socket: TcpStream, unfinished_bytes: Rc<Cell<usize>>) -> Self {
        // It fails only if the peer has left, which the first read finds out.
        socket.set_nodelay(true).ok();
        Self {
            state: State::Idle,
            socket,
            incoming: Incoming::Nothing,
            frames: Frames::new(unfinished_bytes),
            unsent: VecDeque::new(),
            unsent_bytes: 0,
        }
    }

    pub fn note(&mut self, event: &Event) {
        if event.is_read_closed() || event.is_error() {
            self.incoming = Incoming::End;
        } else if event.is_readable() && self.incoming == Incoming::Nothing {
            self.incoming = Incoming::Bytes;
        }
    }

    /// Whether a turn would get anywhere.
    pub fn has_work(&self) -> bool {
        self.should_read() || (self.takes_requests() && self.frames.has_next())
    }

    pub fn unsent_bytes(&self) -> usize {
        self.unsent_bytes
    }

    fn is_open(&self) -> bool {
        matches!(self.state, State::Idle | State::AwaitingReply)
    }

    fn takes_requests(&self) -> bool {
        self.state == State::Idle && self.unsent_bytes < MAX_UNSENT_BYTES
    }

    fn should_read(&self) -> bool {
        let wants_bytes = match self.takes_requests() {
            true => !self.frames.has_next(),
            false => self.is_open() && self.frames.buffered() < MAX_READ_AHEAD,
        };
        wants_bytes && self.incoming != Incoming::Nothing
    }

    /// Whether its turn goes on: for the rest of a request, or the end that follows one. Neither is
    /// then overtaken by what other clients sent later.
    pub fn reads_on(&self, has_served: bool) -> bool {
        self.takes_requests()
            && self.should_read()
            && (!has_served || self.incoming == Incoming::End)
    }

    pub fn read(&mut self) {
        if !self.should_read() {
            return;
        }
        match self.frames.fill_from(&self.socket) {
            Ok((0, _)) => self.close(),
            // A short read has emptied the socket, though not of its end. Windows reports more
            // only after a read that finds nothing.
            Ok((bytes, room)) if bytes < room && self.incoming == Incoming::Bytes && cfg!(unix) => {
                self.incoming = Incoming::Nothing;
            }
            Ok(_) => {}
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                self.incoming = Incoming::Nothing;
            }
            Err(_) => self.close(),
        }
    }

    /// The error says why the connection must close.
    pub fn next_request(&mut self, settings: &Settings) -> Option<Result<Bytes, String>> {
        if !self.takes_requests() {
            return None;
        }
        let next = self.frames.next(settings).transpose()?;
        self.state = State::AwaitingReply;
        Some(next)
    }

    pub fn finish_request(&mut self, reply: Option<Frame>) {
        if let Some(reply) = reply {
            self.unsent_bytes += reply.size();
            self.unsent.extend(reply.into_pieces().filter(|piece| !piece.is_empty()));
        }
        if self.state == State::AwaitingReply {
            self.state = State::Idle;
        }
    }

    pub fn close(&mut self) {
        if self.is_open() {
            self.state = State::Closed;
        }
    }

    /// Sends as much as the socket takes.
    pub fn flush(&mut self) {
        if self.write_all().is_err_and(|error| error.kind() != ErrorKind::WouldBlock) {
            self.unsent.clear();
            self.unsent_bytes = 0;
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
            self.unsent_bytes -= written;
            while let Some(whole) = self.unsent.pop_front_if(|piece| piece.len() <= written) {
                written -= whole.len();
            }
            self.unsent.front_mut().into_iter().for_each(|piece| piece.advance(written));
        }
        Ok(())
    }
}
