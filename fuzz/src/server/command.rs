//! The command line of the `server` target.

use anyhow::{Context, Result, bail};

use super::{Gates, Generator, Oracle, Selection, replay, seeds};
use crate::reference;

const USAGE: &str = "usage: dv-fuzz server COMMAND
  CASES [SEED] [OPTIONS]   compare dv with upstream, and tally the mismatches
  replay NUMBER|FILE       shrink a saved mismatch and show both verdicts
  seeds                    check that every kind has seeds, and that they are valid
options:
  --kind Pod,Job           only these kinds
  --group core,apps        only these folders of corpus/server/seeds
  --operation create       only these of create, update and status
  --gates default|all      the same gates for every case
  --top 30                 show this many groups of mismatches
  --match TEXT             show only groups whose first line holds the text";

struct Options {
    cases: u64,
    seed: u64,
    selection: Selection,
    top: usize,
    filter: String,
}

impl Options {
    fn parse(arguments: &[&str], oracle: &Oracle) -> Result<Self> {
        let numbers: Vec<u64> =
            arguments.iter().map_while(|text| text.parse().ok()).take(2).collect();
        let (cases, seed) =
            (*numbers.first().context(USAGE)?, numbers.get(1).copied().unwrap_or(0));
        let mut options =
            Self { cases, seed, selection: Selection::default(), top: 30, filter: String::new() };
        let list = |text: &str| text.split(',').map(String::from).collect::<Vec<_>>();
        for option in arguments[numbers.len()..].chunks(2) {
            match *option {
                ["--kind", kinds] => options.selection.kinds = list(kinds),
                ["--group", groups] => options.selection.groups = list(groups),
                ["--operation", names] => {
                    options.selection.operations = serde_json::from_value(list(names).into())?
                }
                ["--gates", "default"] => options.selection.gates = Some(Gates::new()),
                ["--gates", "all"] => options.selection.gates = Some(oracle.release.every_gate()),
                ["--top", count] => options.top = count.parse()?,
                ["--match", text] => options.filter = text.into(),
                _ => bail!(USAGE),
            }
        }
        Ok(options)
    }
}

/// Runs `dv-fuzz server`, and says whether it found nothing wrong.
pub fn command(arguments: &[String]) -> Result<bool> {
    match *Vec::from_iter(arguments.iter().map(String::as_str)) {
        ["replay", number] if number.parse::<u32>().is_ok() => {
            replay::replay(&reference::scratch()?.join(format!("mismatches/{number}.json")))
        }
        ["replay", file] => replay::replay(file.as_ref()),
        ["seeds"] => {
            let complaints = seeds::complaints(&mut Oracle::new()?)?;
            print!("{}", complaints.concat());
            Ok(complaints.is_empty())
        }
        ref arguments => {
            let mut oracle = Oracle::new()?;
            let Options { cases, seed, selection, top, filter } =
                Options::parse(arguments, &oracle)?;
            let generator = Generator::new(&mut oracle, selection)?;
            let tally = super::run(&mut oracle, generator.batches(cases, seed))?;
            tally.report(top, &filter, &mut std::io::stdout().lock())?;
            Ok(tally.is_clean())
        }
    }
}
