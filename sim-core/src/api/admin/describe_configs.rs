//! DescribeConfigs. Version 3 adds types and documentation, of which we have none to send.

use std::collections::BTreeSet;

use kafka_protocol::messages::describe_configs_request::DescribeConfigsResource;
use kafka_protocol::messages::describe_configs_response::{
    DescribeConfigsResourceResult as Entry, DescribeConfigsResult, DescribeConfigsSynonym,
};
use kafka_protocol::messages::{DescribeConfigsRequest, DescribeConfigsResponse};
use kafka_protocol::protocol::Encodable;

use super::describe_log_dirs::LOG_DIR;
use super::resource::{self, Resource};
use super::{Failure, refuse_all};
use crate::api::prelude::*;
use crate::model::settings::{BROKER, Flag, Kind, Scope, Source};

/// A request can ask for one resource again and again, at thousands of times its own size.
const MAX_REPLY_BYTES: usize = 64 << 20;

/// A resource takes work even if few of its settings are asked for.
const MIN_RESULT_BYTES: usize = 1024;

impl Api for DescribeConfigsRequest {
    const ERRORS: &[ResponseError] = &[
        ResponseError::UnknownTopicOrPartition,
        ResponseError::TopicAuthorizationFailed,
        ResponseError::ClusterAuthorizationFailed,
        ResponseError::InvalidRequest,
        ResponseError::UnknownServerError,
    ];

    fn handle(self, cluster: &mut Cluster, call: &Call) -> Progress<Self::Response> {
        let mut types = self.resources.iter().map(|wanted| wanted.resource_type);
        if let Some(unknown) = types.find(|wanted| !resource::TYPES.contains(wanted)) {
            return refuse_all(&self, cluster, call, &resource::unknown_type(unknown));
        }
        let mut response = DescribeConfigsResponse::default();
        let mut size = 0;
        for wanted in &self.resources {
            let result = match describe(wanted, self.include_synonyms, cluster, call) {
                Ok(entries) => result(wanted, 0).with_configs(entries),
                Err(failure) => refusal(wanted, &failure, cluster, call),
            };
            size += result.compute_size(call.version).unwrap_or(0).max(MIN_RESULT_BYTES);
            if size > MAX_REPLY_BYTES {
                let reason = format!("the reply would pass {MAX_REPLY_BYTES} bytes: ask for less");
                return refuse_all(&self, cluster, call, &Failure::invalid_request(reason));
            }
            response.results.push(result);
        }
        Reply(response)
    }

    fn refuse(&self, error: ResponseError, _version: i16) -> Self::Response {
        let results = self.resources.iter().map(|wanted| result(wanted, error.code()));
        DescribeConfigsResponse::default().with_results(results.collect())
    }

    fn subject(&self, _cluster: &Cluster) -> Subject {
        resource::subject(self.resources.iter().map(|r| (r.resource_type, &*r.resource_name)))
    }
}

fn describe(
    wanted: &DescribeConfigsResource,
    with_synonyms: bool,
    cluster: &Cluster,
    call: &Call,
) -> Result<Vec<Entry>, Failure> {
    let resource = Resource::parse(wanted.resource_type, &wanted.resource_name, call)?;
    let (given, node) = (&cluster.settings().given, Some(call.node));
    let with_facts;
    let scope = match resource {
        Resource::Topic(name) => {
            let topic = cluster.topics().known_to(call.node, name);
            let topic = topic.ok_or_else(|| Failure::unknown_topic(name))?;
            given.topic(node, &topic.config.overrides)
        }
        Resource::Broker(_) => {
            with_facts = given.with_facts(node_facts(cluster, call));
            with_facts.broker(node)
        }
        Resource::Group(group) => given.group(node, given.of_group(group)),
        Resource::Loggers => return Ok(Vec::new()),
    };
    let mut names = match resource {
        Resource::Broker(None) => given.altered(None).keys().map(String::as_str).collect(),
        _ => scope.names(),
    };
    let keys: BTreeSet<&str> = wanted.configuration_keys.iter().flatten().map(|k| &**k).collect();
    names.retain(|name| keys.is_empty() || keys.contains(name));
    Ok(names.into_iter().map(|name| entry(&scope, resource, name, with_synonyms)).collect())
}

/// What a Kafka node would have in its properties file.
fn node_facts(cluster: &Cluster, call: &Call) -> [(&'static str, String); 7] {
    let listener =
        format!("PLAINTEXT://{}", cluster.nodes().address(call.node, call.origin.listener));
    [
        ("advertised.listeners", listener.clone()),
        ("broker.id", call.node.to_string()),
        ("controller.listener.names", "CONTROLLER".to_owned()),
        ("listeners", listener),
        ("log.dirs", LOG_DIR.to_owned()),
        ("node.id", call.node.to_string()),
        ("process.roles", "broker".to_owned()),
    ]
}

fn entry<'a>(scope: &Scope<'a>, resource: Resource, name: &'a str, with_synonyms: bool) -> Entry {
    let mut synonyms = scope.synonyms(name);
    let value = if let Resource::Broker(None) = resource {
        synonyms.retain(|synonym| synonym.source == Source::Cluster);
        synonyms.first().map(|synonym| synonym.value.to_owned())
    } else {
        scope.value(name)
    };
    let kind = scope.definition(name).map(|definition| definition.kind);
    // A name that Kafka does not know might be a plugin's password.
    let is_sensitive = kind.is_none_or(|kind| kind == Kind::Password);
    let is_dynamic = BROKER.get(name).is_some_and(|definition| definition.is(Flag::Dynamic));
    let source = synonyms.first().map_or(Source::Default, |strongest| strongest.source);
    let shown = value.filter(|_| !is_sensitive).map(Into::into);
    let synonyms = synonyms.iter().filter(|_| with_synonyms).map(|synonym| {
        let value = match synonym.source {
            Source::Topic | Source::Group => shown.clone(),
            _ => (!is_sensitive).then(|| text(synonym.value)),
        };
        DescribeConfigsSynonym::default()
            .with_name(text(synonym.name))
            .with_value(value)
            .with_source(synonym.source as i8)
    });
    Entry::default()
        .with_name(text(name))
        .with_synonyms(synonyms.collect())
        .with_value(shown)
        .with_read_only(matches!(resource, Resource::Broker(_)) && !is_dynamic)
        .with_config_source(source as i8)
        .with_is_sensitive(is_sensitive)
        .with_config_type(kind.map_or(0, |kind| kind as i8))
        .with_documentation(None)
}

fn refusal(
    wanted: &DescribeConfigsResource,
    failure: &Failure,
    cluster: &mut Cluster,
    call: &Call,
) -> DescribeConfigsResult {
    let (code, message) = failure.report_with_message(cluster, call);
    match failure.error {
        // Kafka leaves the message empty.
        ResponseError::UnknownTopicOrPartition => result(wanted, code),
        _ => result(wanted, code).with_error_message(message),
    }
}

fn result(wanted: &DescribeConfigsResource, error_code: i16) -> DescribeConfigsResult {
    DescribeConfigsResult::default()
        .with_resource_type(wanted.resource_type)
        .with_resource_name(wanted.resource_name.clone())
        .with_error_code(error_code)
}
