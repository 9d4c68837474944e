//! Makes single decisions with the very code that the simulation uses.
//!
//! Reads one case a line from standard input, in a format of `truth/`, and prints one line of JSON
//! for each.

use std::io::{self, Write};

use anyhow::{Context, Result, bail};
use rollcast_validation::{assignors, shedders};
use serde_json::Value;

fn main() -> Result<()> {
    let mut output = io::stdout().lock();
    for (number, line) in (1..).zip(io::stdin().lines()) {
        let line = line?;
        if !line.trim().is_empty() {
            writeln!(output, "{}", decide(&line).with_context(|| format!("line {number}"))?)?;
        }
    }
    Ok(())
}

fn decide(line: &str) -> Result<String> {
    let case: Value = serde_json::from_str(line)?;
    if case.get("assignor").is_some() {
        let case: assignors::Case = serde_json::from_value(case)?;
        return Ok(serde_json::to_string(&case.decide()?)?);
    }
    if case.get("shedder").is_some() {
        let case: shedders::Case = serde_json::from_value(case)?;
        return Ok(serde_json::to_string(&case.decide()?)?);
    }
    bail!("the case names no `assignor` and no `shedder`")
}
