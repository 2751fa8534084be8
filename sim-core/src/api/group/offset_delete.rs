//! OffsetDelete.

use kafka_protocol::messages::offset_delete_response::{
    OffsetDeleteResponsePartition, OffsetDeleteResponseTopic,
};
use kafka_protocol::messages::{OffsetDeleteRequest, OffsetDeleteResponse};

use super::fields::{group_subject, name};
use super::partitions::{ByTopic, Sorted, flatten, response_topics};
use super::{check_group_log, check_named_group};
use crate::api::prelude::*;

impl Api for OffsetDeleteRequest {
    const ERRORS: &[ResponseError] = errors![InvalidGroupId, GroupIdNotFound, NonEmptyGroup];

    fn handle(self, cluster: &mut Cluster, call: &Call) -> Progress<OffsetDeleteResponse> {
        let group = name(&self.group_id);
        let sorted = Sorted::new(cluster, topics(&self));
        let known: Vec<_> = sorted.known().map(|(partition, ())| partition).collect();
        let results = check_named_group(cluster, call, &group).and_then(|()| {
            check_group_log(cluster, &group)?;
            Ok(cluster.with_groups(|groups| groups.delete_offsets(&group, &known))?)
        });
        let response = OffsetDeleteResponse::default();
        let results =
            results.map_err(|failure| failure.report(cluster, call, About::group(&group)));
        if let Err(code) = results {
            return Reply(response.with_error_code(code));
        }
        let codes = sorted.answer(cluster, call, About::group(&group), results);
        let topics =
            response_topics!(codes, OffsetDeleteResponseTopic, OffsetDeleteResponsePartition);
        Reply(response.with_topics(topics))
    }

    fn refuse(&self, error: ResponseError, _: i16) -> OffsetDeleteResponse {
        OffsetDeleteResponse::default().with_error_code(error.code())
    }

    fn succeeded(response: &OffsetDeleteResponse) -> bool {
        response.topics.iter().flat_map(|topic| &topic.partitions).any(|it| it.error_code == 0)
    }

    fn subject(&self, _: &Cluster) -> Subject {
        let partitions = flatten(&topics(self)).map(|(partition, ())| (partition, None)).collect();
        Subject { partitions, ..group_subject(Some(&self.group_id)) }
    }
}

fn topics(request: &OffsetDeleteRequest) -> ByTopic<()> {
    let topics = request.topics.iter().map(|topic| {
        let partitions = topic.partitions.iter().map(|each| (each.partition_index, ()));
        (topic.name.clone(), partitions.collect())
    });
    topics.collect()
}
