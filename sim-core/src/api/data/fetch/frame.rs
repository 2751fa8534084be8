//! A Fetch reply whose large batches go from the log to the socket without being copied.
//!
//! The codec takes a partition's records only in one piece, and copies that. So it encodes the
//! reply with empty records, and the batches are put into the gaps.

use bytes::{BufMut, Bytes, BytesMut};
use kafka_protocol::messages::FetchResponse;
use kafka_protocol::protocol::Encodable;

use crate::api::encode::encode;
use crate::model::Frame;

/// A smaller batch costs less to copy than to give a piece of its own.
const MIN_SHARED_BYTES: usize = 2048;
/// Past this, small batches are shared too, so that an unread reply takes little memory.
const MAX_COPIED_BYTES: usize = 32 << 10;
const FIRST_FLEXIBLE_VERSION: i16 = 12;

/// The records of one partition: stored batches, of which only the first `len` bytes are sent.
pub(super) struct Records<Batches> {
    pub batches: Batches,
    pub len: usize,
}

/// `records` belong to the first partitions of `response`, where they must be empty and not null.
pub(super) fn frame<'a>(
    correlation_id: i32,
    response: &FetchResponse,
    records: impl IntoIterator<Item = Option<Records<impl Iterator<Item = &'a Bytes>>>>,
    version: i16,
) -> Result<Frame, String> {
    let hollow = encode(correlation_id, response, version)?.into_bytes();
    let copied = BytesMut::with_capacity(hollow.len() + MIN_SHARED_BYTES);
    let mut writer = Writer { copied, shared: Vec::new() };
    let mut copied = 0;
    for (gap, records) in gaps(response, version).into_iter().zip(records) {
        let Some(Records { batches, mut len }) = records else {
            continue;
        };
        writer.copied.put_slice(&hollow[copied..gap]);
        put_length(&mut writer.copied, len, version);
        copied = gap + length_size(0, version);
        for batch in batches {
            let sent = len.min(batch.len());
            writer.put_batch(batch, sent);
            len -= sent;
        }
    }
    writer.copied.put_slice(&hollow[copied..]);
    Ok(writer.finish())
}

/// Where the length of each partition's records is in the encoded reply. The records are a
/// partition's last field, and a partition that has some has no tagged field.
fn gaps(response: &FetchResponse, version: i16) -> Vec<usize> {
    let no_tags = usize::from(version >= FIRST_FLEXIBLE_VERSION);
    // The size, correlation id and throttle time, and from v7 an error code and a session id.
    let head = 12 + no_tags + if version >= 7 { 6 } else { 0 };
    let mut topic_end = head + length_size(response.responses.len(), version);
    let mut gaps = Vec::new();
    for topic in &response.responses {
        topic_end += size_of(topic, version);
        let first = gaps.len();
        let mut partition_end = topic_end - no_tags;
        for partition in topic.partitions.iter().rev() {
            gaps.push(partition_end - no_tags - length_size(0, version));
            partition_end -= size_of(partition, version);
        }
        gaps[first..].reverse();
    }
    gaps
}

fn size_of(part: &impl Encodable, version: i16) -> usize {
    part.compute_size(version).expect("the whole reply has been encoded")
}

/// Of an array or of bytes.
fn put_length(output: &mut impl BufMut, length: usize, version: i16) {
    if version < FIRST_FLEXIBLE_VERSION {
        return output.put_u32(length as u32);
    }
    let mut rest = length + 1;
    while rest >= 0x80 {
        output.put_u8(rest as u8 | 0x80);
        rest >>= 7;
    }
    output.put_u8(rest as u8);
}

fn length_size(length: usize, version: i16) -> usize {
    match version {
        ..FIRST_FLEXIBLE_VERSION => 4,
        _ => (length + 1).ilog2() as usize / 7 + 1,
    }
}

struct Writer {
    copied: BytesMut,
    /// Each with the length that `copied` had before it.
    shared: Vec<(usize, Bytes)>,
}

impl Writer {
    fn put_batch(&mut self, batch: &Bytes, len: usize) {
        if len < MIN_SHARED_BYTES && self.copied.len() < MAX_COPIED_BYTES {
            self.copied.put_slice(&batch[..len]);
        } else {
            self.shared.push((self.copied.len(), batch.slice(..len)));
        }
    }

    fn finish(mut self) -> Frame {
        let shared_size: usize = self.shared.iter().map(|(_, batch)| batch.len()).sum();
        let size = self.copied.len() + shared_size - 4;
        (&mut self.copied[..4]).put_u32(size as u32);
        let mut first = self.copied.freeze();
        let mut rest = Vec::with_capacity(self.shared.len() + 1);
        for (position, batch) in self.shared.into_iter().rev() {
            let pieces = [first.split_off(position), batch];
            rest.extend(pieces.into_iter().filter(|piece| !piece.is_empty()));
        }
        rest.reverse();
        Frame { first, rest, shared_size }
    }
}

#[cfg(test)]
mod tests {
    use kafka_protocol::messages::fetch_response::*;
    use kafka_protocol::protocol::Message;

    use super::*;
    use crate::api::text;

    /// Some batches, and how many of their bytes are sent.
    type Read = Option<(Vec<Bytes>, usize)>;

    fn random_read(rng: &mut fastrand::Rng) -> Read {
        let mut batch = |fill| Bytes::from(vec![fill; rng.usize(1..2 * MIN_SHARED_BYTES)]);
        let batches: Vec<_> = (1..6).map(&mut batch).collect();
        let batches = batches[..rng.usize(1..=5)].to_vec();
        let cut = rng.usize(..batches.last().unwrap().len());
        let len = batches.concat().len() - cut;
        rng.bool().then_some((batches, len))
    }

    fn partition(read: &Read, version: i16, with_records: bool) -> PartitionData {
        let mut data = PartitionData::default();
        match read {
            Some((batches, len)) => {
                data.aborted_transactions = Some(vec![AbortedTransaction::default(); len % 3]);
                let len = if with_records { *len } else { 0 };
                data.records = Some(Bytes::from(batches.concat()).slice(..len));
            }
            None if version >= 12 => data.diverging_epoch.epoch = 7,
            None => data.error_code = 3,
        }
        data
    }

    fn response(reads: &[Vec<Read>], version: i16, with_records: bool) -> FetchResponse {
        let topics = reads.iter().map(|reads| {
            let partitions = reads.iter().map(|r| partition(r, version, with_records));
            FetchableTopicResponse::default()
                .with_topic(text("t".repeat(reads.len() * 50)))
                .with_partitions(partitions.collect())
        });
        FetchResponse::default()
            .with_responses(topics.collect())
            .with_node_endpoints(vec![NodeEndpoint::default(); usize::from(version >= 16)])
    }

    #[test]
    fn frame_has_the_bytes_that_the_codec_would_write_at_every_version() {
        let rng = &mut fastrand::Rng::with_seed(1);
        for version in FetchResponse::VERSIONS.min..=FetchResponse::VERSIONS.max {
            for topics in [0, 1, 3, 126, 127] {
                let mut topic = |_| (0..rng.u8(..4)).map(|_| random_read(rng)).collect();
                let reads: Vec<Vec<Read>> = (0..topics).map(&mut topic).collect();
                let records = reads.iter().flatten().map(|read| {
                    read.as_ref()
                        .map(|(batches, len)| Records { batches: batches.iter(), len: *len })
                });
                let ours = frame(9, &response(&reads, version, false), records, version);
                let codecs = encode(9, &response(&reads, version, true), version);
                let [ours, codecs] = [ours, codecs].map(|frame| frame.unwrap().into_bytes());
                assert!(ours == codecs, "v{version} with {topics} topics");
            }
        }
    }
}
