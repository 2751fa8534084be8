//! `include_dir!` does not tell cargo that a new scenario changes the binary.

fn main() {
    println!("cargo::rerun-if-changed=scenarios");
}
