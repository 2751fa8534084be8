//! The pytest plugin, whose own tests are in `bindings/python/tests`.

use fencepost_tests::{need, repo_path, run, toolchain};

use crate::pytest;

#[test]
fn the_plugin_passes_its_tests() {
    let python = need!(toolchain::python());
    run(&mut pytest(&python, "bindings/python/tests")).success();
}

#[test]
fn the_pytest_example_passes() {
    let python = need!(toolchain::python());
    run(&mut pytest(&python, "examples/pytest")).success();
}

#[test]
fn the_examples_in_the_manual_pass() {
    let python = need!(toolchain::python());
    let folder = tempfile::tempdir().unwrap();
    for name in ["python", "recipes"] {
        let page = std::fs::read_to_string(repo_path(&format!("docs/{name}.md"))).unwrap();
        let blocks = page.split("```python\n").skip(1).flat_map(|rest| rest.split("```").next());
        let file = folder.path().join(format!("test_{name}.py"));
        std::fs::write(file, blocks.collect::<String>()).unwrap();
    }
    let output = run(&mut pytest(&python, folder.path().to_str().unwrap())).success();
    assert!(output.contains("2 passed"), "{output}");
}
