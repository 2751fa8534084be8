//! A running broker that many histories share.

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use serde_json::json;

use super::names::Names;
use super::session::Session;
use super::settle::Settler;
use super::turns::Turns;
use crate::history::{Outcome, Request, Step, Transcript, items};
use crate::protocol::{Connection, Protocol};

/// The versions to send, by API name.
pub type Versions = BTreeMap<String, RangeInclusive<i16>>;

pub struct Broker {
    pub(crate) protocol: Arc<Protocol>,
    address: String,
    /// How often each seed has been played, since each play needs names of its own.
    plays: Mutex<HashMap<u32, u32>>,
    pub(super) turns: Turns,
    /// The last value of the setting that is changed to see metadata arrive. It only rises.
    pub(super) probe_value: Mutex<i64>,
}

impl Broker {
    /// Waits until the broker at `address` has both coordinators running.
    pub fn connect(protocol: Arc<Protocol>, address: &str) -> Result<Self> {
        let broker = Self {
            protocol,
            address: address.into(),
            plays: Mutex::default(),
            turns: Turns::default(),
            probe_value: Mutex::default(),
        };
        Settler::new(&broker)?.await_coordinators()?;
        Ok(broker)
    }

    pub(super) fn open(&self) -> Result<Connection<'_>> {
        Connection::open(&self.protocol, &self.address)
    }

    /// What the broker advertises, as far as Kafka has schemas for it.
    pub(crate) fn versions(&self) -> Result<Versions> {
        let reply = self.open()?.call(&Request::new("ApiVersions", 0, json!({})))?;
        let shared = self.protocol.apis().filter_map(|(name, api)| {
            let known = api.request.valid_versions.0.as_ref()?;
            let offer = items(&reply["ApiKeys"]).iter().find(|offer| offer["ApiKey"] == api.key)?;
            let first = (offer["MinVersion"].as_i64()? as i16).max(*known.start());
            let last = (offer["MaxVersion"].as_i64()? as i16).min(*known.end());
            Some((name.clone(), first..=last))
        });
        Ok(shared.collect())
    }

    pub(crate) fn session(&self, seed: u32) -> Result<Session<'_>> {
        let play = {
            let mut plays = self.plays.lock().expect("counting cannot panic");
            *plays.entry(seed).and_modify(|plays| *plays += 1).or_default()
        };
        Session::open(self, Names::new(seed, play))
    }

    /// Plays `steps` under fresh names. `expected` only says which replies are worth waiting for.
    pub(crate) fn play(
        &self,
        seed: u32,
        steps: &[Step],
        expected: &[Outcome],
    ) -> Result<Transcript> {
        let mut session = self.session(seed)?;
        for (index, step) in steps.iter().enumerate() {
            session.play(step.clone(), expected.get(index))?;
        }
        session.finish()
    }
}
