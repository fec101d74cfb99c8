//! Single objects through the library: those of `cluster.db`, and some of extreme shapes.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use dv_benches::print_table;
use dv_fuzz::Encoded;
use dv_fuzz::reference::Specimen;

use crate::inputs::{config_map, template};
use crate::race::{Heat, Race, Times, kinds};
use crate::{Figure, Target, time};

const SAMPLES: usize = 20;
const PEER: &str = "upstream Go";

/// The heats take turns, so that a slow spell cannot cover all the samples of one.
fn best_times(race: &mut Race, heats: &[Heat], samples: usize) -> Result<Vec<Times>> {
    let mut round = || heats.iter().map(|heat| race.sample(heat)).collect::<Result<Vec<_>>>();
    let first = round()?;
    (1..samples).try_fold(first, |best, _| {
        Ok(best.into_iter().zip(round()?).map(|(best, new)| best.best(new)).collect())
    })
}

fn seconds(times: Times) -> [f64; 2] {
    [times.upstream.as_secs_f64(), times.dv.as_secs_f64()]
}

pub(crate) fn of_cluster() -> Result<Vec<Figure>> {
    type Request = fn(&Specimen) -> (Encoded, Option<Encoded>);
    let works: [(_, f64, Request); 3] = [
        ("A create from protobuf", 20.0, |it| (it.protobuf.clone(), None)),
        ("An update", 10.0, |it| (it.protobuf.clone(), Some(it.previous.clone()))),
        ("A create from JSON", 10.0, |it| (it.json.clone(), None)),
    ];
    let (kinds, mut race) = (kinds()?, Race::new()?);
    let (mut figures, mut rows) = (Vec::new(), BTreeMap::<_, [String; 3]>::new());
    for (column, (work, target, request)) in works.into_iter().enumerate() {
        let (mut names, mut heats) = (Vec::new(), Vec::new());
        for (kind, specimens) in &kinds {
            if let Some(heat) = race.heat(specimens.iter().map(request), true)? {
                names.push(kind);
                heats.push(heat);
            }
        }
        let mut all: Vec<_> =
            names.into_iter().zip(best_times(&mut race, &heats, SAMPLES)?).collect();
        for (kind, times) in &all {
            let [upstream, dv] = seconds(*times).map(time);
            rows.entry(*kind).or_default()[column] =
                format!("{upstream} / {dv} ({:.1}x)", times.ratio());
        }
        all.sort_by(|a, b| a.1.ratio().total_cmp(&b.1.ratio()));
        let ratio = geometric_mean(all.iter().map(|(_, times)| times.ratio()));
        let mean = format!("{work}, mean of {} kinds", all.len());
        figures.push(Figure {
            work: mean,
            peer: PEER,
            times: None,
            ratio,
            target: Target::Faster(target),
        });
        for (rank, &(kind, times)) in all.iter().enumerate().filter(|_| column == 0) {
            let work = if rank == 0 {
                format!("One {kind}, the least gain")
            } else {
                format!("One {kind}")
            };
            figures.extend(
                (rank == 0 || kind == "Pod")
                    .then(|| Figure::timed(work, PEER, seconds(times), Target::Faster(10.0))),
            );
        }
    }
    let rows: Vec<_> =
        rows.into_iter().map(|(kind, cells)| [&[kind.clone()][..], &cells].concat()).collect();
    print_table(&["Kind", "Create: Go / dv", "Update", "Create from JSON"], &rows);
    Ok(figures)
}

fn geometric_mean(ratios: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = ratios.len() as f64;
    (ratios.map(f64::ln).sum::<f64>() / count).exp()
}

pub(crate) fn of_odd_shapes() -> Result<Vec<Figure>> {
    type Shape = fn(usize) -> (serde_json::Value, Option<serde_json::Value>);
    let shapes: [(_, _, Shape); 5] = [
        ("A ConfigMap of 1 key, and of 10", 1, |keys| (config_map(keys), None)),
        ("A ConfigMap of 100 kB, and of 1 MB", 1000, |keys| (config_map(keys), None)),
        ("100 keyed items, and 1,000", 100, |items| (template(0..items, "data"), None)),
        ("The same, all invalid", 100, |items| (template(0..items, "Data"), None)),
        ("The same, updated and reversed", 100, |items| {
            (template(0..items, "data"), Some(template((0..items).rev(), "data")))
        }),
    ];
    let (mut race, mut rows) = (Race::new()?, Vec::new());
    for (name, size, shape) in shapes {
        for encoding in ["protobuf", "JSON"] {
            let encode = |object: serde_json::Value| match encoding {
                "JSON" => Ok(Encoded(object.to_string().into())),
                _ => crate::inputs::protobuf(&object),
            };
            let mut heat = |(new, old): (_, Option<_>)| {
                let request = (encode(new)?, old.map(encode).transpose()?);
                race.heat([request], !name.contains("invalid"))?
                    .context("upstream has another verdict")
            };
            let heats = [heat(shape(size))?, heat(shape(size * 10))?];
            let cell =
                |times: &Times| format!("{} ({:.0}x)", time(times.dv.as_secs_f64()), times.ratio());
            let times = best_times(&mut race, &heats, SAMPLES)?;
            let growth = format!("{:.1}x", times[1].dv.div_duration_f64(times[0].dv));
            rows.push(vec![name.into(), encoding.into(), cell(&times[0]), cell(&times[1]), growth]);
        }
    }
    print_table(
        &["Library (faster than Go)", "Encoding", "Small", "Ten times that", "Growth"],
        &rows,
    );
    Ok(Vec::new())
}
