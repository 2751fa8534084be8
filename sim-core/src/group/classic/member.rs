//! A member of a classic group.

use std::collections::BTreeSet;
use std::time::Duration;

use bytes::Bytes;

use crate::group::context::{Context, Duty};
use crate::group::{Client, GroupError, Identity, hash_order};
use crate::model::{Call, Name};

/// An assignment strategy that a member offers, with what the leader needs to know for it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Protocol {
    pub name: Name,
    pub metadata: Bytes,
}

#[derive(Clone, Debug)]
pub(crate) struct ClassicMember {
    pub who: Identity,
    pub client: Client,
    pub session_timeout: Duration,
    pub rebalance_timeout: Duration,
    /// In order of preference.
    pub protocols: Vec<Protocol>,
    pub assignment: Bytes,
    /// It has not been in any generation yet.
    pub(super) is_new: bool,
    pub(super) join: Option<Call>,
    pub(super) sync: Option<Call>,
}

impl AsRef<Identity> for ClassicMember {
    fn as_ref(&self) -> &Identity {
        &self.who
    }
}

impl ClassicMember {
    pub fn new(who: Identity, client: Client) -> Self {
        Self {
            who,
            client,
            session_timeout: Duration::ZERO,
            rebalance_timeout: Duration::ZERO,
            protocols: Vec::new(),
            assignment: Bytes::new(),
            is_new: false,
            join: None,
            sync: None,
        }
    }

    pub fn metadata(&self, protocol: &str) -> Option<&Bytes> {
        self.protocols.iter().find(|each| *each.name == *protocol).map(|each| &each.metadata)
    }

    pub(super) fn is_waiting(&self) -> bool {
        self.join.is_some() || self.sync.is_some()
    }

    pub(super) fn renew_session(&self, cx: &mut Context, group: &Name) {
        cx.demand(group, &self.who.member_id, Duty::Heartbeat, self.session_timeout);
    }

    pub(super) fn refuse_parked(
        &mut self,
        cx: &mut Context,
        group: &Name,
        answered_id: Name,
        error: &GroupError,
    ) {
        if let Some(call) = self.join.take() {
            cx.answer_join(call, group, answered_id, Err(error.clone()));
        }
        if let Some(call) = self.sync.take() {
            cx.answer_sync(call, group, Err(error.clone()));
        }
    }
}

/// The names that occur in every one of the offers.
fn common<'a>(offers: impl Iterator<Item = &'a [Protocol]> + Clone) -> BTreeSet<&'a str> {
    let count = offers.clone().count();
    let names = offers.flat_map(|offer| BTreeSet::from_iter(offer.iter().map(|each| &*each.name)));
    let tally = hash_order::tally(names);
    tally.into_iter().filter(|&(_, offered)| offered == count).map(|(name, _)| name).collect()
}

/// Whether a newcomer offers a protocol that all the members offer too.
pub(in crate::group) fn shares_a_protocol<'a>(
    newcomer: &'a [Protocol],
    members: impl Iterator<Item = &'a [Protocol]> + Clone,
) -> bool {
    !common(members.chain([newcomer])).is_empty()
}

/// Each member votes for its favourite among the protocols that all of them offer.
pub(super) fn vote<'a>(members: impl Iterator<Item = &'a ClassicMember> + Clone) -> Option<Name> {
    let offers = members.map(|member| &member.protocols[..]);
    let candidates = common(offers.clone());
    let votes = offers.filter_map(|offer| {
        offer.iter().map(|each| &*each.name).find(|name| candidates.contains(name))
    });
    hash_order::most_voted(votes).map(Name::from)
}
