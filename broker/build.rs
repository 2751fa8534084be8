//! Watches the built-in scenarios, and lays out the release binary.

use std::env;

fn main() {
    // `include_dir!` does not tell cargo that a new scenario changes the binary.
    println!("cargo::rerun-if-changed=scenarios");
    println!("cargo::rerun-if-changed=layout.ld");

    // Linux maps code in runs of pages, so the little that `serve` runs would bring in most of the
    // binary if it lay scattered. Not every linker reads such a script: a chosen one is left alone.
    let var = |name| env::var(name).unwrap_or_default();
    let has_usual_linker =
        var("RUSTC_LINKER").is_empty() && !var("CARGO_ENCODED_RUSTFLAGS").contains("link");
    if var("PROFILE") == "release" && var("TARGET").ends_with("linux-gnu") && has_usual_linker {
        println!("cargo::rustc-link-arg-bins=-T{}/layout.ld", var("CARGO_MANIFEST_DIR"));
    }
}
