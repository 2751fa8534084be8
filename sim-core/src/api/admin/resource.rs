//! The things that have settings, as the config APIs name them.

use super::Failure;
use crate::model::{Call, NodeId, Subject};
use crate::replication::check_topic_name;

pub(super) const TOPIC: i8 = 2;
pub(super) const BROKER: i8 = 4;
pub(super) const BROKER_LOGGER: i8 = 8;
pub(super) const CLIENT_METRICS: i8 = 16;
pub(super) const GROUP: i8 = 32;

pub(super) const TYPES: [i8; 5] = [TOPIC, BROKER, BROKER_LOGGER, CLIENT_METRICS, GROUP];

#[derive(Clone, Copy, Debug)]
pub(super) enum Resource<'a> {
    Topic(&'a str),
    /// `None` is the default for the whole cluster.
    Broker(Option<NodeId>),
    /// A node's Java loggers, of which there are none.
    Loggers,
    Group(&'a str),
}

impl<'a> Resource<'a> {
    /// The topic or group need not exist.
    pub fn parse(resource_type: i8, name: &'a str, call: &Call) -> Result<Self, Failure> {
        match resource_type {
            TOPIC => Ok(check_topic_name(name).map(|()| Self::Topic(name))?),
            BROKER if name.is_empty() => Ok(Self::Broker(None)),
            BROKER => this_node(name, call).map(|node| Self::Broker(Some(node))),
            BROKER_LOGGER => this_node(name, call).map(|_| Self::Loggers),
            GROUP if name.is_empty() => Err(Failure::invalid_request("the group id is empty")),
            GROUP => Ok(Self::Group(name)),
            CLIENT_METRICS => Err(Failure::invalid_request("fencepost collects no client metrics")),
            _ => Err(unknown_type(resource_type)),
        }
    }
}

pub(super) fn unknown_type(resource_type: i8) -> Failure {
    Failure::invalid_request(format!("there is no resource type {resource_type}"))
}

/// A node answers only for its own settings.
fn this_node(name: &str, call: &Call) -> Result<NodeId, Failure> {
    let wrong = || Failure::invalid_request(format!("this is node {}, not {name:?}", call.node));
    name.parse().ok().filter(|&node| node == call.node).ok_or_else(wrong)
}

/// `resources` are types and names.
pub(super) fn subject<'a>(resources: impl Iterator<Item = (i8, &'a str)>) -> Subject {
    let mut subject = Subject::default();
    for (resource_type, name) in resources {
        match resource_type {
            TOPIC => subject.topics.push(name.into()),
            GROUP => subject.group = Some(name.into()),
            _ => {}
        }
    }
    subject
}
