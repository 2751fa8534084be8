fn main() {
    // `include_dir!` does not tell cargo that a new scenario changes the binary.
    println!("cargo::rerun-if-changed=scenarios");
}
