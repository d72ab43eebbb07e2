//! Each certified set's share of the simulated basin, for the legend.

use super::subject::{Subject, single};
use crate::simulate::in_basin;
use rayon::prelude::*;

const BATCH: usize = 8192;
const MOST_BATCHES: usize = 32;
/// With fewer samples in the basin, a share would be mostly noise.
const FEWEST: usize = 400;

/// A percentage for each of `subjects`, which are for one system; none if the basin is too small to sample.
pub(super) fn percentages(subjects: &[Subject]) -> Option<Vec<String>> {
    let first = &subjects[0].certificate;
    let ranges = first.system.state_ranges();
    // In the plane a sample is cheap, and the sets are near enough to the basin for a decimal to matter.
    let wanted = if ranges.len() <= 2 { 16_000 } else { 3000 };
    let (mut samples, mut certified, mut basin) = (spread(&ranges), vec![0; subjects.len()], 0);
    for _ in 0..MOST_BATCHES {
        let states: Vec<Vec<f64>> = samples.by_ref().take(BATCH).collect();
        let mut unsettled = vec![true; BATCH];
        for (Subject { runtime, .. }, count) in subjects.iter().zip(&mut certified) {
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
    (basin >= FEWEST).then(|| certified.into_iter().map(|count| percentage(count, basin)).collect())
}

/// The share, up to the first digit of its uncertainty. That is Agresti and Coull's 95 % interval for
/// random samples, and these are spread more evenly.
fn percentage(count: usize, samples: usize) -> String {
    let (share, padded) = (100.0 * count as f64 / samples as f64, (count + 2) as f64 / (samples + 4) as f64);
    let uncertainty = 200.0 * (padded * (1.0 - padded) / (samples + 4) as f64).sqrt();
    let (decimals, step) = if uncertainty <= 0.9 { (1, 0.1) } else { (0, 1.0) };
    let [share, uncertainty] = [(share / step).round(), (uncertainty / step).ceil()].map(|steps| steps * step);
    if share < uncertainty {
        format!("under {:.decimals$} %", share + uncertainty)
    } else if share + uncertainty > 100.0 + step / 2.0 {
        format!("over {:.decimals$} %", share - uncertainty)
    } else {
        format!("{share:.decimals$} ± {uncertainty:.decimals$} %")
    }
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

#[cfg(test)]
mod tests {
    use super::percentage;

    #[test]
    fn a_share_has_only_the_digits_of_its_sample() {
        assert_eq!(percentage(223, 400), "56 ± 5 %");
        assert_eq!(percentage(8912, 16_000), "55.7 ± 0.8 %");
        assert_eq!(percentage(15_968, 16_000), "99.8 ± 0.1 %");
        assert_eq!(percentage(400, 400), "over 99.3 %");
        assert_eq!(percentage(0, 400), "under 0.7 %");
    }
}
