fn main() -> std::process::ExitCode {
    fencepost::main()
}
