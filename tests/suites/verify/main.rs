//! `fencepost verify` on real apps: the corpus in tests/fixtures/apps, and what a user can get wrong.

mod corpus;
mod search;
mod usage;

use std::process::Command;
use std::time::Duration;

use fencepost_tests::{Finished, Missing, Process, fencepost, repo_path, toolchain};
use serde_json::Value;

/// A whole verification of a JVM app on a crowded machine.
const LIMIT: Duration = Duration::from_secs(30 * 60);

/// The properties in docs/recipes.md.
const SPRING_RECIPE: [&str; 3] = [
    "--spring.kafka.producer.transaction-id-prefix=billing-",
    "--spring.kafka.consumer.isolation-level=read_committed",
    "--spring.kafka.consumer.auto-offset-reset=earliest",
];

#[derive(Clone, Copy)]
enum Program {
    Python,
    Operations,
    Aiokafka,
    Java,
    Streams,
    Spring,
    Go,
    Node,
}

impl Program {
    /// `switches` choose its style and its mistake.
    fn command(self, switches: &str) -> Result<Command, Missing> {
        let with_script = |mut command: Command, script| {
            command.arg(repo_path(script));
            command
        };
        let mut command = match self {
            Self::Python => {
                with_script(Command::new(toolchain::python()?), "tests/fixtures/apps/python/app.py")
            }
            Self::Operations => with_script(
                Command::new(toolchain::python()?),
                "tests/fixtures/apps/python/operations.py",
            ),
            Self::Aiokafka => with_script(
                Command::new(toolchain::python()?),
                "tests/fixtures/apps/python/with_aiokafka.py",
            ),
            Self::Java => toolchain::java("tests/fixtures/apps/java", &[])?.command("Billing"),
            Self::Streams => toolchain::java("tests/fixtures/apps/java", &[])?.command("Totals"),
            Self::Spring => {
                let mut spring =
                    toolchain::java("tests/fixtures/clients/spring", &[])?.command("relay.Relay");
                spring.args(["--input=orders", "--output=invoices"]).args(SPRING_RECIPE);
                spring
            }
            Self::Go => Command::new(toolchain::go("tests/fixtures/apps/go", ".")?),
            Self::Node => with_script(
                toolchain::node("tests/fixtures/apps/node")?,
                "tests/fixtures/apps/node/app.js",
            ),
        };
        command.args(switches.split_whitespace());
        Ok(command)
    }
}

fn verify_command(flags: &[&str], app: &Command) -> Command {
    let mut verify = fencepost();
    verify.args(["verify", "--input", "orders", "--output", "invoices"]).args(flags);
    verify.arg("--").arg(app.get_program()).args(app.get_args());
    verify
}

fn verify(flags: &[&str], app: &Command) -> Finished {
    Process::spawn(&mut verify_command(flags, app)).wait_within(LIMIT)
}

/// The JSON report of a verification that must end with `status`.
#[track_caller]
fn report(flags: &[&str], app: &Command, status: i32) -> Value {
    let finished = verify(&[flags, &["--json"]].concat(), app);
    assert_eq!(finished.status.code(), Some(status), "{}{}", finished.stderr, finished.stdout);
    serde_json::from_str(&finished.stdout).unwrap()
}
