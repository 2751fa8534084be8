//! Produce is read by hand. Its frames may be 100 MB, where even a capped count is too much for
//! the codec to reserve, and decoding it twice would slow the busiest path.

use bytes::{Buf, Bytes};
use kafka_protocol::messages::ProduceRequest;
use kafka_protocol::messages::produce_request::{PartitionProduceData, TopicProduceData};
use kafka_protocol::protocol::StrBytes;
use uuid::Uuid;

use crate::api::decode::{LONG_STRING, as_java_string, unsigned_varint};

/// Topics and partitions together, in one request.
const MAX_ENTRIES: usize = 200_000;

type Read<T> = Result<T, &'static str>;

const CUT_SHORT: &str = "it ends before its fields do";

pub(super) fn read(body: Bytes, version: i16) -> Read<ProduceRequest> {
    let reader = &mut Reader { body, flexible: version >= 9, entries: 0 };
    let request = ProduceRequest::default()
        .with_transactional_id(reader.string()?.map(Into::into))
        .with_acks(reader.fixed().map(i16::from_be_bytes)?)
        .with_timeout_ms(reader.fixed().map(i32::from_be_bytes)?)
        .with_topic_data(reader.array(|reader| read_topic(reader, version))?);
    reader.skip_tags().map(|()| request)
}

fn read_topic(reader: &mut Reader, version: i16) -> Read<TopicProduceData> {
    let mut topic = TopicProduceData::default();
    if version >= 13 {
        topic.topic_id = reader.fixed().map(Uuid::from_bytes)?;
    } else {
        topic.name = reader.string()?.ok_or("a topic's name is null")?.into();
    }
    topic.partition_data = reader.array(|reader| {
        let index = reader.fixed().map(i32::from_be_bytes)?;
        let records = reader.length()?.map(|length| reader.take(length)).transpose()?;
        Ok(PartitionProduceData::default().with_index(index).with_records(records))
    })?;
    Ok(topic)
}

struct Reader {
    body: Bytes,
    flexible: bool,
    entries: usize,
}

impl Reader {
    fn fixed<const N: usize>(&mut self) -> Read<[u8; N]> {
        let mut bytes = [0; N];
        self.body.try_copy_to_slice(&mut bytes).map(|()| bytes).map_err(|_| CUT_SHORT)
    }

    fn take(&mut self, length: usize) -> Read<Bytes> {
        (length <= self.body.len()).then(|| self.body.split_to(length)).ok_or(CUT_SHORT)
    }

    fn varint(&mut self) -> Read<usize> {
        unsigned_varint(&mut self.body).ok_or(CUT_SHORT)
    }

    /// Of an array or of bytes; `None` for null.
    fn length(&mut self) -> Read<Option<usize>> {
        if self.flexible {
            return Ok(self.varint()?.checked_sub(1));
        }
        Ok(self.fixed().map(i32::from_be_bytes)?.try_into().ok())
    }

    fn string(&mut self) -> Read<Option<StrBytes>> {
        let length = match self.flexible {
            true => self.length()?,
            false => self.fixed().map(i16::from_be_bytes)?.try_into().ok(),
        };
        match length {
            None => Ok(None),
            Some(length) if length > i16::MAX as usize => Err(LONG_STRING),
            Some(length) => match as_java_string(&self.take(length)?) {
                (_, true) => Err(LONG_STRING),
                (text, false) => Ok(StrBytes::from_utf8(text).ok()),
            },
        }
    }

    fn array<T>(&mut self, entry: impl Fn(&mut Self) -> Read<T>) -> Read<Vec<T>> {
        let count = self.length()?.ok_or("an array is null")?;
        self.entries += count;
        if self.entries > MAX_ENTRIES {
            return Err("it claims more than 200,000 topics and partitions");
        }
        let mut entries = Vec::with_capacity(count.min(self.body.len()));
        for _ in 0..count {
            entries.push(entry(self)?);
            self.skip_tags()?;
        }
        Ok(entries)
    }

    /// No version of this request defines a tagged field.
    fn skip_tags(&mut self) -> Read<()> {
        for _ in 0..if self.flexible { self.varint()? } else { 0 } {
            let (_tag, length) = (self.varint()?, self.varint()?);
            self.take(length)?;
        }
        Ok(())
    }
}
