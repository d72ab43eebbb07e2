//! The low-potential regions of a landscape, found by flooding its grid from the bottom.

use super::grid::Grid;
use serde::Serialize;

/// A hollow shallower than this share of phi's span is taken for a ripple in a valley's floor.
const LEAST_DEPTH: f64 = 0.001;
/// A region reaches this share of the span above its floor, or half way to the nearest other.
const TALLEST: f64 = 0.01;

/// A connected part of `phi <= level` about a local minimum: a disc about an equilibrium, or a tube
/// about a cycle. It is read off a grid, and nothing about it is proved.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Region {
    /// Its lowest state.
    pub bottom: Vec<f64>,
    /// phi there.
    pub floor: f64,
    /// phi on its rim.
    pub level: f64,
    /// The level at which it first joins another region, if there is one.
    pub joins_at: Option<f64>,
    /// The least and the greatest value of each state in it.
    pub extent: Vec<[f64; 2]>,
    /// Its share of the grid's points.
    pub share: f64,
    /// Whether its bottom is at an end of the ranges, where it is likelier an outflow than an attractor.
    pub at_edge: bool,
    /// The indices of its points in the grid, in order.
    #[serde(skip)]
    pub points: Vec<usize>,
}

/// The regions, lowest first.
pub(super) fn regions(grid: &Grid) -> Vec<Region> {
    let [lowest, highest] = grid.span();
    let region = |(bottom, joins_at): (usize, Option<f64>)| {
        let floor = grid.phi[bottom];
        let level = (floor + TALLEST * (highest - lowest)).min(floor.midpoint(joins_at.unwrap_or(f64::INFINITY)));
        let points = flood(grid, bottom, level);
        let mut extent = vec![[f64::INFINITY, f64::NEG_INFINITY]; grid.ranges.len()];
        for &member in &points {
            extent.iter_mut().zip(grid.state(member)).for_each(|(ends, x)| *ends = [ends[0].min(x), ends[1].max(x)]);
        }
        let at_edge = grid.axes(bottom).any(|(_, place)| place == 0 || place + 1 == grid.side);
        let share = points.len() as f64 / grid.phi.len() as f64;
        Region { bottom: grid.state(bottom).collect(), floor, level, joins_at, extent, share, at_edge, points }
    };
    hollows(grid, LEAST_DEPTH * (highest - lowest)).into_iter().map(region).collect()
}

/// The bottom of each hollow at least `depth` deep, lowest first, and the level at which it meets another.
fn hollows(grid: &Grid, depth: f64) -> Vec<(usize, Option<f64>)> {
    let mut rising: Vec<_> = (0..grid.phi.len()).filter(|&index| grid.phi_dot[index].is_finite()).collect();
    rising.sort_by(|&a, &b| grid.phi[a].total_cmp(&grid.phi[b]));
    // For each point under water, one nearer the bottom of its lake; a bottom has itself.
    let mut deeper: Vec<Option<usize>> = vec![None; grid.phi.len()];
    let mut joins_at = vec![None; grid.phi.len()];
    for &point in &rising {
        deeper[point] = Some(point);
        for neighbour in neighbours(grid, point) {
            let Some((own, other)) = bottom(&mut deeper, point).zip(bottom(&mut deeper, neighbour)) else { continue };
            let (low, high) = if grid.phi[own] < grid.phi[other] { (own, other) } else { (other, own) };
            deeper[high] = Some(low);
            if low != high && grid.phi[point] - grid.phi[high] > depth {
                joins_at[low].get_or_insert(grid.phi[point]);
                joins_at[high].get_or_insert(grid.phi[point]);
            }
        }
    }
    let is_hollow = |&point: &usize| joins_at[point].is_some() || deeper[point] == Some(point);
    rising.into_iter().filter(is_hollow).map(|point| (point, joins_at[point])).collect()
}

/// The bottom of the lake over `point`, if it is under water.
fn bottom(deeper: &mut [Option<usize>], mut point: usize) -> Option<usize> {
    while deeper[point]? != point {
        deeper[point] = deeper[deeper[point]?];
        point = deeper[point]?;
    }
    Some(point)
}

/// The points that water reaches from `start` when it stands at `level`.
fn flood(grid: &Grid, start: usize, level: f64) -> Vec<usize> {
    let (mut reached, mut shore) = (std::collections::BTreeSet::from([start]), vec![start]);
    while let Some(point) = shore.pop() {
        let is_low = |&next: &usize| grid.phi[next] <= level && grid.phi_dot[next].is_finite();
        shore.extend(neighbours(grid, point).filter(is_low).filter(|&next| reached.insert(next)));
    }
    reached.into_iter().collect()
}

fn neighbours(grid: &Grid, point: usize) -> impl Iterator<Item = usize> {
    grid.axes(point).flat_map(move |(stride, place)| {
        [(place > 0).then(|| point - stride), (place + 1 < grid.side).then(|| point + stride)].into_iter().flatten()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn regions_of(phi: impl Fn(f64, f64) -> f64) -> Vec<Region> {
        let side = 101;
        let mut grid = Grid { ranges: vec![[-2.0, 2.0]; 2], side, phi: Vec::new(), phi_dot: vec![0.0; side * side] };
        let states = (0..side * side).map(|index| grid.state(index).collect::<Vec<_>>());
        grid.phi = states.map(|state| phi(state[0], state[1])).collect();
        regions(&grid)
    }

    #[test]
    fn a_ring_is_one_region() {
        let [ring] = &regions_of(|x, y| (x * x + y * y - 1.0).powi(2))[..] else { panic!("not one region") };
        assert!(ring.extent.iter().all(|&[low, high]| low < -1.0 && high > 1.0 && high < 1.4));
        assert_eq!((ring.joins_at, ring.at_edge), (None, false));
    }

    #[test]
    fn two_wells_stay_apart_and_join_at_their_saddle() {
        let wells = regions_of(|x, y| (x * x - 1.0).powi(2) + y * y + 0.05 * x);
        assert_eq!(wells.iter().map(|well| &well.bottom[..]).collect::<Vec<_>>(), [[-1.0, 0.0], [1.0, 0.0]]);
        assert!(wells.iter().all(|well| well.joins_at == Some(1.0)));
        assert!(wells[0].extent[0][1] < 0.0 && wells[1].extent[0][0] > 0.0);
    }

    #[test]
    fn a_hill_is_low_at_the_edges() {
        let corners = regions_of(|x, y| -x * x - y * y);
        assert_eq!(corners.iter().map(|corner| corner.at_edge).collect::<Vec<_>>(), [true; 4]);
    }
}
