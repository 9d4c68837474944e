//! The command line: it parses, calls the library, and prints.

mod args;
mod check;
mod commands;
mod files;
mod inputs;
mod observe;
mod output;
mod plan;
mod progress;
mod ui;

use std::process::ExitCode;

use clap::Parser;

const CHECK_FAILED: u8 = 1;
const BAD_INPUT: u8 = 2;
const FAILURE: u8 = 3;

fn main() -> ExitCode {
    let command = args::Cli::parse().command;
    files::exit_cleanly_on_interrupt();
    match std::panic::catch_unwind(|| commands::execute(command)) {
        Ok(Ok(true)) => ExitCode::SUCCESS,
        Ok(Ok(false)) => CHECK_FAILED.into(),
        Ok(Err(error)) => {
            output::tell("error", &error.to_string());
            if error.is_io() { FAILURE } else { BAD_INPUT }.into()
        }
        Err(_) => {
            output::tell("error", "this is a bug in rollcast; please report it with the scenario");
            FAILURE.into()
        }
    }
}
