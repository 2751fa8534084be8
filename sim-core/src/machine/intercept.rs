//! The live rules: firing them, keeping what they hold, and telling those who wait.

use std::collections::BTreeMap;

use super::rule::{Interference, Rule};
use super::{Machine, Timer};
use crate::api::row_for;
use crate::control::choices::none_like;
use crate::model::{
    Answer, ApiName, Call, CallId, CommandError, EventKind, Fault, FaultView, Firing, Frame, Name,
    Output, Span, Subject,
};

const MAX_RULES: usize = 256;
const MAX_KEPT: usize = 4096;
const MAX_KEPT_BYTES: usize = 256 << 20;

#[derive(Clone, Debug, Default)]
pub(super) struct Rules {
    /// The first that fires on a request wins.
    rules: Vec<Rule>,
    /// In order of arrival. A held request outlives its connection, as one stuck in a network would.
    kept: BTreeMap<CallId, Kept>,
    kept_bytes: usize,
    /// By command id.
    waits: BTreeMap<u64, (Name, Span)>,
}

#[derive(Clone, Debug)]
struct Kept {
    rule: Name,
    call: Call,
    /// Present if the request has taken effect.
    reply: Option<Frame>,
}

impl Kept {
    fn size(&self) -> usize {
        self.call.body.len() + self.reply.as_ref().map_or(0, Frame::size)
    }
}

impl Rules {
    pub fn watch(&self, api: ApiName, after: bool) -> bool {
        self.rules.iter().any(|rule| rule.watches(api, after))
    }

    fn find(&self, name: &str) -> Result<&Rule, String> {
        let names = || self.rules.iter().map(|rule| &rule.name).collect::<Vec<_>>();
        self.rules
            .iter()
            .find(|rule| *rule.name == *name)
            .ok_or_else(|| none_like("fault", name, &names()))
    }

    fn kept_by(&self, name: &str) -> Vec<CallId> {
        self.kept.iter().filter(|(_, kept)| *kept.rule == *name).map(|(id, _)| *id).collect()
    }

    fn take(&mut self, id: CallId) -> Option<Kept> {
        self.kept.remove(&id).inspect(|kept| self.kept_bytes -= kept.size())
    }

    pub fn views(&self) -> Vec<FaultView> {
        let view = |rule: &Rule| FaultView {
            name: rule.name.clone(),
            rule: rule.to_string(),
            fired: rule.fired,
            held: self.kept_by(&rule.name).len(),
        };
        self.rules.iter().map(view).collect()
    }
}

impl Machine {
    /// Returns whether a rule took the request.
    pub(super) fn intercept_request(&mut self, call: &Call, subject: &Subject) -> bool {
        self.fire(call, subject, false)
            .map(|(rule, action)| self.act(rule, action, call, None))
            .is_some()
    }

    pub(super) fn intercept_reply(&mut self, call: &Call, subject: &Subject, reply: Frame) {
        match self.fire(call, subject, true) {
            Some((rule, action)) => self.act(rule, action, call, Some(reply)),
            None => self.send(call.origin.connection, Some(reply)),
        }
    }

    fn fire(
        &mut self,
        call: &Call,
        subject: &Subject,
        after: bool,
    ) -> Option<(Name, Interference)> {
        let rule = self
            .rules
            .rules
            .iter_mut()
            .find_map(|rule| rule.fires_on(call, subject, after).then_some(rule))?;
        let (name, action, effect) = (rule.name.clone(), rule.action, rule.effect());
        let firing = Box::new(Firing { fault: rule.fault.clone(), subject: subject.clone() });

        self.cluster.emit(EventKind::FaultFired {
            fault: name.clone(),
            api: call.api,
            action: effect,
            firing,
        });

        self.end_fault_waits(|waited| waited == &*name, &Ok(fired(&name)));
        Some((name, action))
    }

    fn act(&mut self, rule: Name, action: Interference, call: &Call, reply: Option<Frame>) {
        let connection = call.origin.connection;
        match action {
            Interference::Error(error) => self.proceed(call, (row_for(call).refuse)(call, error)),
            Interference::Silence => self.cluster.output(Output::Silence { connection }),
            Interference::Disconnect => self.close(connection),
            Interference::Keep { delay, disconnect } => {
                let kept = Kept { rule, call: call.clone(), reply };
                if self.rules.kept.len() >= MAX_KEPT
                    || self.rules.kept_bytes + kept.size() > MAX_KEPT_BYTES
                {
                    return self.hang_up(
                        connection,
                        "rules already hold the limit of 4096 requests or 256 MiB",
                    );
                }
                self.rules.kept_bytes += kept.size();
                self.rules.kept.insert(call.id, kept);
                if let Some(delay) = delay {
                    self.set_timer(Timer::Delayed(call.id), delay);
                }
                if disconnect {
                    self.close(connection);
                }
            }
        }
    }

    pub(super) fn end_delay(&mut self, id: CallId) {
        match self.rules.take(id) {
            Some(Kept { call, reply: Some(reply), .. }) => {
                self.send(call.origin.connection, Some(reply))
            }
            Some(Kept { call, .. }) => {
                self.serve(&Call { received_at: self.cluster.clock().host(), ..call })
            }
            None => {}
        }
    }

    pub(super) fn add_fault(&mut self, fault: Fault) -> Result<String, String> {
        if self.rules.find(&fault.name).is_ok() {
            return Err(format!("fault {:?} already exists; remove it first", fault.name));
        }
        if self.rules.rules.len() >= MAX_RULES {
            return Err(format!("there are already {MAX_RULES} faults, which is the limit"));
        }
        let rule = Rule::new(fault, self.cluster.nodes(), self.cluster.config().seed)?;
        let message = format!("added fault {}: {rule}", rule.name);
        self.rules.rules.push(rule);
        Ok(message)
    }

    pub(super) fn release_fault(&mut self, name: &str, discard: bool) -> Result<String, String> {
        self.rules.find(name)?;
        let kept = self.rules.kept_by(name);
        for &id in &kept {
            self.timers.cancel(&Timer::Delayed(id));
            if !discard {
                self.end_delay(id);
            } else if let Some(Kept { call, .. }) = self.rules.take(id) {
                self.close(call.origin.connection);
            }
        }
        Ok(format!(
            "{} {} held by fault {name}",
            if discard { "discarded" } else { "released" },
            kept.len()
        ))
    }

    pub(super) fn remove_fault(&mut self, name: &str) -> Result<String, String> {
        let fired = self.rules.find(name)?.fired;
        self.release_fault(name, false)?;
        self.rules.rules.retain(|rule| *rule.name != *name);
        self.cancel_fault_waits(|waited| waited == name, "the fault was removed before it fired");
        Ok(match fired {
            0 => format!("removed fault {name}, which never fired"),
            _ => format!("removed fault {name}"),
        })
    }

    /// `None` if the answer comes later.
    pub(super) fn wait_for_fault(
        &mut self,
        command: u64,
        name: &str,
        timeout: Span,
    ) -> Result<Option<Answer>, String> {
        if self.rules.find(name)?.fired > 0 {
            return Ok(Some(fired(name)));
        }
        self.rules.waits.insert(command, (name.into(), timeout));
        self.set_timer(Timer::FaultWait(command), timeout.0);
        Ok(None)
    }

    pub(super) fn give_up_fault_wait(&mut self, id: u64) {
        if let Some((name, timeout)) = self.rules.waits.remove(&id) {
            let result = Err(CommandError::NeverFired { name: name.to_string(), timeout });
            self.cluster.output(Output::CommandResult { id, result });
        }
    }

    pub(super) fn cancel_fault_waits(&mut self, of_fault: impl Fn(&str) -> bool, why: &str) {
        self.end_fault_waits(of_fault, &Err(CommandError::Refused(why.into())));
    }

    fn end_fault_waits(
        &mut self,
        of_fault: impl Fn(&str) -> bool,
        result: &Result<Answer, CommandError>,
    ) {
        for (id, _) in self.rules.waits.extract_if(.., |_, (name, _)| of_fault(name)) {
            self.timers.cancel(&Timer::FaultWait(id));
            self.cluster.output(Output::CommandResult { id, result: result.clone() });
        }
    }
}

fn fired(name: &str) -> Answer {
    Answer::Done { message: format!("fault {name} has fired") }
}
