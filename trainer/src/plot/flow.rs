//! Evenly spaced streamlines of a vector field.

use super::field::{Field, Point};

/// Lines keep apart by claiming the cells of a grid this fine.
const CELLS: usize = 26;
const STEP: f64 = 0.004;
const SHORTEST: f64 = 0.16;
/// A bound on each half of a line, in steps.
const LONGEST: usize = 600;

/// Streamlines of the velocity `(speeds[0] * rates[0], speeds[1] * rates[1])`, each running with the flow.
pub(super) fn streamlines(rates: [&Field; 2], speeds: [f64; 2]) -> Vec<Vec<Point>> {
    let direction = |point: Point, sign: f64| {
        let velocity = [0, 1].map(|i| speeds[i] * rates[i].at(point));
        velocity.map(|component| sign * component / velocity[0].hypot(velocity[1]))
    };
    let mut taken = vec![false; CELLS * CELLS];
    let mut lines = Vec::new();
    // Lines that start at the edge tend to be long ones.
    let mut seeds: Vec<usize> = (0..CELLS * CELLS).collect();
    seeds.sort_by_key(|seed| [seed % CELLS, seed / CELLS].map(|i| i.min(CELLS - 1 - i)).into_iter().min());
    for seed in seeds {
        if taken[seed] {
            continue;
        }
        let start = [seed % CELLS, seed / CELLS].map(|i| (i as f64 + 0.5) / CELLS as f64);
        let mut claimed = taken.clone();
        claimed[seed] = true;
        let mut line = trace(start, |point| direction(point, -1.0), &mut claimed);
        line.reverse();
        line.push(start);
        line.extend(trace(start, |point| direction(point, 1.0), &mut claimed));
        if line.len() as f64 * STEP >= SHORTEST {
            taken = claimed;
            lines.push(line);
        }
    }
    lines
}

/// Follows unit vectors by the midpoint rule, up to the edge, a claimed cell or an equilibrium.
fn trace(start: Point, direction: impl Fn(Point) -> Point, claimed: &mut [bool]) -> Vec<Point> {
    let cell = |point: Point| point.map(|x| ((x * CELLS as f64) as usize).min(CELLS - 1));
    let moved = |from: Point, heading: Point, length: f64| [0, 1].map(|i| from[i] + length * heading[i]);
    let (mut line, mut point) = (Vec::new(), start);
    while line.len() < LONGEST {
        let first = direction(point);
        let heading = direction(moved(point, first, STEP / 2.0));
        let next = moved(point, heading, STEP);
        let goes_on = first[0] * heading[0] + first[1] * heading[1] > 0.5;
        if !goes_on || !next.iter().all(|x| (0.0..=1.0).contains(x)) {
            break;
        }
        let [column, row] = cell(next);
        if cell(point) != [column, row] && std::mem::replace(&mut claimed[row * CELLS + column], true) {
            break;
        }
        line.push(next);
        point = next;
    }
    line
}
