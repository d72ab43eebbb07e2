//! Each certified set's share of the simulated basin, for the legend.

use super::scene::single;
use crate::CertificateFile;
use crate::simulate::in_basin;
use rayon::prelude::*;

const BATCH: usize = 8192;
const MOST_BATCHES: usize = 32;
/// With fewer samples in the basin, a share would be mostly noise.
const FEWEST: usize = 400;

/// A percentage for each of `files`, which are for one system; none if the basin is too small to sample.
pub(super) fn percentages(files: &[&CertificateFile]) -> Option<Vec<String>> {
    let first = &files[0].certificate;
    let ranges = first.system.state_ranges();
    // Evenly spread samples do far better than random ones in the plane, and little better beyond it.
    let (wanted, decimals, step) = if ranges.len() <= 2 { (16_000, 1, 0.1) } else { (3000, 0, 1.0) };
    let runtimes: Vec<_> = files.iter().map(|file| file.runtime()).collect();
    let (mut samples, mut certified, mut basin) = (spread(&ranges), vec![0; files.len()], 0);
    for _ in 0..MOST_BATCHES {
        let states: Vec<Vec<f64>> = samples.by_ref().take(BATCH).collect();
        let mut unsettled = vec![true; BATCH];
        for (runtime, count) in runtimes.iter().zip(&mut certified) {
            let margins: Vec<_> = states.par_iter().map(|state| single(state, |x| runtime.check(x).margin())).collect();
            for (_, unsettled) in margins.iter().zip(&mut unsettled).filter(|(margin, _)| !margin.is_nan()) {
                (*count, *unsettled) = (*count + 1, false);
            }
        }
        // A certified state counts as in the basin, so only the others are simulated.
        let others: Vec<_> =
            states.into_iter().zip(unsettled).filter_map(|(state, open)| open.then_some(state)).collect();
        basin += BATCH - in_basin(first, &others.concat()).into_iter().filter(|inside| !inside).count();
        if basin >= wanted {
            break;
        }
    }
    let percentage = |count: usize| match 100.0 * count as f64 / basin as f64 {
        ..1.0 => "under 1 %".into(),
        share if count < basin && share >= 100.0 - 0.5 * step => format!("over {:.decimals$} %", 100.0 - step),
        share => format!("{share:.decimals$} %"),
    };
    (basin >= FEWEST).then(|| certified.into_iter().map(percentage).collect())
}

/// A Kronecker sequence over the ranges. Its steps are the powers of the root of `x^(n+1) = x + 1`.
fn spread(ranges: &[[f64; 2]]) -> impl Iterator<Item = Vec<f64>> {
    let root = (0..60).fold(2f64, |x, _| (1.0 + x).powf(1.0 / (ranges.len() + 1) as f64));
    (0u32..).map(move |k| {
        let along =
            |(i, [low, high]): (i32, &[f64; 2])| low + (high - low) * (0.5 + f64::from(k) / root.powi(i)).fract();
        (1..).zip(ranges).map(along).collect()
    })
}
