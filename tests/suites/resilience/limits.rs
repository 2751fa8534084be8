use kafka_protocol::ResponseError::{
    self, InvalidTopicException, MessageTooLarge, PolicyViolation,
};
use kafka_protocol::messages::create_topics_request::CreatableTopic;
use kafka_protocol::messages::metadata_request::MetadataRequestTopic;
use kafka_protocol::messages::{
    ApiVersionsRequest, CreateTopicsRequest, InitProducerIdRequest, MetadataRequest,
};
use sim_core::{Compression, Record};

use crate::Broker;
use crate::raw::{batch_of, checked, text, zeros};

const MAX_MESSAGE_BYTES: usize = 1_048_588;

fn create_topic(broker: &Broker, name: &str, partitions: i32) -> Result<(), ResponseError> {
    let topic = CreatableTopic::default()
        .with_name(text(name))
        .with_num_partitions(partitions)
        .with_replication_factor(1);
    let request = CreateTopicsRequest::default().with_topics(vec![topic]);
    checked(broker.connect().call(7, &request).unwrap().topics[0].error_code)
}

#[test]
fn large_valid_requests_work() {
    let broker = &mut Broker::start(&[]);
    let topics = (0..5000).map(|number| {
        MetadataRequestTopic::default().with_name(Some(text(format!("topic-{number}"))))
    });
    let metadata = MetadataRequest::default().with_topics(Some(topics.collect()));
    let mut connection = broker.connect();
    connection.call(12, &metadata).unwrap();
    let created = connection
        .call(12, &metadata)
        .unwrap()
        .topics
        .iter()
        .filter(|topic| topic.error_code == 0)
        .count();
    assert_eq!(created, 5000);

    let overhead = zeros(1_000_000, Compression::None).len() - 1_000_000;
    let sizes = [MAX_MESSAGE_BYTES, MAX_MESSAGE_BYTES + 1];
    assert_eq!(
        sizes.map(|size| connection.produce(zeros(size - overhead, Compression::None))),
        [Ok(()), Err(MessageTooLarge)]
    );

    let headers = vec![("same".into(), None); 100_000];
    assert_eq!(
        connection.produce(batch_of(Record { headers, ..Record::default() }, Compression::Lz4)),
        Ok(())
    );
    assert_eq!(
        [249, 250].map(|length| create_topic(broker, &"n".repeat(length), 1)),
        [Ok(()), Err(InvalidTopicException)]
    );

    let mut init = InitProducerIdRequest::default()
        .with_transactional_id(Some(text("i".repeat(32_767))))
        .with_transaction_timeout_ms(1);
    init.unknown_tagged_fields.insert(50_000, vec![0xff; 300].into());
    assert_eq!(connection.call(5, &init).unwrap().error_code, 0);
    broker.assert_healthy();
}

#[test]
fn full_store_refuses_writes_and_keeps_what_it_has() {
    let broker = &mut Broker::start(&["fencepost.max.stored.bytes=2500000"]);
    let mut connection = broker.connect();
    assert_eq!(
        [(); 3].map(|()| connection.produce(zeros(1_000_000, Compression::None))),
        [Ok(()), Ok(()), Err(PolicyViolation)]
    );
    broker.assert_logged("fencepost.max.stored.bytes");
    assert_eq!(
        connection.produce(zeros(1_000_000, Compression::None)),
        Err(PolicyViolation),
        "nothing was dropped to make room"
    );
    broker.assert_healthy();
}

#[test]
fn partitions_past_the_limit_are_refused() {
    let broker = &mut Broker::start(&["fencepost.max.partitions=200"]);
    assert_eq!(create_topic(broker, "many", 200), Err(PolicyViolation));
    broker.assert_logged("fencepost.max.partitions");
    assert_ne!(create_topic(broker, "vast", i32::MAX), Ok(()));
    assert_eq!(create_topic(broker, "few", 10), Ok(()));
    broker.assert_healthy();
}

#[test]
fn connections_past_the_limit_are_closed() {
    let broker = &mut Broker::start(&["max.connections=20"]);
    let mut connections: Vec<_> = (0..30).map(|_| broker.connect()).collect();
    let served = connections
        .iter_mut()
        .filter_map(|connection| connection.call(0, &ApiVersionsRequest::default()))
        .count();
    assert!((10..20).contains(&served), "{served} were served beside the healthy client");
    broker.assert_logged("max.connections");
    broker.assert_healthy();
}
