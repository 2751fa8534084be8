//! The program as a member of a group, beside scripted members or alone.

use sim_core::Command;

use super::gate::Gate;
use super::program::Program;
use super::role::Role;
use super::state::Play;
use crate::format::{Action, Join};
use crate::names::Kind;
use crate::run::{Going, Run};

impl Play<'_> {
    pub(super) fn has_scripted_peers(&self, run: &Run, role: &Role) -> bool {
        run.file.actions().any(|action| {
            matches!(&action.value, Action::Join(Join { by, .. })
                if self.role(by).is_none() && run.file.actors[by].group_id.as_deref() == role.group)
        })
    }

    /// Whether a scripted actor is a member of the program's group.
    pub(super) fn shares_group(&self, run: &Run, actor: &str) -> bool {
        let group = run.file.actors[actor].group_id.as_deref();
        let is_peer = |role: &Role| role.group == group && role.does.contains(&"join");
        run.has_joined(actor) && self.roles.iter().any(is_peer)
    }

    pub(super) fn await_join<'f>(
        &mut self,
        run: &mut Run<'f>,
        role: &Role,
        join: &'f Join,
    ) -> Going {
        self.program.open(&[Gate::Member])?;
        self.evict_scripted(run, join.without.iter().map(|it| it.as_str()));
        let ids = self.ids(&run.names, role);
        let awaited = format!("a place in its group as {}", role.actor);
        let place = |it: &Program| it.members().pop();
        let (group, _) = self.program.wait(&awaited, ids.passing(&[]), place)?;
        role.group.iter().for_each(|own| run.names.choose(Kind::Group, own, &group));
        let is_stable = |it: &Program| it.supervisor.holdings.groups[&group].state == "Stable";
        if !is_stable(&self.program) {
            run.rejoin_around(join)?;
        }
        let has_place = |it: &Program| (is_stable(it) && place(it).is_some()).then_some(());
        self.program.wait(&awaited, ids.passing(&[]), has_place)?;
        run.confirm(format!("{} (your program) is a member of group {group}", role.actor))
    }

    pub(super) fn scripted_join<'f>(
        &mut self,
        run: &mut Run<'f>,
        action: &'f Action,
        join: &Join,
    ) -> Going {
        self.evict_scripted(run, join.without.iter().map(|it| it.as_str()));
        if join.without.iter().any(|it| self.role(it).is_some()) {
            self.stall_and_evict()?;
        }
        let group = run.file.actors[&join.by].group_id.as_deref().unwrap_or_default();
        let group = run.names.real(Kind::Group, group);
        self.program.catch_up();
        // A program that stood at a gate would never get to its next poll, and so never rejoin.
        let takes_part = self.program.members().iter().any(|(own, _)| **own == group);
        let opened = self.program.open(if takes_part { &Gate::PRODUCING } else { &[] })?;
        let joined = run.perform(action);
        self.program.shut(opened).and(joined)
    }

    /// Like a stalled member, the program does not learn that it is out until it is refused.
    pub(super) fn stall_and_evict(&mut self) -> Going {
        self.program.shut([Gate::Member])?;
        self.program.evict()
    }

    /// In real time their sessions would take minutes to end.
    pub(super) fn evict_scripted<'a>(&mut self, run: &Run, actors: impl Iterator<Item = &'a str>) {
        for actor in actors.filter(|it| self.role(it).is_none()) {
            let group = run.file.actors[actor].group_id.as_deref().unwrap_or_default();
            let (group, member) = (run.names.real(Kind::Group, group), Some(actor.to_owned()));
            // It may be out already.
            let _ = self.program.command(Command::Evict { group, member });
        }
    }

    /// The program is asked to end, as in a deployment, and is started again when it is needed.
    pub(super) fn await_leave(&mut self, run: &mut Run, role: &Role) -> Going {
        self.program.instance().ask_to_end();
        let awaited = format!("that {} leaves its group when it is stopped", role.actor);
        self.program.wait(&awaited, |_, _, _| true, |it| it.members().is_empty().then_some(()))?;
        self.program.kill()?;
        self.memory.initialized.clear();
        run.confirm(format!("{} (your program) is stopped, and leaves its group", role.actor))
    }
}
