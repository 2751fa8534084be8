//! Finding a group's members, under either protocol.

use std::collections::BTreeMap;
use std::net::IpAddr;

use super::GroupError;
use crate::model::{MemberView, Name, Origin, TopicPartition};

/// Who a member is, or says it is.
#[derive(Clone, Debug)]
pub(crate) struct Identity {
    /// Empty until the coordinator has given one.
    pub member_id: Name,
    /// Makes the member static: it keeps its place when it restarts with a new member id.
    pub instance_id: Option<Name>,
}

impl Identity {
    pub(super) fn view(&self, client_id: &Name, assignment: Vec<TopicPartition>) -> MemberView {
        let Self { member_id, instance_id } = self.clone();
        MemberView { member_id, instance_id, client_id: client_id.clone(), assignment }
    }
}

/// The program behind a member.
#[derive(Clone, Debug, Default)]
pub(crate) struct Client {
    pub id: Name,
    /// As Java prints an address: after a slash, and with no zeros left out.
    pub host: Name,
}

impl From<&Origin> for Client {
    fn from(origin: &Origin) -> Self {
        let address = match origin.host.to_canonical() {
            IpAddr::V4(address) => address.to_string(),
            IpAddr::V6(address) => address.segments().map(|part| format!("{part:x}")).join(":"),
        };
        Self { id: origin.client_id.clone(), host: format!("/{address}").into() }
    }
}

/// A group's members, by member id and by instance id.
#[derive(Clone, Debug)]
pub(super) struct Roster<Member> {
    members: BTreeMap<Name, Member>,
    holders: BTreeMap<Name, Name>,
}

impl<Member> Default for Roster<Member> {
    fn default() -> Self {
        Self { members: BTreeMap::new(), holders: BTreeMap::new() }
    }
}

impl<Member: AsRef<Identity>> Roster<Member> {
    pub fn len(&self) -> usize {
        self.members.len()
    }

    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    pub fn ids(&self) -> impl Iterator<Item = &Name> {
        self.members.keys()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Member> + Clone {
        self.members.values()
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Member> {
        self.members.values_mut()
    }

    pub fn get(&self, id: &str) -> Option<&Member> {
        self.members.get(id)
    }

    pub fn get_mut(&mut self, id: &str) -> Option<&mut Member> {
        self.members.get_mut(id)
    }

    /// Whoever has `who`'s instance id, under any member id.
    pub fn holder(&self, who: &Identity) -> Option<&Member> {
        self.members.get(self.holders.get(who.instance_id.as_ref()?)?)
    }

    pub fn find_by_id(&self, id: &Name) -> Result<&Member, GroupError> {
        self.members.get(id).ok_or_else(|| GroupError::UnknownMember(id.clone()))
    }

    /// An instance id is checked first, so that a replaced member learns that it was fenced.
    pub fn find(&self, who: &Identity) -> Result<&Member, GroupError> {
        if let Some(instance) = who.instance_id.clone() {
            match self.holder(who).map(|holder| holder.as_ref().member_id.clone()) {
                None => return Err(GroupError::UnknownInstance(instance)),
                Some(holder) if holder != who.member_id => {
                    return Err(GroupError::FencedInstance { instance, holder });
                }
                Some(_) => {}
            }
        }
        self.find_by_id(&who.member_id)
    }

    /// An operator may remove a static member by its instance id alone.
    pub fn find_leaver(&self, who: &Identity) -> Result<Name, GroupError> {
        let by_instance = self.holder(who).filter(|_| who.member_id.is_empty());
        Ok(by_instance.map_or_else(|| self.find(who), Ok)?.as_ref().member_id.clone())
    }

    pub fn insert(&mut self, member: Member) {
        let Identity { member_id, instance_id } = member.as_ref().clone();
        self.holders.extend(instance_id.map(|instance| (instance, member_id.clone())));
        self.members.insert(member_id, member);
    }

    /// For a member that is inserted again. As in Kafka it keeps its instance id, even beside a new one.
    pub fn take(&mut self, id: &str) -> Option<Member> {
        self.members.remove(id)
    }

    pub fn remove(&mut self, id: &str) -> Option<Member> {
        let member = self.take(id)?;
        if let Some(instance) = &member.as_ref().instance_id {
            self.holders.remove(instance);
        }
        Some(member)
    }

    /// Removes whoever has `who`'s instance id.
    pub fn remove_holder(&mut self, who: &Identity) -> Option<Member> {
        let id = self.holders.get(who.instance_id.as_ref()?)?.clone();
        self.remove(&id)
    }
}
