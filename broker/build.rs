//! Watches the built-in scenarios, and lays out the release binary.

use std::env;

fn main() {
    // `include_dir!` does not tell cargo that a new scenario changes the binary.
    println!("cargo::rerun-if-changed=scenarios");
    println!("cargo::rerun-if-changed=layout.ld");

    // Linux maps code in runs of pages, so the little that `serve` runs would bring in most of the
    // binary if it lay scattered. Rust's own linker reads this script, but mold and gold do not.
    let var = |name| env::var(name).unwrap_or_default();
    let has_own_linker = var("TARGET") == "x86_64-unknown-linux-gnu"
        && var("RUSTC_LINKER").is_empty()
        && var("MOLD_PATH").is_empty()
        && !var("CARGO_ENCODED_RUSTFLAGS").contains("link");
    if var("PROFILE") == "release" && has_own_linker {
        println!("cargo::rustc-link-arg-bins=-T{}/layout.ld", var("CARGO_MANIFEST_DIR"));
    }
}
