//! The page in real browsers. The tests themselves are in `browser/`, as they drive Playwright.

use std::fs;
use std::process::Command;

use fencepost_tests::{
    Missing, PATIENCE, Process, fencepost_path, need, repo_path, run, toolchain,
};

/// `node`, with the variables that `browser/support.js` reads.
fn node(variable: &str, browser: &str) -> Result<Command, Missing> {
    let mut node = toolchain::node("tests/suites/page/browser")?;
    node.env(variable, toolchain::program(browser)?);
    node.env("PYTHON", toolchain::python()?);
    node.env("FENCEPOST", fencepost_path());
    node.arg("--test-reporter=spec");
    Ok(node)
}

fn chromium() -> Result<Command, Missing> {
    node("CHROMIUM", "chromium")
}

fn assert_passes(mut node: Command, tests: &str) {
    // Each of the tests in the file has waits of its own.
    Process::spawn(node.arg(tests)).wait_within(10 * PATIENCE).success();
}

#[test]
fn the_committed_page_is_built_from_its_source() {
    let built = run(need!(toolchain::node("broker/ui")).arg("build.js")).success();
    let committed = fs::read_to_string(repo_path("broker/ui/page.html")).unwrap();
    assert!(built == committed, "page.html is stale: run `npm run build` in broker/ui");
}

#[test]
fn the_live_page_follows_real_clients() {
    assert_passes(need!(chromium()), "live.test.js");
}

#[test]
fn the_player_shows_scenarios_served_embedded_and_exported() {
    assert_passes(need!(chromium()), "player.test.js");
}

#[test]
fn the_live_page_holds_still_and_finds_what_is_stuck_amid_traffic() {
    assert_passes(need!(chromium()), "busy.test.js");
}

#[test]
#[ignore = "slow"]
fn all_of_it_works_in_firefox() {
    for tests in ["live.test.js", "busy.test.js", "player.test.js"] {
        assert_passes(need!(node("FIREFOX", "firefox-esr")), tests);
    }
}
