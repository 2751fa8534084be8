//! Keeps the cluster's thread on the core of a client that waits for each reply.
//!
//! On two cores they take turns to sleep, and a virtual machine can take longer to wake a core than
//! the cluster takes to answer. Work that can overlap is left to the scheduler.

use std::time::Duration;

use sim_core::ConnectionId;

pub(super) use system::Affinity;

/// A streak ends after this long, so a slow client is not followed, nor one that has left.
pub(super) const STREAK_LIFETIME: Duration = Duration::from_millis(100);
/// The rounds in a streak before its client is followed.
pub(super) const SHORTEST_STREAK: usize = 32;
/// Of a request and its reply. A client that moves more has work of its own to do meanwhile.
const MAX_BYTES: usize = 16 << 10;

/// The requests of one round of the event loop.
#[derive(Clone, Copy, Default)]
pub(super) enum Load {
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

/// A refusal costs only speed, so it is ignored.
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod system {
    use std::sync::LazyLock;

    use mio::net::TcpStream;
    use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
    use nix::unistd::Pid;
    use socket2::SockRef;

    const THIS_THREAD: Pid = Pid::from_raw(0);

    /// The processor's "hypervisor present" bit.
    static IS_VIRTUAL: LazyLock<bool> =
        LazyLock::new(|| std::arch::x86_64::__cpuid(1).ecx >> 31 == 1);

    /// The one core that this thread is kept on, and those that it had before.
    #[derive(Default)]
    pub struct Affinity(Option<(usize, CpuSet)>);

    impl Affinity {
        /// To the core that last sent to this socket, if the thread may run there.
        pub fn follow(&mut self, socket: &TcpStream) {
            if *IS_VIRTUAL
                && let Ok(core) = SockRef::from(socket).cpu_affinity()
                && self.0.is_none_or(|(current, _)| current != core)
            {
                self.move_to(core).ok();
            }
        }

        fn move_to(&mut self, core: usize) -> nix::Result<()> {
            let allowed = self.0.map_or_else(|| sched_getaffinity(THIS_THREAD), |was| Ok(was.1))?;
            if allowed.is_set(core)? {
                let mut only = CpuSet::new();
                only.set(core)?;
                sched_setaffinity(THIS_THREAD, &only)?;
                self.0 = Some((core, allowed));
            }
            Ok(())
        }

        pub fn release(&mut self) {
            if let Some((_, allowed)) = self.0.take() {
                sched_setaffinity(THIS_THREAD, &allowed).ok();
            }
        }
    }
}

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
mod system {
    #[derive(Default)]
    pub struct Affinity(());

    impl Affinity {
        pub fn follow(&mut self, _: &mio::net::TcpStream) {}

        pub fn release(&mut self) {}
    }
}
