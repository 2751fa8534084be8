//! What Kafka checks in a producer's batch before it looks at the producer, in Kafka's order.

use super::AppendError;
use crate::model::records::{
    Batch, BatchBuilder, Compression, Draft, MalformedRecord, RawRecord, RecordsError, at,
};
use crate::model::settings::TopicConfig;
use crate::model::{Clock, Timestamp};

const NO_TIMESTAMP: Timestamp = Timestamp(-1);

/// A reply names each refused record, so this bounds its size.
const MAX_REJECTIONS: usize = 100_000;

/// Why one record spoils its batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Rejection {
    #[error("a compacted topic needs a key in every record")]
    NoKey,
    #[error("timestamp {0} is further from the broker's clock than the topic allows")]
    TimestampOutOfRange(i64),
    #[error("a producer may not set the timestamp type to LogAppendTime")]
    ClaimsLogAppendTime,
}

pub(crate) struct Validator<'a> {
    pub config: &'a TopicConfig,
    pub clock: &'a Clock,
    pub max_expanded_bytes: usize,
}

struct Contents {
    max_timestamp: Timestamp,
    offsets_are_consecutive: bool,
}

impl Validator<'_> {
    /// The batch as it will be stored: untouched, except where Kafka would change it.
    pub fn validate<'a>(&self, batch: &'a Batch) -> Result<Draft<'a>, AppendError> {
        self.check_header(batch)?;
        let contents = self.check_records(batch)?;
        let compression = self.config.compression.unwrap_or(batch.compression());
        let mut draft = if compression != batch.compression() {
            rebuild(batch, compression)?
        } else if compression == Compression::None || contents.offsets_are_consecutive {
            Draft::of(batch)
        } else {
            // Kafka means to renumber them, but has skipped their keys and values by then.
            return Err(AppendError::CannotRecompress("its records are not numbered in order"));
        };
        self.check_size(draft.len())?;
        if self.config.log_append_time {
            draft.set_max_timestamp(self.clock.now(), true);
        } else {
            draft.set_max_timestamp(contents.max_timestamp, false);
        }
        Ok(draft)
    }

    fn check_size(&self, size: usize) -> Result<(), AppendError> {
        match self.config.max_message_bytes {
            limit if size > limit => Err(AppendError::TooLarge { size, limit }),
            _ => Ok(()),
        }
    }

    fn check_header(&self, batch: &Batch) -> Result<(), AppendError> {
        let invalid = |why| Err(AppendError::InvalidBatch(why));
        if batch.base_offset().0 != 0 {
            return invalid("its base offset is not 0");
        }
        self.check_size(batch.bytes().len())?;
        if !batch.has_valid_checksum() {
            return Err(AppendError::BadChecksum);
        }
        batch.try_compression()?;
        if batch.record_count() <= 0 || batch.last_offset_delta() != batch.record_count() - 1 {
            return invalid("its record count does not fit its last offset delta");
        }
        if batch.is_control() {
            return invalid("clients may not write control records");
        }
        if batch.producer().is_some() && batch.base_sequence() < 0 {
            return invalid("it has a producer id and a negative sequence");
        }
        Ok(())
    }

    fn check_records(&self, batch: &Batch) -> Result<Contents, AppendError> {
        let body = batch.expand(self.max_expanded_bytes).map_err(RecordsError::from)?;
        let mut rest = &body[..];
        let mut contents = Contents { max_timestamp: NO_TIMESTAMP, offsets_are_consecutive: true };
        let mut rejections = Vec::new();
        let wall = self.clock.wall();
        for index in 0..batch.record_count() {
            let record = RawRecord::read(&mut rest).map_err(RecordsError::from)?;
            if record.size > self.config.max_decompressed_message_bytes
                && batch.compression() != Compression::None
            {
                let why = "a record is larger than max.decompressed.message.bytes";
                return Err(AppendError::InvalidBatch(why));
            }
            let timestamp = batch.timestamp_of(&record);
            if let Some(rejection) = self.rejection(batch, &record, timestamp, wall)
                && rejections.len() < MAX_REJECTIONS
            {
                rejections.push((index, rejection));
            }
            contents.max_timestamp = contents.max_timestamp.max(timestamp);
            contents.offsets_are_consecutive &= record.offset_delta == i64::from(index);
        }
        if !rest.is_empty() {
            return Err(RecordsError::from(MalformedRecord("bytes follow the last one")).into());
        }
        if rejections.is_empty() { Ok(contents) } else { Err(AppendError::Rejected(rejections)) }
    }

    fn rejection(
        &self,
        batch: &Batch,
        record: &RawRecord<'_>,
        timestamp: Timestamp,
        wall: Timestamp,
    ) -> Option<Rejection> {
        if self.config.compact && record.key.is_none() {
            return Some(Rejection::NoKey);
        }
        if self.config.log_append_time || timestamp == NO_TIMESTAMP {
            return batch.has_log_append_time().then_some(Rejection::ClaimsLogAppendTime);
        }
        // Against the clients' clock, or pausing the cluster's would refuse honest records.
        let age = wall.0.saturating_sub(timestamp.0);
        let out_of_range = age > self.config.message_timestamp_before_max_ms
            || age.saturating_neg() > self.config.message_timestamp_after_max_ms;
        out_of_range.then_some(Rejection::TimestampOutOfRange(timestamp.0))
    }
}

fn rebuild(batch: &Batch, compression: Compression) -> Result<Draft<'static>, AppendError> {
    let refuse = |why| Err(AppendError::CannotRecompress(why));
    match batch.producer() {
        None if batch.is_transactional() => {
            return refuse("it is transactional and has no producer id");
        }
        Some(producer) if producer.epoch.0 == -1 => {
            return refuse("it has a producer id and no epoch");
        }
        _ => {}
    }
    let builder = BatchBuilder {
        transactional: batch.is_transactional(),
        compression,
        ..BatchBuilder::default()
    };
    let mut draft = builder.draft(&batch.records()?);
    draft.set::<{ at::RECORD_COUNT - at::PRODUCER_ID }>(
        at::PRODUCER_ID,
        batch.field(at::PRODUCER_ID),
    );
    Ok(draft)
}
