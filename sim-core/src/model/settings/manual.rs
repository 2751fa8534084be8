//! Keeps the tables of `docs/settings.md` true.

use std::fmt::Write;
use std::{env, fs};

use super::catalog::Definition;
use super::value::Constraint;
use super::{BROKER, Catalog, Flag, GROUP, Settings, TOPIC};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/settings.md");
const MARK: &str =
    "<!-- The rest of this page is generated from sim-core/src/model/settings/. -->\n";

fn tables() -> String {
    let settings = Settings::new(3);
    let broker = settings.given.broker(None);
    let heirs = || TOPIC.iter().chain(GROUP.iter());
    let is_inherited = |name| heirs().any(|heir| heir.inherits().any(|parent| parent == name));
    let mut page =
        String::from("\n## Broker settings that act\n\nDefaults are for three brokers.\n");
    page += "\n| Setting | Default | Values | Alterable |\n|---|---|---|---|\n";
    for row in acting(&BROKER).filter(|row| !is_inherited(row.name)) {
        let alterable = if row.is(Flag::Dynamic) { "yes" } else { "" };
        write_row(&mut page, row, broker.value(row.name).as_deref(), alterable);
    }
    for (title, catalog) in [("Topic", &*TOPIC), ("Group", &*GROUP)] {
        page += &format!("\n## {title} settings that act\n\n");
        page +=
            "| Setting | Default | Values | Broker setting for the default |\n|---|---|---|---|\n";
        for row in acting(catalog) {
            let parents: Vec<String> = row.inherits().map(|name| format!("`{name}`")).collect();
            write_row(&mut page, row, row.default, &parents.join(", "));
        }
    }
    page
}

fn acting(catalog: &Catalog) -> impl Iterator<Item = &Definition> {
    catalog.iter().filter(|row| row.is(Flag::Acts))
}

fn write_row(page: &mut String, row: &Definition, default: Option<&str>, last: &str) {
    let kind = format!("{:?}", row.kind).to_lowercase();
    let values = match Constraint::parse(row.rule, false) {
        Constraint::Any => kind,
        rule => format!("{kind}, {}", rule.expectation()),
    };
    writeln!(page, "| `{}` | {} | {values} | {last} |", row.name, default.unwrap_or("none"))
        .unwrap();
}

#[test]
fn the_manual_lists_exactly_the_settings_that_act() {
    let page = fs::read_to_string(PAGE).unwrap();
    let (prose, listed) = page.split_once(MARK).unwrap();
    if env::var_os("FENCEPOST_TEST_UPDATE").is_some() {
        return fs::write(PAGE, [prose, MARK, &tables()].concat()).unwrap();
    }
    assert_eq!(listed, tables(), "run this test with FENCEPOST_TEST_UPDATE=1");
}

#[test]
fn every_row_can_be_found_and_has_a_legal_default_and_real_parents() {
    for catalog in [&BROKER, &TOPIC, &GROUP] {
        for row in catalog.iter() {
            assert!(catalog.get(row.name).is_some(), "{} is out of order", row.name);
            if let Some(default) = row.default {
                assert_eq!(row.normalize(default).as_deref(), Ok(default));
            }
            for parent in row.inherits() {
                assert_eq!(
                    BROKER.find(parent).unwrap().is(Flag::Acts),
                    row.is(Flag::Acts),
                    "{parent}"
                );
            }
        }
    }
}
