//! DeleteTopics. Version 5 adds error messages, and 6 takes a topic's id in place of its name.

use std::collections::BTreeSet;

use kafka_protocol::messages::delete_topics_response::DeletableTopicResult;
use kafka_protocol::messages::{DeleteTopicsRequest, DeleteTopicsResponse, TopicName};
use uuid::Uuid;

use super::{
    Failure, about_topics, check_request_size, check_timeout, outcome, refuse_all, repeated,
};
use crate::api::prelude::*;
use crate::replication::Topic;

/// A topic as the request names it. The id is nil if it gives none.
type Target<'a> = (Option<&'a TopicName>, Uuid);

impl Api for DeleteTopicsRequest {
    const ERRORS: &[ResponseError] = super::CONTROLLER_ERRORS;

    fn handle(self, cluster: &mut Cluster, call: &Call) -> Progress<Self::Response> {
        let checked = check_enabled(cluster, call).and(check_timeout(self.timeout_ms));
        if let Err(failure) = checked.and(check_request_size(targets(&self).count())) {
            return refuse_all(&self, cluster, call, &failure);
        }
        let mut results = Vec::new();
        for (result, doomed) in resolve_all(&self, cluster) {
            if let (Ok(()), Some(name)) = (&doomed, &result.name) {
                cluster.delete_topic(name);
            }
            let (code, mut message) = outcome(cluster, call, &doomed);
            if code == ResponseError::UnknownTopicOrPartition.code() {
                message = Some("This server does not host this topic-partition.".into());
            }
            results.push(result.with_error_code(code).with_error_message(message));
        }
        Reply(DeleteTopicsResponse::default().with_responses(results))
    }

    fn refuse(&self, error: ResponseError, _version: i16) -> Self::Response {
        let results = targets(self).map(|target| result(target).with_error_code(error.code()));
        DeleteTopicsResponse::default().with_responses(results.collect())
    }

    fn succeeded(response: &Self::Response) -> bool {
        response.responses.iter().any(|topic| topic.error_code == 0)
    }

    fn subject(&self, cluster: &Cluster) -> Subject {
        about_topics(targets(self).filter_map(|(name, id)| match name {
            Some(name) => Some(name.as_str()),
            None => Some(&*cluster.topics().by_id(id)?.name),
        }))
    }
}

fn check_enabled(cluster: &Cluster, call: &Call) -> Result<(), Failure> {
    let error = match call.version {
        _ if cluster.settings().delete_topic_enable => return Ok(()),
        ..3 => ResponseError::InvalidRequest,
        _ => ResponseError::TopicDeletionDisabled,
    };
    Err(Failure::new(error, "delete.topic.enable is false"))
}

fn targets(request: &DeleteTopicsRequest) -> impl Iterator<Item = Target<'_>> {
    let names = request.topic_names.iter().map(|name| (Some(name), Uuid::nil()));
    names.chain(request.topics.iter().map(|topic| (topic.name.as_ref(), topic.topic_id)))
}

/// The reply's entries, each with whether its topic is to go. A topic that is asked for twice,
/// even once by name and once by id, stays.
fn resolve_all<'a>(
    request: &'a DeleteTopicsRequest,
    cluster: &Cluster,
) -> Vec<(DeletableTopicResult, Result<(), Failure>)> {
    let repeated = repeated(targets(request));
    let by_id: BTreeSet<Uuid> = targets(request).filter(|t| t.0.is_none()).map(|t| t.1).collect();
    let by_name: BTreeSet<Uuid> = targets(request)
        .filter(|target| target.1.is_nil() && !repeated.contains(target))
        .filter_map(|(name, _)| Some(cluster.topics().get(name?)?.id))
        .collect();
    let mut answered = BTreeSet::new();
    let resolve = |target: Target<'a>| {
        let failure = match (target.0, find(target, cluster)) {
            (name, _) if name.is_some() != target.1.is_nil() => {
                Failure::invalid_request("a topic needs either its name or its id, and not both")
            }
            _ if repeated.contains(&target) => {
                answered.insert(target).then(|| Failure::repeated("a topic"))?
            }
            (_, Err(failure)) => failure,
            (None, Ok(topic)) if by_name.contains(&topic.id) => return None,
            (name, Ok(topic)) => {
                let is_twice = name.is_some() && by_id.contains(&topic.id);
                let doomed = if is_twice { Err(Failure::repeated(&topic.name)) } else { Ok(()) };
                return Some((result((Some(&text(&topic.name)), topic.id)), doomed));
            }
        };
        Some((result(target), Err(failure)))
    };
    targets(request).filter_map(resolve).collect()
}

fn find<'a>((name, id): Target, cluster: &'a Cluster) -> Result<&'a Topic, Failure> {
    let unknown_id = || Failure::new(ResponseError::UnknownTopicId, "no topic has that id");
    match name {
        Some(name) => cluster.topics().get(name).ok_or_else(|| Failure::unknown_topic(name)),
        None => cluster.topics().by_id(id).ok_or_else(unknown_id),
    }
}

fn result((name, id): Target) -> DeletableTopicResult {
    DeletableTopicResult::default().with_name(name.cloned()).with_topic_id(id)
}
