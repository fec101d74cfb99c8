//! Measures dv against each of its speed targets, and draws the README's chart.
//!
//! `cargo bench --bench targets` needs Go, `openssl`, `gzip`, `zstd` and 14 GB under `target/`, where
//! it keeps its inputs. Arguments pick among the parts; only a whole run draws the chart.

mod chart;
mod growth;
mod inputs;
mod manifests;
mod objects;
mod peers;
mod race;
mod refusals;
mod snapshot;
mod upgrade;

use anyhow::Result;
use dv_benches::{arguments, print_table};

/// As in `dv-audit`. Only an object with a fault allocates.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A row of the table of targets.
struct Figure {
    work: String,
    peer: &'static str,
    /// The peer's time and dv's, if the figure has one of each.
    times: Option<[f64; 2]>,
    ratio: f64,
    target: Target,
}

#[derive(Clone, Copy)]
enum Target {
    /// dv is at least this many times faster.
    Faster(f64),
    /// dv takes at most this many times as long.
    Within(f64),
}

impl Figure {
    fn timed(work: impl Into<String>, peer: &'static str, times: [f64; 2], target: Target) -> Self {
        let ratio = match target {
            Target::Faster(_) => times[0] / times[1],
            Target::Within(_) => times[1] / times[0],
        };
        Self { work: work.into(), peer, times: Some(times), ratio, target }
    }

    fn row(&self) -> Vec<String> {
        let (result, target) = match self.target {
            Target::Faster(least) => (format!("{:.1}x faster", self.ratio), format!("{least}x")),
            Target::Within(most) => (format!("{:.2}x the time", self.ratio), format!("{most}x")),
        };
        let [peer, dv] = self.times.map(|times| times.map(time)).unwrap_or_default();
        vec![self.work.clone(), self.peer.into(), peer, dv, result, target]
    }
}

/// A time in seconds, to three digits.
fn time(seconds: f64) -> String {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")];
    let (size, unit) = units.into_iter().find(|(size, _)| seconds >= *size).unwrap_or((1e-9, "ns"));
    let amount = seconds / size;
    let decimals = usize::from(amount < 100.0) + usize::from(amount < 10.0);
    format!("{amount:.decimals$} {unit}")
}

fn main() -> Result<()> {
    type Part = fn() -> Result<Vec<Figure>>;
    let parts: [(_, Part); 7] = [
        ("objects", objects::of_cluster),
        ("snapshot", snapshot::measure),
        ("upgrade", upgrade::measure),
        ("manifests", manifests::measure),
        ("refusals", refusals::count),
        ("shapes", objects::of_odd_shapes),
        ("growth", growth::measure),
    ];
    let (wanted, mut figures) = (arguments(), Vec::new());
    for (name, measure) in parts {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            figures.extend(measure()?);
        }
    }
    let rows: Vec<_> = figures.iter().map(Figure::row).collect();
    print_table(&["Work", "Peer", "Its time", "dv's time", "dv is", "Target"], &rows);
    if wanted.is_empty() {
        std::fs::write(dv_fuzz::repository().join("docs/speed.svg"), chart::draw(&figures))?;
    }
    Ok(())
}
