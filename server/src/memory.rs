//! What the cluster asks of the C library's allocator.

use std::time::Duration;

use sim_core::{Event, EventKind, GroupChange, OffsetsChange, PartitionChange, TransactionChange};

/// Deletions come in bursts, and one release serves a whole burst.
pub(crate) const RELEASE_DELAY: Duration = Duration::from_millis(500);

pub(crate) fn is_freed_by(event: &Event) -> bool {
    match &event.kind {
        EventKind::Reset | EventKind::TopicDeleted { .. } => true,
        EventKind::Partition { change, .. } => matches!(
            change,
            PartitionChange::RecordsDeleted
                | PartitionChange::Compacted { .. }
                | PartitionChange::Truncated { .. }
        ),
        EventKind::Transaction { change, .. } => *change == TransactionChange::Expired,
        EventKind::Group { change, .. } => *change == GroupChange::Deleted,
        EventKind::Offsets { change, .. } => *change == OffsetsChange::Deleted,
        _ => false,
    }
}

/// By itself, glibc keeps every free page that lies below one in use. Other allocators do not.
pub(crate) fn release() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[expect(unsafe_code)]
    // SAFETY: it takes no pointer, locks what it touches, and frees only what is not in use.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// glibc grows a thread's own heap by one page and one system call at a time, and the main heap by
/// many. This holds for the whole process, so it is not for a library to decide.
pub fn share_one_heap() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[expect(unsafe_code)]
    // SAFETY: it takes no pointer, and only limits the heaps that later threads create.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}
