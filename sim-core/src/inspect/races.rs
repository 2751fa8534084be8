//! Reads that came just too early to see what their client had been told was done.

use std::time::Duration;

use crate::cluster::{Cluster, Lag, LostRace, Read};

/// Long enough for a test to fail and ask why.
const RECENT: Duration = Duration::from_secs(30);

/// Each with the partition, group or topic that it is about.
pub(super) fn lost_races(cluster: &Cluster) -> impl Iterator<Item = (String, String)> {
    let now = cluster.clock().now();
    cluster.lost_races().filter(move |race| now.since(race.at) <= RECENT).map(in_words)
}

fn in_words(LostRace { at, client, lag, read }: &LostRace) -> (String, String) {
    let (about, asked, remedy) = match read {
        Read::Partition(id, isolation) => (
            id.to_string(),
            format!("read {id} as {isolation}"),
            "poll until the records are there",
        ),
        Read::Offset(group, id) => (
            group.to_string(),
            format!("was given the old offset of group {group} on {id}"),
            "a consumer that starts there processes records twice. Its OffsetFetch must set require_stable",
        ),
        Read::Topic(name) => (name.to_string(), format!("asked for topic {name}"), "ask again"),
    };
    let cause = match lag {
        Lag::Markers(id) => {
            format!("{id} had ended its transaction, but the markers were not written yet")
        }
        Lag::Replication(_) => {
            "a write without acks=all was acknowledged, but not replicated yet".into()
        }
        Lag::Topic(_) => "it was created, but the node had not heard of it yet".into(),
    };
    let text = format!(
        "At {at}, client {client:?} {asked}, and lost a race: {cause}. Kafka has the same race, so {remedy}. \
         --marker-delay 0s takes it away."
    );
    (about, text)
}
