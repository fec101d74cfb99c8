//! Columns of figures for a terminal.

use std::fmt;

use dv_compiler::printable;

/// Writes rows whose last cell is text, which may be of any width, and whose others are figures.
pub(super) fn write<const N: usize>(
    out: &mut impl fmt::Write,
    header: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> fmt::Result {
    let rows: Vec<_> = [header.map(str::to_owned)].into_iter().chain(rows).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
    let widths: Vec<_> = (0..N - 1).map(width).collect();
    for row in &rows {
        row.iter().zip(&widths).try_for_each(|(cell, &width)| write!(out, "{cell:>width$}  "))?;
        writeln!(out, "{}", printable(&row[N - 1]))?;
    }
    Ok(())
}

/// `512 B`, `1.5 MiB`.
pub(super) fn size(bytes: u64) -> String {
    match (bytes.max(1).ilog2() / 10).min(3) {
        0 => format!("{bytes} B"),
        power => {
            let unit = ["KiB", "MiB", "GiB"][power as usize - 1];
            format!("{:.1} {unit}", bytes as f64 / f64::from(1 << (10 * power)))
        }
    }
}
