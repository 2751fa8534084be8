//! Topic settings: sound and unsound values, changed and described.

use anyhow::Result;
use serde_json::{Value, json};

use super::Generator;

const TOPIC: i8 = 2;

/// These change how a produce is answered or stored.
const ACTING: [(&str, &str); 10] = [
    ("cleanup.policy", "compact"),
    ("cleanup.policy", "compact,delete"),
    ("message.timestamp.type", "LogAppendTime"),
    ("message.timestamp.type", "LogAppendTime"),
    ("max.message.bytes", "500"),
    ("min.insync.replicas", "2"),
    ("message.timestamp.before.max.ms", "60000"),
    ("message.timestamp.after.max.ms", "0"),
    ("compression.type", "uncompressed"),
    ("compression.type", "producer"),
];

/// None of these lets Kafka's background threads delete anything within a history.
const OTHERS: [(&str, &str); 20] = [
    ("cleanup.policy", "delete"),
    ("cleanup.policy", "shred"),
    ("cleanup.policy", ""),
    ("cleanup.policy", "delete, delete"),
    ("retention.ms", "-1"),
    ("retention.ms", " 86400000 "),
    ("retention.ms", "-2"),
    ("retention.ms", "soon"),
    ("retention.bytes", "1000000000"),
    ("segment.bytes", "52428800"),
    ("segment.bytes", "100"),
    ("min.insync.replicas", "0"),
    ("min.cleanable.dirty.ratio", "0.250"),
    ("min.cleanable.dirty.ratio", "2"),
    ("min.compaction.lag.ms", "5000"),
    ("max.compaction.lag.ms", "4000"),
    ("unclean.leader.election.enable", "TRUE"),
    ("unclean.leader.election.enable", "yes"),
    ("message.timestamp.type", "createtime"),
    ("no.such.setting", "1"),
];

pub fn acting_setting(g: &mut Generator) -> Value {
    if g.recompresses && g.chance(70) {
        return json!({"Name": "compression.type", "Value": g.pick(&["gzip", "snappy", "lz4", "zstd"])});
    }
    let (name, value) = g.pick(&ACTING);
    json!({"Name": name, "Value": value})
}

pub fn any_setting(g: &mut Generator) -> Value {
    if g.chance(40) {
        return acting_setting(g);
    }
    let (name, value) = g.pick(&OTHERS);
    json!({"Name": name, "Value": (!g.slip(3)).then_some(value)})
}

fn resource(g: &mut Generator) -> Value {
    let kind = if g.slip(2) { g.pick(&[0, 3]) } else { TOPIC };
    json!({"ResourceType": kind, "ResourceName": g.topic_name()})
}

pub fn alter(g: &mut Generator) -> Result<()> {
    let incremental = g.chance(70);
    let mut resources = g.several(2, |g| {
        let mut resource = resource(g);
        let settings = g.several(2, |g| {
            let mut setting = any_setting(g);
            if incremental {
                setting["ConfigOperation"] = g.pick(&[0, 0, 0, 0, 1, 2, 3]).into();
            }
            setting
        });
        resource["Configs"] = settings.into();
        resource
    });
    if !incremental {
        // Kafka never answers an AlterConfigs that names a resource twice.
        resources.dedup_by_key(|resource| resource["ResourceName"].clone());
    }
    let api = if incremental { "IncrementalAlterConfigs" } else { "AlterConfigs" };
    let body = json!({"Resources": resources, "ValidateOnly": g.chance(15)});
    g.send(api, body).map(drop)
}

pub fn describe(g: &mut Generator) -> Result<()> {
    let resources = g.several(2, |g| {
        let mut resource = resource(g);
        resource["ConfigurationKeys"] = match g.rng.u32(..10) {
            0 => Value::Null,
            1 => json!([]),
            _ => g.several(4, |g| any_setting(g)["Name"].clone()).into(),
        };
        resource
    });
    let body = json!({"Resources": resources, "IncludeSynonyms": g.chance(50), "IncludeDocumentation": g.chance(10)});
    g.send("DescribeConfigs", body).map(drop)
}
