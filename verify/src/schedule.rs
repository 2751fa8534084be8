//! What is done to the app in one run, as data. These types are the file of `--save` and `--replay`.

use std::fmt::{self, Display, Formatter};
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, ensure};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

const VERSION: u64 = 1;
const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_TIMES: u64 = 100;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Schedule {
    pub version: Version,
    /// Of the cluster.
    #[serde(default)]
    pub seed: u64,
    #[serde(default)]
    pub input: Input,
    #[serde(default, skip_serializing_if = "is_default")]
    pub aborted_input: bool,
    pub episodes: Vec<Episode>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(into = "u64", try_from = "u64")]
pub struct Version;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Input {
    /// The user's records, or about 30 with a key each.
    #[default]
    Short,
    /// A few waves in which keys come again.
    RepeatedKeys,
    /// Enough such waves for many episodes.
    Long,
    /// Thousands of records, most of which are there when the app starts.
    Backlog,
}

/// Faults that follow one another, each while the app recovers from the one before. The next
/// episode waits until the damage is final.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Episode {
    #[serde(default, skip_serializing_if = "is_default")]
    pub when: When,
    pub faults: Vec<Injection>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum When {
    /// Before the app starts, so its group has no committed offset.
    Start,
    /// With the next wave of input.
    #[default]
    Midway,
    /// With the very last input record.
    End,
}

/// One fault: a request to wait for, and what happens when it comes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct Injection {
    pub at: Point,
    #[serde(rename = "do")]
    pub harm: Harm,
    /// For a write, a commit or a fetch. Any topic if there is none.
    #[serde(default, skip_serializing_if = "is_default")]
    pub topic: Option<String>,
    /// How many such requests pass first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub skip: u64,
    /// How often it happens again at once.
    #[serde(default, skip_serializing_if = "is_default")]
    pub repeat: u64,
    /// Which of the running instances is hit, from 0.
    #[serde(default, skip_serializing_if = "is_default")]
    pub instance: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Point {
    /// The request has not taken effect.
    Before(Exchange),
    /// It has, and the app has not been told.
    After(Exchange),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Exchange {
    Fetch,
    /// Whichever request begins a transaction, or the first write where there are none.
    Begin,
    Write,
    TransactionalWrite,
    /// TxnOffsetCommit or OffsetCommit.
    Offsets,
    TransactionalOffsets,
    Commit,
    Abort,
    /// It asks for its committed offsets, to start or to rewind.
    OffsetFetch,
    InitProducer,
    JoinGroup,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Harm {
    Kill,
    /// Waits long enough for an auto-commit first.
    LateKill,
    Sigterm,
    /// An error after which the transaction must abort.
    Refuse,
    /// An error after which the client sends the write again.
    TimeOut,
    /// An error after which it gives the write up, although that is stored.
    Fail,
    Disconnect,
    Delay,
    Fence,
    FenceAndDisconnect,
    ExpireTransaction,
    Evict,
    Zombie,
    JoinAndLeave,
    RollingRestart,
    MoveLeaders,
    MoveCoordinators,
    CrashBroker,
    SlowMarkers,
    RebalanceDuringMarkers,
    RebalanceTwiceDuringMarkers,
}

impl Schedule {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let read = || io::read_to_string(File::open(path)?.take(MAX_FILE_BYTES + 1));
        let text = read().with_context(|| format!("cannot read {}", path.display()))?;
        Self::parse(&text).with_context(|| path.display().to_string())
    }

    fn parse(text: &str) -> anyhow::Result<Self> {
        ensure!(text.len() as u64 <= MAX_FILE_BYTES, "a schedule may have at most 1 MiB");
        let schedule: Self = serde_json::from_str(text.trim_start_matches('\u{feff}'))?;
        ensure!(schedule.fault_count() > 0, "it has no fault, so it would prove nothing");
        for (number, episode) in (1..).zip(&schedule.episodes) {
            ensure!(!episode.faults.is_empty(), "episode {number} has no faults");
            match episode.when {
                When::Start => ensure!(number == 1, "only the first episode can be at the start"),
                When::End => ensure!(
                    number == schedule.episodes.len(),
                    "only the last episode can be at the end"
                ),
                When::Midway => {}
            }
        }
        Ok(schedule)
    }

    pub fn faults(&self) -> impl Iterator<Item = &Injection> {
        self.episodes.iter().flat_map(|episode| &episode.faults)
    }

    /// Aborted input counts as one.
    pub fn fault_count(&self) -> usize {
        self.faults().count().max(self.aborted_input.into())
    }
}

impl Injection {
    pub const fn new(at: Point, harm: Harm) -> Self {
        Self { at, harm, topic: None, skip: 0, repeat: 0, instance: 0 }
    }
}

impl Point {
    pub fn exchange(self) -> Exchange {
        let (Self::Before(exchange) | Self::After(exchange)) = self;
        exchange
    }
}

impl Harm {
    /// Whether Kafka can do this there, and a correct app survive it.
    pub fn fits(self, point: Point) -> bool {
        use {Exchange::*, Point::*};
        match self {
            Self::Refuse => matches!(point, Before(TransactionalWrite | TransactionalOffsets)),
            Self::TimeOut => matches!(point.exchange(), Write | TransactionalWrite),
            Self::Fail => matches!(point, After(Write | TransactionalWrite)),
            // Later, the successor would wait for the zombie's offsets, whose commit is then right.
            Self::Zombie => point == Before(Begin),
            Self::SlowMarkers
            | Self::RebalanceDuringMarkers
            | Self::RebalanceTwiceDuringMarkers => point == Before(Commit),
            _ => true,
        }
    }

    /// Whether the process that it hits is gone afterwards.
    pub fn ends_process(self) -> bool {
        use Harm::*;
        matches!(self, Kill | LateKill | Sigterm | Zombie | RollingRestart)
    }
}

impl Display for Schedule {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let episode = |episode: &Episode| {
            let when = match episode.when {
                When::Start => "at the start, ",
                When::Midway => "",
                When::End => "with the last input, ",
            };
            let faults: Vec<_> = episode.faults.iter().map(ToString::to_string).collect();
            format!("{when}{}", faults.join("; then "))
        };
        let aborted = self.aborted_input.then(|| "aborted input is mixed in".to_owned());
        let all: Vec<_> = aborted.into_iter().chain(self.episodes.iter().map(episode)).collect();
        let text = all.join("; later, ");
        let (first, rest) = text.split_at(text.len().min(1));
        write!(f, "{}{rest}", first.to_uppercase())
    }
}

impl Display for Injection {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let side = if matches!(self.at, Point::Before(_)) { "before" } else { "after" };
        let exchange = match self.at.exchange() {
            Exchange::Fetch => "a fetch",
            Exchange::Begin => "a transaction's first request",
            Exchange::Write | Exchange::TransactionalWrite => "a write",
            Exchange::Offsets | Exchange::TransactionalOffsets => "offsets arrive",
            Exchange::Commit => "a commit",
            Exchange::Abort => "an abort",
            Exchange::OffsetFetch => "the committed offsets are read",
            Exchange::InitProducer => "a producer is initialized",
            Exchange::JoinGroup => "the group is joined",
        };
        write!(f, "{side} {exchange}")?;
        if let Some(topic) = self.topic.as_ref().filter(|_| self.at.exchange() != Exchange::Commit)
        {
            write!(f, " ({topic})")?;
        }
        f.write_str(match self.harm {
            Harm::Kill => ", the app is killed",
            Harm::LateKill => ", the request hangs and the app is killed",
            Harm::Sigterm => ", the app gets SIGTERM",
            Harm::Refuse => ", the request is refused",
            Harm::TimeOut => ", the app is told that it timed out",
            Harm::Fail => ", the app is told that it failed",
            Harm::Disconnect => ", the connection closes",
            Harm::Delay => ", 6 seconds pass",
            Harm::Fence => ", a rival takes the transactional id",
            Harm::FenceAndDisconnect => ", a rival takes the id and the connection closes",
            Harm::ExpireTransaction => ", the transaction times out",
            Harm::Evict => ", the app loses its place in the group",
            Harm::Zombie => ", the app freezes until another instance has taken over",
            Harm::JoinAndLeave => ", another instance joins and later leaves",
            Harm::RollingRestart => ", the instances are restarted in turn",
            Harm::MoveLeaders => ", every partition gets a new leader",
            Harm::MoveCoordinators => ", the coordinators move",
            Harm::CrashBroker => ", a broker dies and comes back",
            Harm::SlowMarkers => ", its markers are held back",
            Harm::RebalanceDuringMarkers => ", its markers wait for a rebalance",
            Harm::RebalanceTwiceDuringMarkers => ", its markers wait for two rebalances",
        })?;
        if self.repeat > 0 { write!(f, ", {} times in a row", self.repeat + 1) } else { Ok(()) }
    }
}

impl From<Version> for u64 {
    fn from(_: Version) -> Self {
        VERSION
    }
}

impl TryFrom<u64> for Version {
    type Error = String;

    fn try_from(version: u64) -> Result<Self, String> {
        let refusal =
            || format!("this fencepost reads schedules of version {VERSION}, not {version}");
        (version == VERSION).then_some(Self).ok_or_else(refusal)
    }
}

impl Serialize for Injection {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, serializer)
    }
}

/// Checks while it reads, so that a refusal has a line.
impl<'de> Deserialize<'de> for Injection {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let fault = Self::deserialize(deserializer)?;
        if !fault.harm.fits(fault.at) {
            let [harm, at] = [serde_json::json!(fault.harm), serde_json::json!(fault.at)];
            Err(Error::custom(format!("{harm} cannot be done at {at}")))
        } else if fault.repeat >= MAX_TIMES {
            Err(Error::custom(format!("`repeat` must be under {MAX_TIMES}")))
        } else {
            Ok(fault)
        }
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Users keep such files, so this text must always be read.
    const VERSION_1: &str = r#"{"version": 1, "seed": 7, "input": "repeated-keys", "episodes": [
        {"when": "start", "faults": [
            {"at": {"before": "transactional-offsets"}, "do": "refuse", "repeat": 2},
            {"at": {"after": "write"}, "do": "kill", "topic": "out", "skip": 1, "instance": 1}
        ]}]}"#;

    #[test]
    fn a_file_of_version_1_is_read_and_written_back_the_same() {
        let saved = format!("\u{feff}{}\r\n", VERSION_1.replace('\n', "\r\n"));
        let schedule = Schedule::parse(&saved).unwrap();
        let written: serde_json::Value = serde_json::from_str(VERSION_1).unwrap();
        assert_eq!(serde_json::json!(schedule), written);
        assert_eq!(
            schedule.to_string(),
            "At the start, before offsets arrive, the request is refused, 3 times in a row; then \
             after a write (out), the app is killed"
        );
    }

    #[test]
    fn a_mistake_is_refused_with_its_line_and_cause() {
        for (right, wrong, cause, line) in [
            (r#""version": 1"#, r#""version": 2"#, "version 1, not 2", 1),
            ("kill", "kil", "unknown variant `kil`", 4),
            ("skip", "skp", "unknown field `skp`", 4),
            ("transactional-offsets", "commit", r#""refuse" cannot be done"#, 4),
            (": 2", ": 2000", "under 100", 4),
        ] {
            let error = Schedule::parse(&VERSION_1.replace(right, wrong)).unwrap_err().to_string();
            assert!(error.contains(cause) && error.contains(&format!("line {line}")), "{error}");
        }
        assert!(Schedule::parse(r#"{"version": 1, "episodes": []}"#).is_err());
    }
}
