//! Single objects through the library: those of `cluster.db`, and some of extreme shapes.

use anyhow::Result;
use dv_benches::print_table;
use dv_fuzz::Encoded;

use crate::inputs::{budget, config_map};
use crate::race::{Heat, Race, Times, kinds, mean_and_least};
use crate::{Figure, Target, time};

const SAMPLES: usize = 20;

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
    let (kinds, mut race) = (kinds()?, Race::new()?);
    let heats =
        kinds.values().map(|all| race.heat(all.iter().map(|it| (it.protobuf.clone(), None))));
    let heats = heats.collect::<Result<Vec<_>>>()?;
    let mut all: Vec<_> = kinds.keys().zip(best_times(&mut race, &heats, SAMPLES)?).collect();
    all.sort_by(|a, b| a.1.ratio().total_cmp(&b.1.ratio()));
    let [ratio, _] =
        mean_and_least(&all.iter().map(|(_, times)| times.ratio()).collect::<Vec<_>>());
    let work = format!("One object, geometric mean of {} kinds", all.len());
    let mean =
        Figure { work, peer: "upstream Go", times: None, ratio, target: Target::Faster(20.0) };
    let named = all.iter().enumerate().filter_map(|(rank, &(kind, times))| {
        let work = match rank {
            0 => format!("One {kind}, the least gain"),
            _ => (kind == "Pod").then(|| "One Pod".to_owned())?,
        };
        Some(Figure::timed(work, "upstream Go", seconds(times), Target::Faster(10.0)))
    });
    Ok([mean].into_iter().chain(named).collect())
}

pub(crate) fn of_odd_shapes() -> Result<Vec<Figure>> {
    type Shape = fn(usize) -> (serde_json::Value, Option<serde_json::Value>);
    let shapes: [(_, _, Shape); 5] = [
        ("A ConfigMap of 1 key, and of 10", 1, |keys| (config_map(keys), None)),
        ("A ConfigMap of 150 kB, and of 1.5 MB", 1500, |keys| (config_map(keys), None)),
        ("1,000 keyed items, and 10,000", 1000, |items| (budget(0..items, "True"), None)),
        ("The same, all invalid", 1000, |items| (budget(0..items, "Perhaps"), None)),
        ("The same, updated and reversed", 1000, |items| {
            (budget(0..items, "True"), Some(budget((0..items).rev(), "False")))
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
                race.heat([(encode(new)?, old.map(encode).transpose()?)])
            };
            let heats = [heat(shape(size))?, heat(shape(size * 10))?];
            let cell =
                |times: &Times| format!("{} ({:.0}x)", time(times.dv.as_secs_f64()), times.ratio());
            let times = best_times(&mut race, &heats, 3)?;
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
