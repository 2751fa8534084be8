//! Memory for the batches of a large log.
//!
//! The first touch of a page costs more than all else that a write does. A large log therefore
//! keeps its batches side by side in blocks, which the system may back with huge pages.

use bytes::BytesMut;

/// A smaller log would waste too much of its last huge page.
pub(super) const MIN_LOG_BYTES: usize = 16 << 20;
/// A block is freed with the last of its batches.
const BLOCK_BYTES: usize = 8 << 20;
const HUGE_PAGE_BYTES: usize = 2 << 20;

/// What is left of the newest block.
#[derive(Debug, Default)]
pub(super) struct Slab(BytesMut);

impl Slab {
    /// An empty buffer with room for `size` bytes.
    pub fn take(&mut self, size: usize) -> BytesMut {
        if self.0.capacity() < size {
            // Batches tend to be of one size, and then leave nothing over.
            self.0 = block(BLOCK_BYTES.next_multiple_of(size));
        }
        let rest = self.0.split_off(size);
        std::mem::replace(&mut self.0, rest)
    }
}

/// It starts where a huge page does. The memory around it is never touched, and so costs nothing.
fn block(size: usize) -> BytesMut {
    let mut memory = BytesMut::with_capacity(HUGE_PAGE_BYTES + size);
    let mut block = memory.split_off(memory.as_ptr().addr().wrapping_neg() % HUGE_PAGE_BYTES);
    drop(block.split_off(size));
    #[cfg(target_os = "linux")]
    #[expect(unsafe_code)]
    // SAFETY: the range is ours, and this advice changes neither its contents nor its access.
    // A refusal costs only speed, so it is ignored.
    unsafe {
        libc::madvise(block.as_mut_ptr().cast(), size, libc::MADV_HUGEPAGE);
    }
    block
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::log::{BatchBuilder, Record};

    #[test]
    fn batches_stay_the_same_across_blocks_and_when_larger_than_one() {
        let sizes = [1, BLOCK_BYTES / 2, BLOCK_BYTES / 2, BLOCK_BYTES + 1, 100];
        let records = sizes.map(|size| {
            [Record { value: Some(vec![size as u8; size].into()), ..Record::default() }]
        });
        let mut slab = Slab::default();
        let in_slab = records.each_ref().map(|records| {
            let draft = BatchBuilder::default().draft(records);
            let memory = slab.take(draft.len());
            draft.seal_in(memory)
        });
        assert_eq!(in_slab, records.map(|records| BatchBuilder::default().build(&records)));
    }
}
