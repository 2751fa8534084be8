//! ApiVersions.

use bytes::{Buf, BytesMut};
use kafka_protocol::protocol::Decodable;

use super::*;

fn request() -> ApiVersionsRequest {
    ApiVersionsRequest::default()
        .with_client_software_name(text("test"))
        .with_client_software_version(text("1"))
}

fn range_of(reply: &ApiVersionsResponse, api: ApiKey) -> (i16, i16) {
    let row = reply.api_keys.iter().find(|row| row.api_key == api as i16).unwrap();
    (row.min_version, row.max_version)
}

#[test]
fn produce_is_advertised_from_v0_and_refused_below_v3() {
    let kafka = &mut Harness::new(1);
    assert_eq!(range_of(&kafka.call(1, 4, request()), ApiKey::Produce), (0, 13));

    let mut frame = BytesMut::from(encode(3, &produce_request(None, &plain(&["a"])), "old"));
    frame[3] = 2;
    let connection = kafka.send_frame(1, frame.freeze());
    assert_eq!(kafka.closed, [connection]);
}

#[test]
fn too_new_api_versions_request_is_answered_in_v0_with_the_range_to_use() {
    let kafka = &mut Harness::new(1);
    let mut frame = BytesMut::from(encode(4, &request(), "new"));
    frame[3] = 9;
    let connection = kafka.send_frame(1, frame.freeze());
    let mut reply = kafka.reply_frame(connection).unwrap();
    let _correlation_id = reply.get_i32();
    let body = ApiVersionsResponse::decode(&mut reply, 0).unwrap();
    assert_eq!((body.error_code, body.api_keys.len(), reply.len()), (UNSUPPORTED_VERSION, 1, 0));
    assert_eq!(range_of(&body, ApiKey::ApiVersions), (0, 4));
}

#[test]
fn finalized_feature_picks_the_protocol_and_the_ranges_stay() {
    for level in [1, 2] {
        let reply = at_level(level).call(1, 3, request());
        let feature =
            reply.finalized_features.iter().find(|f| *f.name == *"transaction.version").unwrap();
        assert_eq!((feature.min_version_level, feature.max_version_level), (level, level));
        assert_eq!(range_of(&reply, ApiKey::EndTxn), (0, 5));
        assert_eq!(range_of(&reply, ApiKey::Metadata), (0, 13));
    }
}

#[test]
fn feature_ranges_from_zero_are_hidden_from_v3() {
    let kafka = &mut Harness::new(1);
    let mut supported = |version| {
        let features = kafka.call(1, version, request()).supported_features;
        features.iter().map(|feature| feature.name.to_string()).collect::<Vec<_>>()
    };
    assert_eq!(supported(3), ["metadata.version"]);
    assert!(supported(4).contains(&"transaction.version".into()));
}

#[test]
fn metadata_creates_a_topic_and_shows_it_only_the_next_time() {
    let kafka = &mut Harness::new(1);
    let topic = metadata_request::MetadataRequestTopic::default().with_name(Some(text("new")));
    let request = MetadataRequest::default().with_topics(Some(vec![topic]));
    assert_eq!(
        [(); 2].map(|()| kafka.call(1, 12, request.clone()).topics[0].error_code),
        [UNKNOWN_TOPIC_OR_PARTITION, 0]
    );
}
