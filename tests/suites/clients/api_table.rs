//! The table of APIs in `docs/compatibility.md` is generated from the code.

use std::{env, fs};

use fencepost_tests::repo_path;

const HEAD: &str = "| Key | API | Versions |\n|--:|---|---|\n";

#[test]
fn the_documented_apis_are_the_served_ones() {
    let path = repo_path("docs/compatibility.md");
    let page = fs::read_to_string(&path).unwrap();
    let (before, rest) = page.split_once(HEAD).expect("the page has the table");
    let (_, after) = rest.split_once("\n\n").expect("text follows the table");
    let rows = sim_core::api_table().map(|row| {
        let versions = match (row.min, row.max) {
            (min, max) if min == max => min.to_string(),
            (min, max) => format!("{min}-{max}"),
        };
        format!("| {} | {} | {versions} |\n", row.api.0, row.api)
    });
    let current = format!("{before}{HEAD}{}\n{after}", rows.collect::<String>());

    if env::var_os("FENCEPOST_TEST_UPDATE").is_some() {
        fs::write(path, current).unwrap();
    } else {
        let advice = "FENCEPOST_TEST_UPDATE=1 tests/run api_table";
        assert!(page == current, "the table is stale; run `{advice}`");
    }
}
