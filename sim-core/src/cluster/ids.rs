//! The ids that the cluster hands out.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use uuid::Uuid;

use crate::model::{Name, ProducerId};

/// Every id that the cluster makes up, all decided by the seed.
#[derive(Clone, Debug)]
pub(crate) struct Ids {
    random: fastrand::Rng,
    pub cluster_id: Name,
    pub next_producer_id: ProducerId,
}

impl Ids {
    pub fn new(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let cluster_id = URL_SAFE_NO_PAD.encode(random_uuid(&mut random)).into();
        Self { random, cluster_id, next_producer_id: ProducerId(0) }
    }

    pub fn uuid(&mut self) -> Uuid {
        random_uuid(&mut self.random)
    }
}

/// The top bit is clear, so that in base64 it never starts with a dash and reads as a flag.
fn random_uuid(random: &mut fastrand::Rng) -> Uuid {
    uuid::Builder::from_random_bytes((random.u128(..) >> 1).to_be_bytes()).into_uuid()
}
