//! The page in Chromium, on a cluster with a thousand partitions and transactional ids.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use fencepost_tests::toolchain;

use crate::brokers::{Broker, Running, not_installed};
use crate::client::Client;
use crate::workloads::{MEGABYTE, repeat, small_batch};
use crate::writes::Producer;

pub const NAME: &str = "page";

const PARTITIONS: usize = 1000;
const STEADY_PER_SECOND: f64 = 1000.0;
const ROUNDS: usize = 5;
/// Long enough to hold several of the page's polls.
const ROUND: Duration = Duration::from_secs(5);

pub struct PageFigures {
    pub percent_of_rate_lost: f64,
    pub steady_per_second: f64,
    /// From a key press until the next frame is drawn.
    pub median_response_ms: f64,
    pub slowest_response_ms: f64,
    /// The script's heap after a collection: a fifth of the way in, and at the end.
    pub heap_megabytes: [f64; 2],
}

pub fn measure(duration: Duration) -> Result<PageFigures> {
    let running = Broker::Fencepost.start()?;
    let mut traffic = Traffic::new(&running)?;
    let mut tab = Tab::new(&running)?;

    // They take turns, so that a change in the machine's load falls on both.
    let mut losses = Vec::new();
    for _ in 0..ROUNDS {
        let mut rate_after = |order| -> Result<f64> {
            tab.ask(order)?;
            Ok(repeat(ROUND, || traffic.commit())?.1)
        };
        let (closed, open) = (rate_after("close")?, rate_after("open")?);
        losses.push(100.0 * (1.0 - open / closed));
    }
    losses.sort_by(f64::total_cmp);

    tab.ask("type")?;
    traffic.steadily(duration / 5)?;
    let early = tab.ask("heap")?;
    let steady_per_second = traffic.steadily(duration - duration / 5)?;
    Ok(PageFigures {
        percent_of_rate_lost: losses[ROUNDS / 2],
        steady_per_second,
        median_response_ms: tab.ask("median")?,
        slowest_response_ms: tab.ask("slowest")?,
        heap_megabytes: [early / MEGABYTE, tab.ask("heap")? / MEGABYTE],
    })
}

/// One producer for each partition, which take turns.
struct Traffic {
    client: Client,
    producers: Vec<Producer>,
    turn: usize,
}

impl Traffic {
    fn new(running: &Running) -> Result<Self> {
        let mut client = Client::connect(running)?;
        let producers = (0..PARTITIONS).map(|_| {
            let topic = client.create_topic(1)?;
            Producer::new(&mut client, &topic)
        });
        Ok(Self { producers: producers.collect::<Result<_>>()?, client, turn: 0 })
    }

    fn commit(&mut self) -> Result<()> {
        self.turn = (self.turn + 1) % PARTITIONS;
        self.producers[self.turn].commit(&mut self.client, &small_batch()).map(drop)
    }

    /// Gives the rate that it kept.
    fn steadily(&mut self, duration: Duration) -> Result<f64> {
        let mut due = Instant::now();
        let paced = repeat(duration, || {
            due += Duration::from_secs_f64(1.0 / STEADY_PER_SECOND);
            thread::sleep(due.saturating_duration_since(Instant::now()));
            self.commit()
        });
        Ok(paced?.1)
    }
}

/// `measured.js`, which answers each order with a number, and ends when its input does.
struct Tab {
    node: Child,
    answers: Lines<BufReader<ChildStdout>>,
}

impl Tab {
    fn new(running: &Running) -> Result<Self> {
        let mut node = toolchain::node("tests/suites/page/browser").map_err(not_installed)?;
        node.env("CHROMIUM", toolchain::program("chromium").map_err(not_installed)?);
        node.arg("measured.js").arg(running.control.as_ref().context("no control port")?);
        let mut node = node.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let answers = BufReader::new(node.stdout.take().expect("output is piped")).lines();
        Ok(Self { node, answers })
    }

    fn ask(&mut self, order: &str) -> Result<f64> {
        writeln!(self.node.stdin.as_mut().expect("input is piped"), "{order}")?;
        Ok(self.answers.next().context("the browser has ended")??.parse()?)
    }
}

impl Drop for Tab {
    fn drop(&mut self) {
        // Waiting closes its input first.
        self.node.wait().ok();
    }
}
