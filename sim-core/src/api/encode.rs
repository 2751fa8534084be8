//! From a response to its frame.

use bytes::BufMut;
use kafka_protocol::messages::ResponseHeader;
use kafka_protocol::protocol::{Encodable, HeaderVersion};

use crate::model::Frame;

/// Guessing costs less than having the codec add a reply up before it writes it.
const USUAL_REPLY_BYTES: usize = 256;

pub(super) fn encode<R: Encodable + HeaderVersion>(
    correlation_id: i32,
    response: &R,
    version: i16,
) -> Result<Frame, String> {
    let header = ResponseHeader::default().with_correlation_id(correlation_id);
    let mut bytes = Vec::with_capacity(USUAL_REPLY_BYTES);
    bytes.put_u32(0);
    header
        .encode(&mut bytes, R::header_version(version))
        .and_then(|()| response.encode(&mut bytes, version))
        .map_err(|error| format!("the reply cannot be encoded at v{version}: {error}"))?;
    let size = bytes.len() - 4;
    (&mut bytes[..4]).put_u32(size as u32);
    Ok(Frame { first: bytes.into(), rest: Vec::new(), shared_size: 0 })
}
