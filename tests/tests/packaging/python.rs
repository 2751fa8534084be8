//! The pytest plugin, whose own tests are in `python/tests`.

use fencepost_tests::{need, run, toolchain};

use crate::pytest;

#[test]
fn the_plugin_passes_its_tests() {
    let python = need!(toolchain::python());
    run(&mut pytest(&python, "python/tests")).success();
}

#[test]
fn the_pytest_example_passes() {
    let python = need!(toolchain::python());
    run(&mut pytest(&python, "examples/pytest")).success();
}
