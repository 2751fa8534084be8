//! The `fencepost` binary: the command line, the control port and the page.

mod cli;
#[cfg(test)]
mod generate;
mod http;
mod page;
mod verbs;

fn main() -> std::process::ExitCode {
    cli::main()
}
