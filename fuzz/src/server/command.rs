//! The command line of the `server` target.

use anyhow::{Context, Result, bail};

use super::{
    Gates, Generator, Oracle, Selection, Sides, Tally, changes, coverage, manifests, real,
    recorded, rehearsal, replay, seeds,
};
use crate::reference;

const USAGE: &str = "usage: dv-fuzz server COMMAND
  CASES [SEED] [OPTIONS]   compare dv with upstream, and tally the mismatches
  replay NUMBER|FILE       shrink a saved mismatch and show both verdicts
  seeds                    check that every kind has seeds, and that they are valid
  record CASES [SEED] [OPTIONS]
                           add what new cases show to corpus/server/cases.jsonl.gz
  recorded [OPTIONS]       compare dv with those answers, without Go
  changes DEFAULT-ORACLE CASES [SEED]
                           record where another release answers otherwise than the default one
  coverage                 list upstream's error sites that the recorded cases miss
  real CASES [SEED] [OPTIONS]
                           compare the oracle with a real kube-apiserver
  manifests FOLDER DV-AUDIT
                           compare dv-audit with a real kube-apiserver
  rehearse OLD-APISERVER DV-AUDIT
                           compare dv-audit with what a real upgrade breaks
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
    has_every_gate: Option<bool>,
    top: usize,
    filter: String,
}

impl Options {
    fn parse(arguments: &[&str]) -> Result<Self> {
        let numbers: Vec<u64> =
            arguments.iter().map_while(|text| text.parse().ok()).take(2).collect();
        let (cases, seed) =
            (*numbers.first().context(USAGE)?, numbers.get(1).copied().unwrap_or(0));
        let mut options = Self {
            cases,
            seed,
            selection: Selection::default(),
            has_every_gate: None,
            top: 30,
            filter: String::new(),
        };
        let list = |text: &str| text.split(',').map(String::from).collect::<Vec<_>>();
        for option in arguments[numbers.len()..].chunks(2) {
            match *option {
                ["--kind", kinds] => options.selection.kinds = list(kinds),
                ["--group", groups] => options.selection.groups = list(groups),
                ["--operation", names] => {
                    options.selection.operations = serde_json::from_value(list(names).into())?
                }
                ["--gates", "default"] => options.has_every_gate = Some(false),
                ["--gates", "all"] => options.has_every_gate = Some(true),
                ["--top", count] => options.top = count.parse()?,
                ["--match", text] => options.filter = text.into(),
                _ => bail!(USAGE),
            }
        }
        Ok(options)
    }

    fn gates(&self, oracle: &Oracle) -> Option<Gates> {
        self.has_every_gate
            .map(|is_every| if is_every { oracle.release.every_gate() } else { Gates::new() })
    }

    fn prepare(&self) -> Result<(Oracle, Generator)> {
        let mut oracle = Oracle::new()?;
        let gates = self.gates(&oracle);
        let generator = Generator::new(&mut oracle, Selection { gates, ..self.selection.clone() })?;
        Ok((oracle, generator))
    }

    fn report(&self, tally: &Tally) -> Result<bool> {
        tally.report(self.top, &self.filter, &mut std::io::stdout().lock())?;
        Ok(tally.is_clean())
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
        ["coverage"] => coverage::report(),
        ["manifests", folder, audit] => manifests::compare(folder.as_ref(), audit.as_ref()),
        ["rehearse", old, audit] => rehearsal::rehearse(old.as_ref(), audit.as_ref()),
        ["recorded", ref arguments @ ..] => {
            let options = Options::parse(&[&["0"], arguments].concat())?;
            options.report(&recorded::replay(&options.selection.kinds)?)
        }
        ["record", ref arguments @ ..] => {
            let options = Options::parse(arguments)?;
            let (mut oracle, generator) = options.prepare()?;
            let written = generator.written_batches().into_iter();
            recorded::record(&mut oracle, written, generator.batches(options.cases, options.seed))?;
            Ok(true)
        }
        ["changes", default, ref arguments @ ..] => {
            let options = Options { has_every_gate: Some(false), ..Options::parse(arguments)? };
            let (mut oracle, generator) = options.prepare()?;
            let mut default = Oracle::start(std::process::Command::new(default).arg("serve"))?;
            changes::record(
                [&mut oracle, &mut default],
                generator.batches(options.cases, options.seed),
            )?;
            options.report(&changes::replay(oracle.release())?)
        }
        ["real", ref arguments @ ..] => {
            let mut options = Options::parse(arguments)?;
            // A server's gates are fixed once it has started.
            options.has_every_gate.get_or_insert(false);
            let (mut oracle, generator) = options.prepare()?;
            let gates = options.gates(&oracle).unwrap_or_default();
            let written = generator.written_batches().into_iter().filter(|it| it.gates == gates);
            let batches = written.chain(generator.batches(options.cases, options.seed));
            options.report(&real::compare(&mut oracle, &gates, batches)?)
        }
        ref arguments => {
            let options = Options::parse(arguments)?;
            let (oracle, generator) = options.prepare()?;
            options
                .report(&Sides::new(oracle)?.run(generator.batches(options.cases, options.seed))?)
        }
    }
}
