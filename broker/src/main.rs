//! The `fencepost` binary: the command line, the control port and the page.

mod cli;
mod http;
mod page;

fn main() -> std::process::ExitCode {
    cli::main()
}
