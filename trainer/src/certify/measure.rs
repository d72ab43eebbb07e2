//! The volume of a certificate's set, by sampling. It needs nothing but the certificate, so any two compare fairly.

use crate::simulate::Survey;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use rayon::prelude::*;
use roacert_runtime::Certificate;
use serde::Serialize;

/// Independent estimates. Their spread gives the standard error.
const REPLICATES: u64 = 16;
/// Uniform states in each.
const FIRST_DRAW: usize = 8192;
/// A draw is counted once this many of its states are inside. Until then, this many seed the next draw.
const SURVIVORS: usize = 256;
/// The states that each survivor's walk adds to the next draw.
const OFFSPRING: usize = 4;
/// Each draw spans a quarter of the volume of the last, so this reaches below 1e-100 of the ranges.
const MOST_DRAWS: usize = 170;

/// A figure that comes from a random sample.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Sampled {
    /// The estimate.
    pub value: f64,
    /// Its standard error.
    pub error: f64,
}

impl Sampled {
    /// Whether this is larger than `other` by more than twice the error of the difference.
    pub fn clearly_exceeds(self, other: Self) -> bool {
        self.value - other.value > 2.0 * self.error.hypot(other.error)
    }

    /// This volume as a share of itself and `rest`.
    fn share_beside(self, rest: Self) -> Self {
        let whole = (self.value + rest.value).max(f64::MIN_POSITIVE);
        let value = self.value / whole;
        Self { value, error: (((1.0 - value) * self.error).hypot(value * rest.error) / whole).min(1.0) }
    }
}

/// The volume that the runtime calls inside, in the system file's units; with setpoints, its mean over them. The same certificate always gets the
/// same figure. Runs on rayon's threads.
pub fn volume(certificate: &Certificate) -> Sampled {
    let ranges: Vec<_> = certificate.state_ranges().map(|range| range.map(f64::from)).collect();
    let replicate = |seed| share_inside(certificate, &ranges, &mut Pcg64Mcg::seed_from_u64(seed));
    let (shares, grains): (Vec<_>, Vec<_>) = (0..REPLICATES).into_par_iter().map(replicate).unzip();
    let count = REPLICATES as f64;
    let mean = shares.iter().sum::<f64>() / count;
    let spread = shares.iter().fold(0.0, |sum: f64, share| sum.hypot(share - mean)) / (count * (count - 1.0)).sqrt();
    // Replicates that all agree have still resolved no less than one state.
    let grain = grains.iter().sum::<f64>() / (count * count);
    let whole = box_volume(&ranges[..ranges.len() - certificate.setpoint_count()]);
    Sampled { value: whole * mean, error: whole * spread.max(grain) }
}

/// The same from a single estimate, and over the whole span of any setpoints, as a survey's volume is.
pub(super) fn rough_volume(certificate: &Certificate) -> f64 {
    let ranges: Vec<_> = certificate.state_ranges().map(|range| range.map(f64::from)).collect();
    box_volume(&ranges) * share_inside(certificate, &ranges, &mut Pcg64Mcg::seed_from_u64(0)).0
}

fn box_volume(ranges: &[[f64; 2]]) -> f64 {
    ranges.iter().map(|[low, high]| high - low).product()
}

/// The least share of the surveyed basin that is inside, at any of the survey's setpoints.
pub(super) fn least_coverage(bytes: &[u8], survey: &Survey) -> f64 {
    let certificate = Certificate::load(bytes).expect("the verifier proves only what the runtime loads");
    let (n, mut basin) = (certificate.state_count() - certificate.setpoint_count(), Vec::from_iter(survey.basin()));
    basin.sort_by(|a, b| a[n..].partial_cmp(&b[n..]).expect("setpoints are finite"));
    let share = |alike: &[&[f64]]| {
        // The f32 nearest to an end of a setpoint's range may lie beyond it.
        let within = |(x, [low, high]): (&f64, [f32; 2])| x.clamp(low.into(), high.into());
        let states = alike.iter().flat_map(|state| state.iter().zip(certificate.state_ranges()).map(within));
        count_inside(&certificate, &Vec::from_iter(states)) as f64 / alike.len() as f64
    };
    basin.chunk_by(|a, b| a[n..] == b[n..]).map(share).fold(1.0, f64::min)
}

/// How many of `states`, which are one flat list, the runtime calls inside.
pub(super) fn count_inside(certificate: &Certificate, states: &[f64]) -> usize {
    let states: Vec<_> = states.iter().map(|&x| x as f32).collect();
    let each = states.par_chunks(certificate.state_count()).with_min_len(FIRST_DRAW);
    each.filter(|state| certificate.check(state).margin().is_some()).count()
}

/// The volume of a proved certificate's set, and its share of the simulated basin.
pub(super) fn against_survey(bytes: &[u8], survey: &Survey) -> (Sampled, Sampled) {
    let certificate = Certificate::load(bytes).expect("the verifier proves only what the runtime loads");
    let basin: Vec<_> = survey.basin().flatten().copied().collect();
    let found = survey.basin().count() as f64;
    let missed = found - count_inside(&certificate, &basin) as f64;
    // The survey's volume also holds what lies beyond its states, with the part of its error that they don't explain.
    let beyond = (survey.volume - found * survey.cell).max(0.0);
    let beyond_error = (survey.volume_error.powi(2) - found * survey.cell.powi(2)).max(0.0).sqrt();
    // A count's error is at most its root, and a count of none is as unsure as one. An undecided state may go either way.
    let count_error = missed.max(1.0).sqrt().hypot(0.5 * missed.min(survey.undecided as f64));
    let setpoints = certificate.state_ranges().skip(certificate.state_count() - certificate.setpoint_count());
    let span = box_volume(&Vec::from_iter(setpoints.map(|range| range.map(f64::from))));
    let error = beyond_error.hypot(count_error * survey.cell) / span;
    let rest = Sampled { value: (missed * survey.cell + beyond) / span, error };
    let volume = volume(&certificate);
    (volume, volume.share_beside(rest))
}

/// The share of the ranges that is inside, and the share that one state of the last draw stands for.
///
/// Uniform states would all miss a small set. So this is subset simulation: the lowest states of a draw give
/// the share below their level of V, and walk at random below that level to make the next draw.
fn share_inside(certificate: &Certificate, ranges: &[[f64; 2]], random: &mut Pcg64Mcg) -> (f64, f64) {
    let n = ranges.len();
    let uniform = |[low, high]: &[f64; 2]| (low + (high - low) * random.random::<f64>()) as f32;
    let mut states: Vec<_> = ranges.iter().cycle().take(FIRST_DRAW * n).map(uniform).collect();
    let height = |state: &[f32]| {
        let in_range = state.iter().zip(ranges).all(|(&x, &[low, high])| (low..=high).contains(&x.into()));
        certificate.value(state).filter(|_| in_range).unwrap_or(f32::INFINITY)
    };
    let (mut grain, mut level) = (1.0 / FIRST_DRAW as f64, f32::INFINITY);
    for draw in 1.. {
        let inside = states.chunks(n).filter(|state| certificate.check(state).margin().is_some()).count();
        let estimate = (inside as f64 * grain, grain);
        if inside >= SURVIVORS || draw == MOST_DRAWS {
            return estimate;
        }
        let mut ranked: Vec<_> = states.chunks(n).map(height).zip(0..).collect();
        let (survivors, &mut (next_level, _), _) = ranked.select_nth_unstable_by(SURVIVORS, |a, b| a.0.total_cmp(&b.0));
        if next_level >= level {
            return estimate;
        }
        (grain, level) = (grain / OFFSPRING as f64, next_level);
        survivors.sort_unstable_by_key(|&(_, index)| index);
        let survivors: Vec<_> = survivors.iter().map(|&(_, index)| &states[index * n..][..n]).collect();
        states = offspring(&survivors, |state| height(state) < level, random);
    }
    unreachable!("the last draw returns")
}

/// Walks from each survivor within the set that `holds`. A step is as likely as its reverse, so uniform states
/// stay uniform; it is a part of the difference between two survivors, so it suits the set's shape.
///
/// Those two are from the other half of the list, where the walker has few kin. Steps that depend on where it
/// started would bias every draw, and in 16 states the volume would come out nine times too large.
fn offspring(survivors: &[&[f32]], holds: impl Fn(&[f32]) -> bool, random: &mut Pcg64Mcg) -> Vec<f32> {
    // Steps shorten with the root of n to stay inside, so it takes n of them to get as far. With too few, the draws are biased.
    let (mut states, n) = (Vec::new(), survivors[0].len());
    let (longest, steps) = (1.6 / (n as f32).sqrt(), n.max(8));
    let (first, second) = survivors.split_at(survivors.len() / 2);
    for (index, survivor) in survivors.iter().enumerate() {
        let others = if index < first.len() { second } else { first };
        let (mut state, mut trial) = (survivor.to_vec(), Vec::new());
        for step in 1..=OFFSPRING * steps {
            let [from, to] = [(); 2].map(|()| others[random.random_range(..others.len())]);
            let length = longest * random.random::<f32>();
            trial.clear();
            trial.extend(state.iter().zip(from).zip(to).map(|((x, from), to)| x + length * (to - from)));
            if holds(&trial) {
                std::mem::swap(&mut state, &mut trial);
            }
            if step % steps == 0 {
                states.extend(&state);
            }
        }
    }
    states
}
