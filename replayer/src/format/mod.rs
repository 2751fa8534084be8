//! The scenario file. It is a public contract: add to it, and never change what a key means.
//!
//! Doc comments on these types are the descriptions in `scenarios/schema.json`.

mod action;
mod source;
mod values;

use std::collections::HashSet;

pub use action::*;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sim_core::{Isolation, Span, TopicPartition};
pub use source::{Mistake, Source};
pub use values::{Acks, At, Expected, Millis, OrNone, Protocol, Text, setting};

pub const TRANSACTION_VERSION: &str = "transaction.version";

/// A story about Kafka, told in steps that act, expect and explain.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
#[schemars(title = "fencepost scenario")]
pub struct File {
    /// The version of this format. Default: 1.
    #[serde(default, rename = "version")]
    _version: values::FormatVersion,
    /// One line that names the story.
    pub title: String,
    /// What the story is about.
    #[serde(default)]
    pub summary: String,
    /// What to remember from it.
    #[serde(default)]
    pub takeaway: String,
    /// What to do when you meet it in production.
    #[serde(default)]
    pub in_production: String,
    /// The client settings that matter to it.
    #[serde(default)]
    pub client_settings: Vec<ClientSetting>,
    /// Links to public reports of it.
    #[serde(default)]
    pub sources: Vec<values::WebAddress>,
    /// The number of nodes. Default: 3.
    pub brokers: Option<At<u16>>,
    /// Broker settings under Kafka's names, as for `--set`.
    #[serde(default)]
    pub settings: IndexMap<At<String>, Text>,
    /// The topics to create, by name.
    #[serde(default)]
    pub topics: IndexMap<At<String>, Topic>,
    /// The clients, by name. An actor's name is its `client.id`.
    #[serde(default)]
    pub actors: IndexMap<At<String>, Actor>,
    /// The story, in order.
    pub steps: At<Vec<Step>>,
}

/// A client setting that readers of the story should know.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ClientSetting {
    /// Kafka's name for it.
    pub name: String,
    /// Why it matters here.
    pub why: String,
    /// Where it is documented.
    pub link: Option<values::WebAddress>,
}

/// A topic.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Topic {
    /// Default: 1.
    #[serde(default = "one")]
    pub partitions: i32,
    /// Default: 3. Capped at the number of brokers.
    #[serde(default = "three")]
    pub replicas: i16,
    /// Topic settings under Kafka's names.
    #[serde(default)]
    pub config: IndexMap<String, Text>,
}

/// A producer, a consumer or both.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Actor {
    /// Makes it a transactional producer. Actors may share one.
    #[serde(rename = "transactional.id")]
    pub transactional_id: Option<String>,
    /// Milliseconds, or a duration such as `5s`. Default: 60000.
    #[serde(rename = "transaction.timeout.ms")]
    pub transaction_timeout_ms: Option<Millis>,
    /// The transaction protocol that it speaks. Default: the cluster's `transaction.version`.
    pub protocol: Option<Protocol>,
    /// Default: true, unless `acks` is 1.
    #[serde(rename = "enable.idempotence")]
    pub enable_idempotence: Option<bool>,
    /// Default: all.
    #[serde(default)]
    pub acks: values::Acks,
    /// The group whose offsets it starts from and commits.
    #[serde(rename = "group.id")]
    pub group_id: Option<String>,
    /// Makes it a static member.
    #[serde(rename = "group.instance.id")]
    pub group_instance_id: Option<String>,
    /// Default: read_uncommitted, as in the Java client.
    #[serde(rename = "isolation.level", default = "read_uncommitted")]
    pub isolation_level: Isolation,
    /// Where it starts without a committed offset. Default: earliest.
    #[serde(rename = "auto.offset.reset", default)]
    pub auto_offset_reset: OffsetReset,
    /// Default: 500.
    #[serde(rename = "max.poll.records")]
    pub max_poll_records: Option<std::num::NonZeroUsize>,
    /// How long a rebalance waits for it. Default: 300000.
    #[serde(rename = "max.poll.interval.ms")]
    pub max_poll_interval_ms: Option<Millis>,
    /// Default: 45000.
    #[serde(rename = "session.timeout.ms")]
    pub session_timeout_ms: Option<Millis>,
}

/// An end of the log.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum OffsetReset {
    #[default]
    Earliest,
    Latest,
}

/// One beat of the story.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Step {
    /// A few words that name it.
    pub title: String,
    /// When the page's player shows it. Default: 6s after the step before.
    pub at: Option<At<Span>>,
    /// What happens and why.
    #[serde(default)]
    pub say: String,
    /// Actions and expectations, in order.
    #[serde(rename = "do")]
    pub actions: At<Vec<At<Action>>>,
}

fn one() -> i32 {
    1
}

fn three() -> i16 {
    3
}

fn read_uncommitted() -> Isolation {
    Isolation::ReadUncommitted
}

impl Actor {
    pub fn is_idempotent(&self) -> bool {
        self.enable_idempotence.unwrap_or(self.acks == values::Acks::ALL)
    }

    pub fn transaction_timeout_ms(&self) -> i32 {
        self.transaction_timeout_ms.map_or(60_000, |it| it.0)
    }
}

impl File {
    /// The crash of a node is short for a control.
    fn spelled_out(mut self) -> Self {
        for action in self.steps.value.iter_mut().flat_map(|step| &mut step.actions.value) {
            if let Action::Crash(Crash { by: None, node: Some(node) }) = action.value {
                action.value = Action::Control(sim_core::Command::Crash { node }.into());
            }
        }
        self
    }

    pub fn actions(&self) -> impl Iterator<Item = &At<Action>> {
        self.steps.iter().flat_map(|step| step.actions.iter())
    }

    /// The actors that poll.
    pub fn readers(&self) -> HashSet<&str> {
        let polls = self.actions().filter(|action| matches!(action.value, Action::Poll(_)));
        polls.filter_map(|poll| Some(poll.by()?.as_str())).collect()
    }

    /// Whether it does things to the cluster that no client can.
    pub fn needs_control(&self) -> bool {
        self.settings.keys().any(|name| name.as_str() != TRANSACTION_VERSION)
            || self.actions().any(|action| matches!(action.value, Action::Control(_)))
    }

    /// The partitions of `topic`, or of every topic, narrowed to one number if that is given.
    pub fn partitions(&self, topic: Option<&str>, number: Option<i32>) -> Vec<TopicPartition> {
        (self.topics.iter())
            .filter(|(name, _)| topic.is_none_or(|topic| topic == name.as_str()))
            .flat_map(|(name, topic)| {
                (0..topic.partitions).map(|index| TopicPartition::new(name.as_str(), index))
            })
            .filter(|partition| number.is_none_or(|number| number == partition.partition))
            .collect()
    }

    /// When each step is shown.
    pub fn playback_times(&self) -> impl Iterator<Item = std::time::Duration> {
        self.steps.iter().scan(Default::default(), |next, step| {
            let at = step.at.as_ref().map_or(*next, |at| at.value.0);
            *next = at + std::time::Duration::from_secs(6);
            Some(at)
        })
    }
}

impl Default for Topic {
    fn default() -> Self {
        Self { partitions: one(), replicas: three(), config: IndexMap::new() }
    }
}

impl Topic {
    pub fn replicas(&self, brokers: usize) -> i16 {
        self.replicas.min(brokers.try_into().unwrap_or(i16::MAX))
    }

    pub fn settings(&self) -> impl Iterator<Item = (String, String)> {
        self.config.iter().map(|(name, value)| (name.clone(), setting(name, &value.0)))
    }

    /// The command that creates it as `name`.
    pub fn command(&self, name: &str, brokers: usize) -> sim_core::Command {
        sim_core::Command::CreateTopic {
            topic: name.to_owned(),
            partitions: Some(self.partitions),
            replicas: Some(self.replicas(brokers)),
            config: self.settings().collect(),
        }
    }
}

/// The JSON Schema of the format, for editors.
pub fn schema() -> String {
    let generator = schemars::generate::SchemaSettings::draft07().into_generator();
    format!("{:#}\n", generator.into_root_schema_for::<File>().to_value())
}
