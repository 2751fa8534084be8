//! A fault after checking: what it matches, and what it does.

use std::fmt;
use std::time::Duration;

use kafka_protocol::ResponseError;

use crate::api::{api_table, row_of};
use crate::control::choices::{check_listener, check_node, list};
use crate::model::{
    ApiName, Call, ErrorName, Fault, ListenerId, Name, Pattern, Span, Subject, choose,
};
use crate::replication::Nodes;

const MAX_TEXT_BYTES: usize = 1024;

#[derive(Clone, Debug)]
pub(super) struct Rule {
    pub name: Name,
    pub fault: Fault,
    apis: Vec<ApiName>,
    transactional_id: Option<Pattern>,
    group: Option<Pattern>,
    topic: Option<Pattern>,
    client_id: Option<Pattern>,
    pub action: Interference,
    /// Its own stream, so that adding another rule does not change when this one fires.
    dice: fastrand::Rng,
    matched: u64,
    pub fired: u64,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Interference {
    Error(ResponseError),
    Silence,
    Disconnect,
    /// Keeps the request or its reply: for a time, or until it is released.
    Keep {
        delay: Option<Duration>,
        disconnect: bool,
    },
}

impl Rule {
    pub fn new(fault: Fault, nodes: &Nodes, seed: u64) -> Result<Self, String> {
        check_matchers(&fault, nodes)?;
        let served = || api_table().map(|row| row.api).collect();
        let apis: Vec<ApiName> = match fault.api.trim() {
            "*" => served(),
            list => list
                .split(',')
                .map(|api| choose("API", api.trim(), served()))
                .collect::<Result<_, _>>()?,
        };
        let pattern = |text: &Option<String>| text.as_deref().map(Pattern::new);
        let seed = fault
            .name
            .bytes()
            .fold(seed, |seed, byte| seed.wrapping_mul(31).wrapping_add(byte.into()));
        Ok(Self {
            name: fault.name.as_str().into(),
            action: action(&fault, &apis)?,
            transactional_id: pattern(&fault.transactional_id),
            group: pattern(&fault.group),
            topic: pattern(&fault.topic),
            client_id: pattern(&fault.client_id),
            dice: fastrand::Rng::with_seed(seed),
            matched: 0,
            fired: 0,
            apis,
            fault,
        })
    }

    pub fn watches(&self, api: ApiName, after: bool) -> bool {
        let spent = !self.fault.always && self.fired >= self.fault.times.unwrap_or(1);
        !spent && self.fault.after == after && self.apis.contains(&api)
    }

    /// Counts the request if it matches, and says whether the rule fires on it.
    pub fn fires_on(&mut self, call: &Call, subject: &Subject, after: bool) -> bool {
        if !self.watches(call.api, after) || !self.matches(call, subject) {
            return false;
        }
        self.matched += 1;
        let fires = self.matched > self.fault.skip
            && self.fault.probability.is_none_or(|chance| self.dice.f64() < chance);
        self.fired += u64::from(fires);
        fires
    }

    fn matches(&self, call: &Call, subject: &Subject) -> bool {
        let fits = |pattern: &Option<Pattern>, name: Option<&Name>| {
            pattern.as_ref().is_none_or(|pattern| name.is_some_and(|name| pattern.matches(name)))
        };
        let fault = &self.fault;
        let partitions = subject.partitions.iter().map(|(id, _)| (&id.topic, Some(id.partition)));
        let mut places = partitions.chain(subject.topics.iter().map(|topic| (topic, None)));
        let anywhere = self.topic.is_none() && fault.partition.is_none();
        fits(&self.transactional_id, subject.transactional_id.as_ref())
            && fits(&self.group, subject.group.as_ref())
            && fits(&self.client_id, Some(&call.origin.client_id))
            && fault.node.is_none_or(|node| node == call.node)
            && fault.listener.is_none_or(|listener| ListenerId(listener) == call.origin.listener)
            && fault.outcome.is_none_or(|outcome| Some(outcome) == subject.outcome)
            && (anywhere
                || places.any(|(topic, partition)| {
                    fits(&self.topic, Some(topic))
                        && (fault.partition.is_none() || fault.partition == partition)
                }))
    }

    /// Such as "hold the request".
    pub fn effect(&self) -> String {
        let object = if self.fault.after { "reply" } else { "request" };
        match self.action {
            Interference::Error(error) if self.fault.after => {
                format!("replace the reply with {}", ErrorName::from(error))
            }
            Interference::Error(error) => format!("answer {}", ErrorName::from(error)),
            Interference::Silence => format!("swallow the {object}"),
            Interference::Disconnect => format!("drop the {object} and disconnect"),
            Interference::Keep { delay, disconnect } => {
                let keep = delay.map_or(format!("hold the {object}"), |delay| {
                    format!("delay the {object} by {}", Span(delay))
                });
                if disconnect { format!("disconnect, and {keep}") } else { keep }
            }
        }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn shown<T: ToString>(value: &Option<T>) -> Option<String> {
            value.as_ref().map(T::to_string)
        }
        let fault = &self.fault;
        write!(
            f,
            "on {}",
            if fault.api.trim() == "*" { "any request".into() } else { list(&self.apis) }
        )?;
        let matchers = [
            ("transactional id", shown(&fault.transactional_id)),
            ("group", shown(&fault.group)),
            ("topic", shown(&fault.topic)),
            ("partition", shown(&fault.partition)),
            ("client", shown(&fault.client_id)),
            ("node", shown(&fault.node)),
            ("listener", shown(&fault.listener)),
            ("outcome", shown(&fault.outcome)),
            ("skipping", shown(&Some(fault.skip).filter(|&skip| skip > 0))),
            ("probability", shown(&fault.probability)),
        ];
        for (label, value) in matchers {
            value.map_or(Ok(()), |value| write!(f, ", {label} {value}"))?;
        }
        match fault.times.unwrap_or(1) {
            _ if fault.always => write!(f, ": {}, always", self.effect()),
            1 => write!(f, ": {}, once", self.effect()),
            times => write!(f, ": {}, {times} times", self.effect()),
        }
    }
}

fn check_matchers(fault: &Fault, nodes: &Nodes) -> Result<(), String> {
    fault.node.map_or(Ok(()), |node| check_node(node, nodes))?;
    fault.listener.map_or(Ok(()), |listener| check_listener(listener, nodes))?;
    let patterns = [&fault.transactional_id, &fault.group, &fault.topic, &fault.client_id];
    let mut texts = patterns.into_iter().flatten().chain([&fault.name, &fault.api]);
    let mistake = if fault.name.is_empty() {
        "a fault needs a name"
    } else if texts.any(|text| text.len() > MAX_TEXT_BYTES) {
        "a fault's name and patterns may have at most 1024 bytes each"
    } else if fault.times == Some(0) || (fault.always && fault.times.is_some()) {
        "give either times, from 1, or always"
    } else if fault.probability.is_some_and(|chance| !(0.0..=1.0).contains(&chance)) {
        "the probability must be from 0 to 1"
    } else if fault.partition.is_some_and(|partition| partition < 0) {
        "partitions are numbered from 0"
    } else {
        return Ok(());
    };
    Err(mistake.into())
}

fn action(fault: &Fault, apis: &[ApiName]) -> Result<Interference, String> {
    let Fault { error, delay, hold, disconnect, silence, .. } = fault;
    match (error, delay.map(|span| span.0), *hold, *disconnect, *silence) {
        (Some(error), None, false, false, false) => carried_error(error.parse()?, apis).map(Interference::Error),
        (None, None, false, false, true) => Ok(Interference::Silence),
        (None, None, false, true, false) => Ok(Interference::Disconnect),
        (None, delay @ Some(_), false, disconnect, false) | (None, delay @ None, true, disconnect, false) => {
            Ok(Interference::Keep { delay, disconnect })
        }
        _ => Err("give one action: error, delay, hold, disconnect or silence (disconnect also goes with hold or delay)".into()),
    }
}

/// A code that Kafka never sends for an API would test nothing that can happen.
fn carried_error(error: ErrorName, apis: &[ApiName]) -> Result<ResponseError, String> {
    let mut carried = Err("the fault names no API".to_owned());
    for row in apis.iter().filter_map(|&api| row_of(api)) {
        carried = Ok(*row.errors.iter().find(|&&known| error == known).ok_or_else(|| {
            let choices: Vec<_> =
                row.errors.iter().map(|&known| ErrorName::from(known).to_string()).collect();
            format!("{} cannot carry {error}. Valid choices: {}", row.api, choices.join(", "))
        })?);
    }
    carried
}
