//! The faults of one episode: arming each as a rule, and acting when it fires.

use server::Fault;

use super::driver::Driver;
use super::harms::Ending;
use super::rest::Rest;
use super::stage::{Firing, Stage};
use crate::schedule::{Episode, Exchange, Harm, Injection, Point};
use crate::trace::Fact;

/// Below this version of TxnOffsetCommit, Kafka turns TRANSACTION_ABORTABLE into an error that is
/// fatal to clients, and the restart would hide a missing rewind.
const ABORTABLE_OFFSETS_VERSION: i16 = 4;

pub struct Chain {
    links: Vec<ChainedFault>,
    /// The version of TxnOffsetCommit that the app uses.
    offsets_version: i16,
}

struct ChainedFault {
    fault: Injection,
    rule: String,
    /// The instance whose requests its rule waits for, once it has been armed.
    victim: Option<usize>,
    /// How often it has yet to fire.
    left: u64,
    /// The first process that it hit.
    first_hit: Option<harness::ProcessId>,
}

impl Chain {
    /// `first` numbers its rules, whose names show in the events.
    pub fn new(episode: &Episode, first: usize, offsets_version: i16) -> Self {
        let link = |(fault, number): (&Injection, usize)| ChainedFault {
            fault: fault.clone(),
            rule: format!("#{number}"),
            victim: None,
            left: fault.repeat + 1,
            first_hit: None,
        };
        Self { links: episode.faults.iter().zip(first..).map(link).collect(), offsets_version }
    }

    /// How many of its faults have been done in full.
    pub fn fired(&self) -> usize {
        self.links.iter().filter(|link| link.left == 0).count()
    }

    pub fn is_complete(&self) -> bool {
        self.fired() == self.links.len()
    }

    /// An error goes out at once, so the fault after it must be waiting already.
    pub fn arm(&mut self, stage: &mut Stage) -> anyhow::Result<()> {
        for link in self.links.iter_mut().filter(|link| link.left > 0) {
            let error = error(&link.fault, self.offsets_version);
            if link.victim.is_none() {
                let Some(&victim) = stage.serving.get(link.fault.instance) else { break };
                let rule = matching(&link.rule, &link.fault).skip(link.fault.skip);
                let rule = rule.listener(stage.supervisor.instances[victim].listener.0);
                stage.command(match error {
                    Some(error) => rule.times(link.left).error(error),
                    // Its requests to the other brokers must wait too.
                    None => rule.always().hold(),
                })?;
                link.victim = Some(victim);
            }
            if error.is_none() {
                break;
            }
        }
        Ok(())
    }

    pub fn disarm(&self, stage: &mut Stage) {
        self.links.iter().for_each(|link| stage.release(&link.rule));
        stage.firings.clear();
    }

    /// Inflicts each fault that fires, until the app is at rest.
    pub fn await_rest(&mut self, driver: &mut Driver) -> anyhow::Result<()> {
        loop {
            driver.await_rest_or(Rest::Wave, |stage| !stage.firings.is_empty())?;
            match driver.stage.firings.pop_front() {
                Some(firing) => self.follow(driver, &firing)?,
                None => return Ok(()),
            }
        }
    }

    fn follow(&mut self, driver: &mut Driver, firing: &Firing) -> anyhow::Result<()> {
        let Some(position) = self.links.iter().position(|link| *link.rule == *firing.rule) else {
            return Ok(());
        };
        let is_early = self.links[..position].iter().any(|link| link.left > 0);
        let (link, stage) = (&mut self.links[position], &mut driver.stage);
        let Some(victim) = link.victim.filter(|_| link.left > 0) else { return Ok(()) };
        let answers = error(&link.fault, self.offsets_version).is_some();
        if !answers && (is_early || !stage.supervisor.is_running(firing.process)) {
            stage.let_pass(&link.rule);
            return Ok(());
        }
        let committed = stage.progress.committed.clone();
        stage.trace.moments[firing.moment].fact = Some(Fact::Struck(link.fault.clone(), committed));
        stage.progress.stir();
        link.left -= 1;
        let first_hit = *link.first_hit.get_or_insert(firing.process);
        driver.forgive();
        if answers {
            // An app that exits on this error would only do the same again, slowly.
            if first_hit != firing.process {
                link.left = 0;
                driver.stage.release(&link.rule);
            }
            return Ok(());
        }

        let rule = link.rule.clone();
        let ending = driver.inflict(link.fault.harm, &rule, victim)?;
        let stage = &mut driver.stage;
        if matches!(ending, Ending::NoEffect) {
            // It stays spent and unfinished, and so the faults after it never come.
            stage.trace.moments[firing.moment].fact = None;
            (link.left, link.rule) = (u64::MAX, String::new());
        } else if link.left > 0 {
            (link.victim, link.fault.skip) = (None, 0);
            link.rule.push('+');
        }
        self.arm(stage)?;
        if matches!(ending, Ending::Discard | Ending::Restart) {
            stage.discard(&rule);
        }
        stage.release(&rule);
        if matches!(ending, Ending::Restart) {
            stage.start(victim)?;
        }
        stage.progress.stir();
        Ok(())
    }
}

fn matching(name: &str, fault: &Injection) -> Fault {
    let on = |api| Fault::new(name, api);
    let rule = match fault.at.exchange() {
        Exchange::Fetch => on("Fetch"),
        Exchange::Begin => on("AddPartitionsToTxn,AddOffsetsToTxn,Produce,TxnOffsetCommit"),
        Exchange::Write => on("Produce"),
        Exchange::TransactionalWrite => on("Produce").transactional_id("*"),
        Exchange::Offsets => on("TxnOffsetCommit,OffsetCommit"),
        Exchange::TransactionalOffsets => on("TxnOffsetCommit"),
        Exchange::Commit => on("EndTxn").commits(),
        Exchange::Abort => on("EndTxn").aborts(),
        Exchange::OffsetFetch => on("OffsetFetch"),
        Exchange::InitProducer => on("InitProducerId"),
        Exchange::JoinGroup => on("JoinGroup"),
    };
    let rule = fault.topic.iter().fold(rule, Fault::topic);
    if matches!(fault.at, Point::After(_)) { rule.after() } else { rule }
}

/// For a harm that is only an answer.
fn error(fault: &Injection, offsets_version: i16) -> Option<&'static str> {
    let is_old = fault.at.exchange() == Exchange::TransactionalOffsets
        && offsets_version < ABORTABLE_OFFSETS_VERSION;
    match fault.harm {
        // Old clients abort on this too. Unlike ILLEGAL_GENERATION it promises no rebalance.
        Harm::Refuse if is_old => Some("GROUP_AUTHORIZATION_FAILED"),
        Harm::Refuse => Some("TRANSACTION_ABORTABLE"),
        Harm::TimeOut => Some("REQUEST_TIMED_OUT"),
        Harm::Fail => Some("UNKNOWN_SERVER_ERROR"),
        _ => None,
    }
}
