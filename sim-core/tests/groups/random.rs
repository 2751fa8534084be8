//! Members of both protocols come, go and fall silent at random, while the harness checks the
//! invariants after every step.

use fastrand::Rng;
use kafka_protocol::messages::{JoinGroupRequest, SyncGroupRequest};
use serde_json::json;

use crate::broker::{Broker, Pending};
use crate::harness::codes::*;
use crate::members::{Classic, Modern, text};

const INSTANCES: [Option<&str>; 4] = [None, None, Some("x"), Some("y")];

#[derive(Default)]
struct Waiting {
    joins: Vec<(usize, Pending<JoinGroupRequest>)>,
    syncs: Vec<Pending<SyncGroupRequest>>,
}

impl Waiting {
    /// Hands each answered join to its member.
    fn collect(&mut self, kafka: &mut Broker, classics: &mut [Classic]) {
        self.syncs.retain(|sync| kafka.try_answer(sync).is_none());
        self.joins.retain(|(index, join)| {
            let Some(answer) = kafka.try_answer(join) else {
                return true;
            };
            let member = &mut classics[*index];
            let keeps_id =
                [0, REBALANCE_IN_PROGRESS, MEMBER_ID_REQUIRED].contains(&answer.error_code);
            member.request.member_id = if keeps_id { answer.member_id } else { text("") };
            member.generation = answer.generation_id;
            false
        });
    }
}

fn beat(kafka: &mut Broker, member: &mut Modern, random: &mut Rng) {
    if random.u8(..4) == 0 {
        member.at_epoch(random.i32(-2..0)).error(kafka);
    } else if member.try_beat(kafka).is_err() {
        member.request.member_epoch = 0;
        member.request.topic_partitions = Some(Vec::new());
    }
}

fn disturb(kafka: &mut Broker, random: &mut Rng) {
    let command = match random.u8(..4) {
        0 => json!({"evict": {"group": "eos", "member": "test-*"}}),
        1 => json!({"rebalance": {"group": "eos"}}),
        2 => json!({"move-coordinator": {"group": "eos", "node": random.i32(1..=3)}}),
        _ => return kafka.pass(random.u64(..40_000)),
    };
    // It is refused when there is nobody to evict, or nowhere to move.
    let _ = kafka.harness().try_command(command);
}

#[test]
fn every_waiting_request_is_answered_and_every_silent_member_goes() {
    for seed in 0..25 {
        let random = &mut Rng::with_seed(seed);
        let kafka = &mut Broker::simulated(3, |it| it.offsets_topic_num_partitions = 1);
        let mut waiting = Waiting::default();
        let mut classics = INSTANCES.map(|instance| {
            let mut member = Classic::new(kafka);
            member.request.group_instance_id = instance.map(text);
            member
        });
        let mut moderns = [("a", None), ("b", Some("x"))].map(|(id, instance)| {
            let mut member = Modern::new(kafka, id);
            member.request.instance_id = instance.map(text);
            member
        });
        for _ in 0..100 {
            let index = random.usize(..classics.len());
            let member = &classics[index];
            match random.u8(..10) {
                0..3 => waiting.joins.push((index, kafka.park(&member.request, random.i16(5..=9)))),
                3..5 => {
                    let request = member.sync_request(kafka, &[(member, &[0, 1])]);
                    waiting.syncs.push(kafka.park(&request, 4));
                }
                5 => _ = member.heartbeat(kafka),
                6 => _ = member.leave(kafka),
                7 | 8 if seed % 2 == 0 => beat(kafka, &mut moderns[index % 2], random),
                _ => disturb(kafka, random),
            }
            waiting.collect(kafka, &mut classics);
        }
        kafka.pass(400_000);
        waiting.collect(kafka, &mut classics);
        assert_eq!((waiting.joins.len(), waiting.syncs.len()), (0, 0), "seed {seed}");
        let groups = kafka.harness().cluster.view().groups;
        assert!(groups.iter().all(|group| group.state == "Empty"), "seed {seed}: {groups:?}");
    }
}
