//! Memory for the batches of a large log.
//!
//! The first touch of a page costs more than all else that a write does. A large log therefore
//! keeps its batches side by side in blocks, which the system may back with huge pages.

use bytes::{BufMut, BytesMut};

use super::Batch;

/// A smaller log would waste too much of its last huge page.
pub(super) const MIN_LOG_BYTES: usize = 16 << 20;
/// A block is freed with the last of its batches.
const BLOCK_BYTES: usize = 8 << 20;

/// What is left of the newest block.
#[derive(Debug, Default)]
pub(super) struct Slab(BytesMut);

impl Slab {
    pub fn copy_of(&mut self, batch: &Batch) -> Batch {
        let size = batch.bytes().len();
        if self.0.capacity() < size {
            // Batches tend to be of one size, and then leave nothing over.
            self.0 = BytesMut::with_capacity(BLOCK_BYTES.next_multiple_of(size));
            #[cfg(target_os = "linux")]
            ask_for_huge_pages(&mut self.0);
        }
        self.0.put_slice(batch.bytes());
        Batch(self.0.split().freeze())
    }
}

/// A refusal costs only speed, so it is ignored.
#[cfg(target_os = "linux")]
#[expect(unsafe_code)]
fn ask_for_huge_pages(block: &mut BytesMut) {
    const HUGE_PAGE_BYTES: usize = 2 << 20;
    let block = block.spare_capacity_mut();
    let before_a_boundary = block.as_ptr().addr().wrapping_neg() % HUGE_PAGE_BYTES;
    let pages = &mut block[before_a_boundary..];
    // SAFETY: the range is ours, and this advice changes neither its contents nor its access.
    unsafe { libc::madvise(pages.as_mut_ptr().cast(), pages.len(), libc::MADV_HUGEPAGE) };
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::log::{BatchBuilder, Record};

    #[test]
    fn batches_stay_the_same_across_blocks_and_when_larger_than_one() {
        let sizes = [1, BLOCK_BYTES / 2, BLOCK_BYTES / 2, BLOCK_BYTES + 1, 100];
        let batches = sizes.map(|size| {
            BatchBuilder::default().build(&[Record {
                value: Some(vec![size as u8; size].into()),
                ..Record::default()
            }])
        });
        let mut slab = Slab::default();
        assert_eq!(batches.each_ref().map(|batch| slab.copy_of(batch)), batches);
    }
}
