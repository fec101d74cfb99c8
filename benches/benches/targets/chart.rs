//! Draws the figures in which dv races a peer, as bars.

use crate::{Figure, Target};

const WIDTH: f64 = 760.0;
const LABELS: f64 = 350.0;
const LONGEST_BAR: f64 = 230.0;
const ROW: usize = 30;

pub(crate) fn draw(figures: &[Figure]) -> String {
    let races = figures.iter().filter(|figure| matches!(figure.target, Target::Faster(_)));
    let most = races.clone().map(|figure| figure.ratio).fold(1.0, f64::max);
    let bars = races.clone().enumerate().map(|(row, Figure { work, peer, ratio, .. })| {
        let (top, length, work) = (44 + row * ROW, ratio / most * LONGEST_BAR, work.replace('`', ""));
        let (baseline, start, end) = (top + 14, LABELS + 10.0, LABELS + 16.0 + length);
        format!(
            "<text x='{LABELS}' y='{baseline}' text-anchor='end'>{work}</text>\
             <rect x='{start}' y='{top}' width='{length:.0}' height='19' rx='2' fill='#326ce5'/>\
             <text x='{end:.0}' y='{baseline}'><tspan font-weight='bold'>{ratio:.1}x</tspan> {peer}</text>\n"
        )
    });
    let height = 50 + races.count() * ROW;
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{WIDTH}' height='{height}' \
         font-family='sans-serif' font-size='13' fill='#1f2328'>\n\
         <rect width='100%' height='100%' fill='#fff'/>\n\
         <text x='16' y='26' font-size='15' font-weight='bold'>How many times faster dv is</text>\n\
         {}</svg>\n",
        bars.collect::<String>()
    )
}
