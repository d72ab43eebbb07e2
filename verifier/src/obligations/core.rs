//! The core lies in S, contracts, and keeps its trajectories.

use super::{Problem, Prover, Set, SquaredNorm, ranges, refuted};
use crate::certificate::{Claim, Core};
use crate::enclosure::Boxes;
use crate::enclosure::chart::{Chart, Form, Forms};
use crate::enclosure::flow::{Dynamics, Flow};
use crate::enclosure::interval::Ball;
use crate::enclosure::model::Model;
use crate::enclosure::value::{Change, Value};
use crate::enclosure::{Lanes, SLACK, TINY};
use crate::judge::Judge;
use crate::kernel::Statement;
use crate::region::{Ellipsoid, excesses};
use crate::report::{Obligation, Proof};
use crate::system::System;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

impl Problem<'_> {
    /// Each core holds a ball of radius epsilon, lies in S's interior, and [`contracts`]. Any inner set leads into it.
    pub(super) fn core<S: Simd>(&self, prover: &mut Prover<S>) -> Proof {
        let Claim::Basin { epsilon, .. } = self.certificate.claim else { return Ok(()) };
        for (index, (core, rate)) in self.cores().into_iter().enumerate() {
            // The Frobenius norm bounds how far the factor stretches a vector.
            let stretch = core.factor.iter().flatten().map(|entry| entry * entry).sum::<f64>().sqrt();
            if stretch * f64::from(epsilon) > 1.0 - SLACK {
                return Err(refuted(Obligation::Core, "epsilon is too large for the core"));
            }
            let c_max = prover.levels.c_max;
            let by_algebra = self.by_algebra(prover, Obligation::Core, |algebra| algebra.lies_in_s(&core, c_max));
            by_algebra.unwrap_or_else(|| self.lies_in_s(prover, &core))?;
            contracts(prover, &self.certificate.system, &core, rate, core.radius)?;
            if let Some(level) = prover.levels.c_min {
                let by_algebra =
                    self.by_algebra(prover, Obligation::Core, |algebra| algebra.leads_into(index, &core, level));
                by_algebra.unwrap_or_else(|| self.leads_into(prover, &core, level))?;
            }
        }
        Ok(())
    }

    /// Where `V <= level` and outside the core's interior, the distance from its centre falls in its own norm.
    fn leads_into<S: Simd>(&self, prover: &mut Prover<S>, core: &Ellipsoid, level: f32) -> Proof {
        let (simd, chart) = (prover.simd, &self.chart(&core.parameters, None));
        let denial = "the inner set does not lead into the core there";
        // With y for the coordinates and m for their motion, `|y + m|^2 - |y|^2 = 2 m (y + m / 2)`.
        let midway = if self.dynamics.change() == Change::Step { 0.5 } else { 0.0 };
        prover.cover(Statement { obligation: Obligation::Core, denial, chart }, || {
            let (d, mut set) = (chart.dimension, Set::new(simd, &self.certificate.network, chart));
            let (mut flow, mut y) =
                (Flow::new(simd, &self.dynamics, chart, &[]), Forms::new(simd, d, core.coordinates(chart)));
            let (mut distance, mut change, mut cubic) = (SquaredNorm::new(simd, d), Model::new(simd, d), Vec::new());
            let [mut motion, mut factors] = [(); 2].map(|()| vec![change.clone(); core.factor.len()]);
            move |judge: &mut Judge<S>| {
                let y = y.over(judge.sides());
                judge.suppose(distance.of(y), -1.0, 1.0);
                if !set.suppose(judge, None, level) {
                    return;
                }
                flow.enclose(judge);
                Model::set_combinations(simd, &mut motion, &[], &core.factor, &flow.motion);
                for ((factor, y), motion) in factors.iter_mut().zip(y).zip(&motion) {
                    factor.set(y);
                    factor.add(motion, midway);
                }
                change.set_dot(simd, &factors, &motion, &mut cubic);
                judge.require(&change, 1.0, 0.0, flow.blame());
            }
        })
    }

    fn lies_in_s<S: Simd>(&self, prover: &mut Prover<S>, core: &Ellipsoid) -> Proof {
        let (simd, chart) = (prover.simd, &Chart { setpoints: self.ranges.setpoints.len(), ..core.chart() });
        let excesses: &Vec<_> =
            &self.ranges.states.iter().zip(&chart.states).flat_map(|(&ends, x)| excesses(ends, x)).collect();
        prover.cover(
            Statement { obligation: Obligation::Core, denial: "the core reaches outside the set", chart },
            || {
                let (mut ball, mut v) =
                    (UnitBall::new(simd, chart), Value::new(simd, &self.certificate.network, chart));
                let mut excesses = Forms::new(simd, chart.dimension, excesses.clone());
                move |judge: &mut Judge<S>| {
                    ball.suppose(judge);
                    v.enclose(judge.sides());
                    judge.require(&v.value, 1.0, judge.levels.c_max.into(), &v.blame);
                    for excess in excesses.over(judge.sides()) {
                        judge.require(excess, 1.0, 0.0, &[]);
                    }
                }
            },
        )
    }
}

/// [`contracts`] for each core, which needs no V.
pub(crate) fn cores_contract<S: Simd>(prover: &mut Prover<S>, system: &System, parts: &[u8], cores: &[Core]) -> Proof {
    let (n, p) = (system.states.len().saturating_sub(system.setpoints), system.setpoints + system.ranged.len());
    let is_matrix = |rows: &[Vec<f32>], count| rows.len() == count && rows.iter().all(|row| row.len() == n);
    let is_upper = |rows: &[Vec<f32>]| rows.iter().enumerate().all(|(i, row)| row[..i].iter().all(|&x| x == 0.0));
    let fits = |core: &Core| {
        core.rate > 0.0
            && core.centre.len() == n
            && is_matrix(&core.shifts, p)
            && is_matrix(&core.factor, n)
            && is_upper(&core.factor)
    };
    let count = parts.iter().try_fold(1usize, |all, &k| all.checked_mul(k.into()));
    if system.validate().is_err()
        || system.is_disturbed()
        || parts.len() != p
        || count != Some(cores.len())
        || cores.is_empty()
        || !cores.iter().all(fits)
    {
        return Err(refuted(Obligation::Form, "the system is malformed, or the cores don't fit it"));
    }
    let ranges = ranges(system)?;
    cores.iter().enumerate().try_for_each(|(index, core)| {
        let ellipsoid = Ellipsoid::of_core(core, ranges.part(parts, index));
        contracts(prover, system, &ellipsoid, core.rate.into(), ellipsoid.radius)
    })
}

/// In the ellipsoid's norm, the motion contracts it at `rate`, and at its centre is under `rate * reach`.
///
/// Then at any distance `r >= reach` from the centre, within the ellipsoid, that distance falls: its
/// rate is under `rate * (reach - r)`, or its next value under `(1 - rate) r + rate * reach`. The motion has no jump
/// there, since its Jacobian must be defined.
pub(super) fn contracts<S: Simd>(
    prover: &mut Prover<S>,
    system: &System,
    ellipsoid: &Ellipsoid,
    rate: f64,
    reach: f64,
) -> Proof {
    let (simd, ranges, n) = (prover.simd, &ranges(system)?, ellipsoid.centre.len());
    let in_norm = |vector: &[Model<S>], result: &mut [Model<S>]| {
        for (row, component) in ellipsoid.factor.iter().zip(result) {
            component.set_combination(simd, 0.0, row, vector);
        }
    };

    let (dynamics, chart) = (&Dynamics::new(system, ranges), &ellipsoid.centre_chart());
    let denial = "the core's centre is too far from an equilibrium";
    prover.cover(Statement { obligation: Obligation::Core, denial, chart }, || {
        let (mut flow, mut size) = (Flow::new(simd, dynamics, chart, &[]), SquaredNorm::new(simd, chart.dimension));
        let mut motion = vec![Model::new(simd, chart.dimension); n];
        move |judge: &mut Judge<S>| {
            flow.enclose(judge);
            in_norm(&flow.motion, &mut motion);
            judge.require(size.of(&motion), 1.0, (rate * reach).powi(2) * (1.0 - SLACK), &[]);
        }
    })?;

    let (dynamics, chart) = (&Dynamics::with_tangent(system, ranges), &ellipsoid.chart());
    prover.cover(Statement { obligation: Obligation::Core, denial: "the core does not contract there", chart }, || {
        let (d, mut ball) = (chart.dimension, UnitBall::new(simd, chart));
        let mut flow = Flow::new(simd, dynamics, chart, &ellipsoid.axis(0, d));
        let axes: Vec<_> = (0..n).map(|j| ellipsoid.axis(j, d)).collect();
        // The Jacobian of the motion in the ellipsoid's coordinates, by columns.
        let mut jacobian = vec![vec![Model::new(simd, d); n]; n];
        let (mut growth, mut scratch) = (jacobian.clone(), Model::new(simd, d));
        move |judge: &mut Judge<S>| {
            ball.suppose(judge);
            for (axis, column) in axes.iter().zip(&mut jacobian) {
                judge.repeat_sides();
                flow.set_tangents(axis);
                flow.enclose(judge);
                in_norm(&flow.motion[n..], column);
            }
            set_growth(&mut scratch, &mut growth, &jacobian, dynamics.change(), rate);
            require_negative_definite(&mut scratch, &mut growth, judge);
        }
    })
}

/// The lower triangle of `B + B' + 2k I`, which is negative definite when a velocity with Jacobian B
/// contracts at rate k. For a step `B'B` is added: then `|I + B|^2 < 1 - 2k < (1 - k)^2`.
#[simd]
fn set_growth<S: Simd>(
    scratch: &mut Model<S>,
    growth: &mut [Vec<Model<S>>],
    columns: &[Vec<Model<S>>],
    kind: Change,
    rate: f64,
) {
    let zero = Lanes::splat(scratch.remainder.simd, 0.0);
    for (i, row) in growth.iter_mut().enumerate() {
        for (j, entry) in row[..=i].iter_mut().enumerate() {
            entry.set_blend(&columns[i][j], &columns[j][i], [zero + 1.0; 2]);
            for (a, b) in columns[i].iter().zip(&columns[j]).filter(|_| kind == Change::Step) {
                scratch.set_product(a, b);
                entry.add(scratch, 1.0);
            }
        }
        row[i].shift(zero + 2.0 * rate, zero);
    }
}

/// Requires a symmetric matrix, given by its lower triangle, to be negative definite.
///
/// Subtracting any multiple of one row from another, and the same for the columns, keeps that
/// property. This clears the off-diagonal entries at the box's centre; what is left of them is
/// bounded by `2 |v_i v_j| <= t v_i^2 + v_j^2 / t`, for any t > 0.
#[simd]
fn require_negative_definite<S: Simd>(scratch: &mut Model<S>, matrix: &mut [Vec<Model<S>>], judge: &mut Judge<S>) {
    let (n, zero) = (matrix.len(), Lanes::splat(scratch.remainder.simd, 0.0));
    let mut add = |matrix: &mut [Vec<Model<S>>], (i, j): (usize, usize), (k, l): (usize, usize), weight| {
        scratch.set(&matrix[k.max(l)][k.min(l)]);
        matrix[i.max(j)][i.min(j)].add_scaled(scratch, weight);
    };
    for pivot in 0..n {
        for i in pivot + 1..n {
            let diagonal = matrix[pivot][pivot].terms[0];
            let weight = diagonal.simd_lt(-TINY).select(-matrix[i][pivot].terms[0] / diagonal, zero);
            // The diagonal entry changes twice: with the row, and with the column after that.
            add(matrix, (i, i), (i, pivot), weight);
            for j in (0..n).filter(|&j| j != i) {
                add(matrix, (i, j), (pivot, j), weight);
            }
            add(matrix, (i, i), (i, pivot), weight);
        }
    }
    for i in 0..n {
        scratch.set(&matrix[i][i]);
        for j in (0..n).filter(|&j| j != i) {
            let [own, other] = [i, j].map(|k| matrix[k][k].terms[0].abs() + TINY);
            let entry = &matrix[i.max(j)][i.min(j)];
            // `size` carries any NaN that `magnitude` drops.
            let bound = entry.size().mul_add(SLACK, entry.range().magnitude());
            scratch.shift(zero, bound * (own / other).sqrt());
        }
        judge.require(scratch, 1.0, 0.0, &[]);
    }
}

/// The hypothesis that a point of an ellipsoid's chart is in the ellipsoid.
struct UnitBall<S: Simd> {
    coordinates: Forms<S>,
    norm: SquaredNorm<S>,
}

impl<S: Simd> UnitBall<S> {
    fn new(simd: S, chart: &Chart) -> Self {
        let axes =
            (0..chart.states.len()).map(|i| Form::spanning(chart.dimension, i, Ball { middle: 0.0, radius: 1.0 }));
        Self {
            coordinates: Forms::new(simd, chart.dimension, axes.collect()),
            norm: SquaredNorm::new(simd, chart.dimension),
        }
    }

    fn suppose(&mut self, judge: &mut Judge<S>) {
        judge.suppose(self.norm.of(self.coordinates.over(judge.sides())), 1.0, 1.0);
    }
}
