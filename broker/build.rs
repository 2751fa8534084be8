//! Watches the built-in scenarios, and lays out the release binary.

use std::process::Command;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    // `include_dir!` does not tell cargo that a new scenario changes the binary.
    println!("cargo::rerun-if-changed=scenarios");
    println!("cargo::rerun-if-changed=layout.ld");
    // `mold -run` swaps the linker without cargo's knowledge.
    println!("cargo::rerun-if-env-changed=MOLD_PATH");

    // Linux maps code in runs of pages, so the little that `serve` runs would bring in most of the
    // binary if it lay scattered.
    let layout = format!("-T{}/layout.ld", var("CARGO_MANIFEST_DIR"));
    if var("PROFILE") == "release"
        && var("TARGET") == "x86_64-unknown-linux-gnu"
        && linker_takes(&layout)?
    {
        println!("cargo::rustc-link-arg-bins={layout}");
    }
    Ok(())
}

/// lld and GNU ld read such a script, but mold and gold do not.
fn linker_takes(argument: &str) -> io::Result<bool> {
    let source = format!("{}/empty.rs", var("OUT_DIR"));
    fs::write(&source, "fn main() {}")?;
    let rustc = Command::new(var("RUSTC"))
        .args([&source, "--target", &var("TARGET"), "--out-dir", &var("OUT_DIR")])
        .args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")))
        .args(var("CARGO_ENCODED_RUSTFLAGS").split_terminator('\x1f'))
        .arg(format!("-Clink-arg={argument}"))
        .output()?;
    Ok(rustc.status.success())
}

fn var(name: &str) -> String {
    env::var(name).unwrap_or_default()
}
