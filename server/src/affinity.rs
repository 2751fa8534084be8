//! Keeps the cluster's thread on the core of a client that waits for each reply.
//!
//! On two cores they take turns to sleep, and a virtual machine can take longer to wake a core than
//! the cluster takes to answer. Work that can overlap is left to the scheduler.

use std::time::Duration;

use mio::net::TcpStream;
use sim_core::ConnectionId;

/// A streak ends after this long, so a slow client is not followed, nor one that has left.
pub(crate) const STREAK_LIFETIME: Duration = Duration::from_millis(100);
/// The rounds in a streak before the sender of each request is followed.
const SHORTEST_STREAK: usize = 32;
/// Chasing a client more often than this is slower than staying apart, so the streak gives up.
const ROUNDS_FOR_A_MOVE: usize = 3;
/// Of a request and its immediate reply. A client that moves more has work to do meanwhile.
const MAX_BYTES: usize = 16 << 10;

/// The requests of one round of the event loop.
#[derive(Clone, Copy, Default)]
pub(crate) enum Load {
    #[default]
    Nothing,
    OneSmall(ConnectionId),
    More,
}

impl Load {
    pub fn add(&mut self, connection: ConnectionId, bytes: usize) {
        *self = match self {
            Self::Nothing if bytes <= MAX_BYTES => Self::OneSmall(connection),
            _ => Self::More,
        };
    }
}

/// Rounds in a row that had one small request. Dropping it gives the thread its cores back.
#[derive(Default)]
pub(crate) struct Streak {
    rounds: usize,
    moves: usize,
    pin: Option<system::Pin>,
}

impl Streak {
    /// For after the reply is written. Moving before that drives the client to the core just left.
    pub fn extend(&mut self, socket: &TcpStream) {
        self.follow(|| system::core_of_sender(socket));
    }

    fn follow(&mut self, core_of_sender: impl FnOnce() -> Option<usize>) {
        if self.moves * ROUNDS_FOR_A_MOVE > self.rounds {
            self.pin = None;
            return;
        }
        self.rounds += 1;
        if self.rounds >= SHORTEST_STREAK
            && let Some(core) = core_of_sender()
            && self.pin.as_ref().is_none_or(|pin| pin.core != core)
        {
            self.moves += 1;
            // The new pin must find all of the thread's cores.
            self.pin = None;
            self.pin = system::Pin::to(core);
        }
    }
}

/// A refusal costs only speed, so it is ignored.
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod system {
    use std::sync::LazyLock;

    use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
    use nix::unistd::Pid;

    const THIS_THREAD: Pid = Pid::from_raw(0);

    /// The processor's "hypervisor present" bit.
    static IS_VIRTUAL: LazyLock<bool> =
        LazyLock::new(|| std::arch::x86_64::__cpuid(1).ecx >> 31 == 1);

    /// Of the last packet. Early in a connection that is the acknowledgement of our own reply.
    pub fn core_of_sender(socket: &super::TcpStream) -> Option<usize> {
        IS_VIRTUAL.then(|| socket2::SockRef::from(socket).cpu_affinity().ok())?
    }

    /// Keeps this thread on one core until it is dropped.
    pub struct Pin {
        pub core: usize,
        only: CpuSet,
        before: CpuSet,
    }

    impl Pin {
        /// If the thread may run there.
        pub fn to(core: usize) -> Option<Self> {
            let before = sched_getaffinity(THIS_THREAD).ok()?;
            before.is_set(core).ok()?.then_some(())?;
            let mut only = CpuSet::new();
            only.set(core).and_then(|()| sched_setaffinity(THIS_THREAD, &only)).ok()?;
            Some(Self { core, only, before })
        }
    }

    impl Drop for Pin {
        /// Cores that somebody else has given the thread meanwhile stand.
        fn drop(&mut self) {
            if sched_getaffinity(THIS_THREAD) == Ok(self.only) {
                sched_setaffinity(THIS_THREAD, &self.before).ok();
            }
        }
    }
}

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
mod system {
    pub fn core_of_sender(_: &super::TcpStream) -> Option<usize> {
        None
    }

    pub struct Pin {
        pub core: usize,
    }

    impl Pin {
        pub fn to(_: usize) -> Option<Self> {
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sender_that_keeps_moving_is_followed_briefly_and_then_let_go() {
        let (mut streak, mut followed) = (Streak::default(), Vec::new());
        for round in 1..=1000 {
            streak.follow(|| {
                followed.push(round);
                Some(round % 2)
            });
        }
        assert_eq!(followed, Vec::from_iter(32..=47));
        assert!(streak.pin.is_none());
    }
}
