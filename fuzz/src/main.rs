//! Runs a fuzz target from a seed on stable Rust, or records upstream's answers in `corpus/`.

use std::process::ExitCode;

use anyhow::{Result, bail};
use dv_fuzz::{corpus, targets};

fn main() -> Result<ExitCode> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let (name, cases, seed) = match &arguments[..] {
        [command] if command == "record" => return corpus::record().map(|()| ExitCode::SUCCESS),
        [command, only] if command == "record" && only == "crds" => {
            return dv_fuzz::crds::record().map(|()| ExitCode::SUCCESS);
        }
        [command, rest @ ..] if command == "server" => {
            let is_clean = dv_fuzz::server::command(rest)?;
            return Ok(if is_clean { ExitCode::SUCCESS } else { ExitCode::FAILURE });
        }
        [name, cases] => (name, cases.parse()?, 0),
        [name, cases, seed] => (name, cases.parse()?, seed.parse()?),
        _ => bail!(
            "give `record [crds]`, or `TARGET CASES [SEED]` with one of: {}",
            targets::NAMES.join(", ")
        ),
    };
    let tally = targets::run(targets::target(name, seed)?, cases, seed)?;
    println!("{tally}");
    Ok(if tally.mismatches.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
