//! What the benchmarks share: building `dv-audit`, timing whole programs, and Markdown tables.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

/// Builds `dv-audit` with the profile of the running benchmark, and returns its path.
pub fn dv_audit() -> Result<PathBuf> {
    let benchmark = std::env::current_exe()?;
    let folder = benchmark.ancestors().nth(2).context("the benchmark is not in a target folder")?;
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--package", "dv-audit", "--profile"]).args(folder.file_name());
    ensure!(cargo.arg("--quiet").status()?.success(), "dv-audit does not build");
    Ok(folder.join("dv-audit"))
}

/// The benchmark's arguments, without the flag that `cargo bench` adds.
pub fn arguments() -> Vec<String> {
    std::env::args().skip(1).filter(|argument| argument != "--bench").collect()
}

/// The middle of `times`, which must not be empty.
pub fn median<T: Copy + PartialOrd>(mut times: Vec<T>) -> T {
    times.sort_by(|a, b| a.partial_cmp(b).expect("times are ordered"));
    times[times.len() / 2]
}

/// The median seconds of each command. They take turns, so that a slow spell falls on all alike.
pub fn race<const N: usize>(commands: &mut [Command; N], rounds: usize) -> Result<[f64; N]> {
    let mut times = [const { Vec::new() }; N];
    for _ in 0..rounds {
        for (command, times) in commands.iter_mut().zip(&mut times) {
            let start = Instant::now();
            let status = command.stdout(Stdio::null()).stderr(Stdio::null()).status()?;
            times.push(start.elapsed().as_secs_f64());
            ensure!(status.success(), "{command:?} ended with {status}");
        }
    }
    Ok(times.map(median))
}

/// The most anonymous memory that a command holds, in bytes, on Linux. Peak RSS would also count
/// the pages of the mapped snapshot, and the kernel keeps no peak of the rest, so this samples it.
pub fn peak_anonymous_memory(command: &mut Command) -> Result<Option<u64>> {
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    let mut peak = None;
    while child.try_wait()?.is_none() {
        let status =
            std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let kibibytes = status
            .split("RssAnon:")
            .nth(1)
            .and_then(|rest| rest.split_whitespace().next()?.parse::<u64>().ok());
        peak = peak.max(kibibytes.map(|kibibytes| kibibytes << 10));
        std::thread::sleep(Duration::from_millis(1));
    }
    Ok(peak)
}

/// Prints a table whose first column is text and whose others are figures.
pub fn print_table(header: &[&str], rows: &[Vec<String>]) {
    println!("\n| {} |", header.join(" | "));
    println!("|---|{}", "--:|".repeat(header.len() - 1));
    rows.iter().for_each(|row| println!("| {} |", row.join(" | ")));
}
