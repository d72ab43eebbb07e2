//! How far each state can go from the equilibrium, with the others at it.

use super::Schedule;
use super::measure::count_inside;
use super::problem::Problem;
use crate::simulate::Survey;
use crate::tuning::deadline;
use roacert_verifier::certificate::Certificate;
use roacert_verifier::{Budget, Outcome, verify_inside};

/// Each scan looks at this many states, and the next at those about the first that failed.
const STEPS: usize = 64;
/// Scans by simulation, and by the runtime.
const SIMULATED_SCANS: usize = 3;
const PROVED_SCANS: usize = 4;
/// The boxes that the proof for one side of one state may take, and how often that side may be shortened.
const BOXES: u64 = 10_000;
const CUTS: usize = 20;

/// For each state, the lowest and the highest value up to which the simulated loop recovers.
/// There are none if that would take too much of a time limit.
pub fn simulated(problem: &Problem, schedule: &Schedule) -> Option<Vec<[f64; 2]>> {
    let end = schedule.after(deadline::REACH_LENGTH);
    let recover =
        |states: &[f64]| Survey::recovers(problem.plant, &problem.aim.goals, states, &|| schedule.is_past(end));
    scan(problem.equilibrium()?, &problem.plant.ranges[..problem.plant.moving()], SIMULATED_SCANS, recover)
}

/// For each state, the lowest and the highest value up to which the runtime is proved to answer "inside".
pub fn proved(problem: &Problem, certificate: &Certificate, budget: &Budget) -> Option<Vec<[f64; 2]>> {
    proved_from(problem.equilibrium()?, certificate, budget)
}

/// The same from V's centre, if that is inside.
pub fn reach_of(certificate: &Certificate, budget: &Budget) -> Option<Vec<[f64; 2]>> {
    proved_from(&Vec::from_iter(certificate.network.centre.iter().copied().map(f64::from)), certificate, budget)
}

fn proved_from(rest: &[f64], certificate: &Certificate, budget: &Budget) -> Option<Vec<[f64; 2]>> {
    let (bytes, budget) = (certificate.to_bytes(), Budget { boxes: BOXES, ..*budget });
    let runtime = roacert_runtime::Certificate::load(&bytes).ok()?;
    let rest: Vec<_> = rest.iter().map(|&x| f64::from(x as f32)).collect();
    let ranges: Vec<_> = certificate.inner_ranges.iter().map(|range| range.map(f64::from)).collect();
    let are_inside =
        |states: &[f64]| Some(states.chunks(rest.len()).map(|state| count_inside(&runtime, state) == 1).collect());
    let prove = |i: usize, end: f64| {
        // The last states that the runtime calls inside are within its error of the rim, where nothing can be proved.
        let ends =
            (0..CUTS).map(|cut| if cut == 0 { end } else { end + (rest[i] - end) * 0.5f64.powi((CUTS - cut) as i32) });
        ends.map(|end| f64::from(end as f32)).find(|&end| {
            let mut segment: Vec<_> = rest.iter().map(|&x| [x; 2]).collect();
            segment[i] = [end.min(rest[i]), end.max(rest[i])];
            verify_inside(certificate, &segment, &budget).outcome == Outcome::Proved
        })
    };
    let scanned = scan(&rest, &ranges[..rest.len() - certificate.system.setpoints], PROVED_SCANS, are_inside)?;
    scanned.iter().enumerate().map(|(i, &[low, high])| Some([prove(i, low)?, prove(i, high)?])).collect()
}

/// Goes from `rest` towards each end of each range, and returns the last values before the first state that fails.
fn scan(
    rest: &[f64],
    ranges: &[[f64; 2]],
    scans: usize,
    pass: impl Fn(&[f64]) -> Option<Vec<bool>>,
) -> Option<Vec<[f64; 2]>> {
    // For each side of each state: a value that passes, and how far to look.
    let mut spans: Vec<_> = ranges.iter().zip(rest).flat_map(|(ends, &x)| ends.map(|end| [x, end])).collect();
    let along = |[from, to]: [f64; 2], step: usize| {
        if step >= STEPS { to } else { from + (to - from) * step as f64 / STEPS as f64 }
    };
    for _ in 0..scans {
        let mut states = Vec::new();
        for (side, &span) in spans.iter().enumerate() {
            for step in 1..=STEPS {
                states.extend(rest.iter().enumerate().map(|(i, &x)| if i == side / 2 { along(span, step) } else { x }));
            }
        }
        for (span, passed) in spans.iter_mut().zip(pass(&states)?.chunks(STEPS)) {
            let steps = passed.iter().take_while(|&&passed| passed).count();
            *span = [along(*span, steps), along(*span, steps + 1)];
        }
    }
    Some(spans.chunks(2).map(|sides| [sides[0][0], sides[1][0]]).collect())
}
