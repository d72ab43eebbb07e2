//! Finds ellipsoids about the equilibrium that the verifier can prove to contract.

use super::Schedule;
use crate::simulate::{Ellipsoid, Equilibrium, Plant, number};
use crate::tuning::ellipsoid::MOST_STATES_FOR_BOXES;
use nalgebra::{DMatrix, DVector};
use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;
use roacert_verifier::certificate::{Claim, Core};
use roacert_verifier::system::System;
use roacert_verifier::{Budget, Outcome, verify_contraction};

/// The boxes that one try at a core may take.
const BOXES: u64 = 600;
/// The same in a first pass, with many states.
const FEW_BOXES: u64 = 24;
/// The parameter ranges are cut into at most this many parts in all.
const MOST_PARTS: usize = 64;
/// An equilibrium that moves less than this share of a core's radius counts as fixed.
const STILL: f64 = 1e-3;
/// A core that shrinks must contract faster, to make up for the motion at its centre: up to this many times its least rate.
const SHRUNK_RATE: f64 = 30.0;

/// Contracting ellipsoids that together serve every choice of the parameters.
#[derive(Clone, Debug)]
pub struct Cores {
    parts: Vec<u8>,
    pieces: Vec<Piece>,
    /// Whether the parameters move the equilibrium. V's minimum can't follow it, so V falls only to an inner set.
    pub moving: bool,
}

/// The core for one part of the parameter ranges.
#[derive(Clone, Debug)]
struct Piece {
    spans: Vec<[f64; 2]>,
    centre: DVector<f64>,
    shifts: Vec<DVector<f64>>,
    factor: DMatrix<f64>,
    /// The motion at the centre, at some choices of the parameters.
    residuals: Vec<DVector<f64>>,
    /// A small share of the linearised loop's rate.
    least_rate: f64,
}

impl Cores {
    /// The largest found. With a `metric` (for states in half-ranges), they are its balls.
    pub fn find(
        system: &System,
        plant: &Plant,
        nominal: &Equilibrium,
        metric: Option<&DMatrix<f64>>,
        schedule: &Schedule,
    ) -> Option<Self> {
        let p = plant.parameters.len() as u32;
        let counts = [1usize, 2, 4, 8].into_iter().filter(|count| count.pow(p) <= MOST_PARTS && (p > 0 || *count == 1));
        counts.into_iter().find_map(|count| {
            let piece = |index: usize| {
                let span = |(j, [low, high]): (usize, &[f64; 2])| {
                    [0, 1].map(|end| {
                        low + (high - low) * (index / count.pow(j as u32) % count + end) as f64 / count as f64
                    })
                };
                Piece::find(
                    system,
                    plant,
                    nominal,
                    metric,
                    plant.parameters.iter().enumerate().map(span).collect(),
                    schedule,
                )
            };
            let pieces: Vec<_> = (0..count.pow(p)).map(piece).collect::<Option<_>>()?;
            let drift = pieces.iter().map(|piece| piece.drift(&nominal.state)).fold(0.0, f64::max);
            Some(Self { parts: vec![count as u8; p as usize], pieces, moving: drift > STILL })
        })
    }

    /// Whether there is a core when the parameters keep to the very middle of their ranges.
    pub fn exist_for_fixed_parameters(
        system: &System,
        plant: &Plant,
        nominal: &Equilibrium,
        schedule: &Schedule,
    ) -> bool {
        let middle = |&[low, high]: &[f64; 2]| [-1e-5, 1e-5].map(|share| low.midpoint(high) + share * (high - low));
        Piece::find(system, plant, nominal, None, plant.parameters.iter().map(middle).collect(), schedule).is_some()
    }

    /// The claim, with every core shrunk to `share` of its radius.
    pub fn claim(&self, share: f64, inner: Option<f32>) -> Claim {
        let cores: Vec<_> = self.pieces.iter().map(|piece| piece.core(share)).collect();
        let stretch = self.pieces.iter().map(|piece| piece.factor.norm() / share).fold(0.0, f64::max);
        Claim::Basin { epsilon: (0.9999 / stretch) as f32, parts: self.parts.clone(), cores, inner }
    }

    /// Whether a point is within `share` of the radius of its parameters' core.
    pub fn contain(&self, point: &[f64], share: f64) -> bool {
        let ((piece, offset), mut sum) = (self.place(point), 0.0);
        // From the short rows up, since most points are far outside.
        (0..piece.centre.len()).rev().all(|i| {
            sum += (i..piece.centre.len()).map(|j| piece.factor[(i, j)] * offset(j)).sum::<f64>().powi(2);
            sum < share * share
        })
    }

    /// The least share of its radius that each core can shrink to, and still hold the equilibrium.
    pub fn least_share(&self) -> f64 {
        let least =
            |piece: &Piece| 1.5 * piece.residual() / (SHRUNK_RATE * piece.least_rate).max(3.0 * piece.residual());
        self.pieces.iter().map(least).fold(1e-4, f64::max)
    }

    /// A point's offset from the centre of its parameters' core, and that core's factor.
    pub fn offset(&self, point: &[f64]) -> (DVector<f64>, &DMatrix<f64>) {
        let (piece, offset) = self.place(point);
        (DVector::from_fn(piece.centre.len(), |j, _| offset(j)), &piece.factor)
    }

    fn place(&self, point: &[f64]) -> (&Piece, impl Fn(usize) -> f64) {
        let (state, parameters) = point.split_at(self.pieces[0].centre.len());
        let serves = |piece: &&Piece| parameters.iter().zip(&piece.spans).all(|(value, span)| *value <= span[1]);
        let piece = self.pieces.iter().find(serves).unwrap_or(&self.pieces[self.pieces.len() - 1]);
        (piece, move |j: usize| {
            let shifted = piece.shifts.iter().zip(parameters).zip(&piece.spans);
            let shift: f64 =
                shifted.map(|((shift, value), [low, high])| shift[j] * (2.0 * value - low - high) / (high - low)).sum();
            state[j] - piece.centre[j] - shift
        })
    }

    /// The axes of one of them, as columns.
    pub fn axes(&self) -> DMatrix<f64> {
        self.pieces[self.pieces.len() / 2].factor.clone().try_inverse().expect("a core is bounded")
    }

    /// Points on the rims of the cores at `share` of their radius.
    pub fn rim(&self, share: f64) -> Vec<DVector<f64>> {
        self.pieces.iter().flat_map(|piece| piece.rim(share, 256 / self.pieces.len() + 16)).collect()
    }

    /// The radius, in half-ranges, of a ball about each equilibrium that is inside its core.
    pub fn inner_radius(&self, plant: &Plant) -> f64 {
        let halves = DMatrix::from_diagonal(&DVector::from(plant.half_ranges()));
        self.pieces.iter().map(|piece| 1.0 / (&piece.factor * &halves).norm()).fold(f64::MAX, f64::min)
    }
}

impl Piece {
    fn find(
        system: &System,
        plant: &Plant,
        nominal: &Equilibrium,
        metric: Option<&DMatrix<f64>>,
        spans: Vec<[f64; 2]>,
        schedule: &Schedule,
    ) -> Option<Self> {
        let (n, p) = (plant.states(), spans.len());
        let at = |t: &[f64]| -> Vec<f64> {
            spans.iter().zip(t).map(|([low, high], t)| 0.5 * (low + high + t * (high - low))).collect()
        };
        let settle = |t: &[f64]| plant.moved_equilibrium(&nominal.state, &at(t)).ok().filter(|found| found.decay > 0.0);
        let corners: Vec<Vec<f64>> =
            (0..1 << p).map(|bits| (0..p).map(|j| [-1.0, 1.0][bits >> j & 1]).collect()).collect();
        let (middle, ends) = (settle(&vec![0.0; p])?, corners.iter().map(|t| settle(t)).collect::<Option<Vec<_>>>()?);

        let mean = |weight: &dyn Fn(&[f64]) -> f64| {
            let terms = corners.iter().zip(&ends).map(|(t, end)| DVector::from(end.state.clone()) * weight(t));
            terms.sum::<DVector<f64>>() / ends.len() as f64
        };
        let stored = |vector: DVector<f64>| vector.cast::<f32>().cast::<f64>();
        let centre = stored((mean(&|_| 1.0) + DVector::from(middle.state.clone())) * 0.5);
        let shifts: Vec<_> = (0..p).map(|j| stored(mean(&|t| t[j]))).collect();
        let residual = |t: &Vec<f64>| {
            let state = shifts.iter().zip(t).fold(centre.clone(), |sum, (shift, t)| sum + shift * *t);
            DVector::from(plant.motions(&[state.as_slice(), &at(t)].concat()).values)
        };
        let residuals = corners.iter().chain([&vec![0.0; p]]).map(residual).collect();
        let rate = ends.iter().map(|end| end.decay).fold(middle.decay, f64::min) * plant.period.unwrap_or(1.0);
        let blank = Self {
            spans: spans.clone(),
            centre,
            shifts,
            factor: DMatrix::zeros(n, n),
            residuals,
            least_rate: 1e-3 * rate,
        };

        // Asking the metric to prove more of the true decay makes it longer and thinner; try a few.
        let metrics = [0.0, 0.5, 0.85].into_iter().filter_map(|haste| {
            let solve = |end: &Equilibrium| {
                let hastened = &end.jacobian + DMatrix::identity(n, n) * (haste * rate);
                plant.lyapunov(&hastened, &DMatrix::identity(n, n)).map(|metric| metric.normalize())
            };
            ends.iter().map(solve).sum::<Option<DMatrix<f64>>>()
        });
        let metrics: Vec<_> = metric.map_or_else(|| metrics.collect(), |metric| vec![metric.clone()]);
        let mut narrowed = system.clone();
        for (ranged, span) in narrowed.ranged.iter_mut().zip(&spans) {
            // A little wider than the part, so that this covers what the verifier will cut out.
            let ends = [span[0] - 1e-9 * (span[1] - span[0]), span[1] + 1e-9 * (span[1] - span[0])];
            ranged.range = ends.map(|end| number(&mut narrowed.graph, end));
        }
        let pieces = metrics.into_iter().filter_map(|metric| blank.largest(&narrowed, plant, metric, schedule));
        pieces.min_by(|a, b| a.factor.determinant().total_cmp(&b.factor.determinant()))
    }

    /// The largest ball of `metric` that is proved to contract, and lies well within the ranges and constraints.
    fn largest(&self, system: &System, plant: &Plant, metric: DMatrix<f64>, schedule: &Schedule) -> Option<Self> {
        let scales = DMatrix::from_diagonal(&DVector::from(plant.half_ranges()).map(f64::recip));
        let mut piece = Self { factor: metric.cholesky()?.l().transpose() * scales, ..self.clone() };
        let axes = piece.factor.clone().try_inverse()?;
        let room = |(i, [low, high]): (usize, &[f64; 2])| {
            let drift: f64 = self.shifts.iter().map(|shift| shift[i].abs()).sum();
            ((high - self.centre[i]).min(self.centre[i] - low) - drift) / axes.row(i).norm()
        };
        piece.factor /= Some(0.7 * plant.ranges.iter().enumerate().map(room).fold(f64::MAX, f64::min))
            .filter(|room| *room > 0.0)?;

        let parts = vec![1; self.spans.len()];
        let holds = |share: f64, boxes: u64| {
            let rim: Vec<_> = piece.rim(1.2 * share, 64).iter().flatten().copied().collect();
            let budget = Budget { boxes: boxes << self.spans.len(), ..schedule.budget() };
            plant.motions(&rim).safe.iter().all(|&safe| safe)
                && verify_contraction(system, &parts, &[piece.core(share)], &budget).outcome == Outcome::Proved
        };
        let first = |step: usize, boxes: u64| {
            let halvings = (step - 1..20).step_by(step).take_while(|_| !schedule.is_stopped());
            halvings.map(|halvings| 0.5f64.powi(halvings as i32)).find(|&share| holds(share, boxes))
        };
        let share = if plant.states() > MOST_STATES_FOR_BOXES {
            // Each try is dear, and an algebraic proof reaches down to any core.
            first(2, FEW_BOXES).or_else(|| first(5, BOXES))?
        } else {
            let grown = |share: f64, growth: f64| {
                if share * growth < 1.0 && holds(share * growth, BOXES) { share * growth } else { share }
            };
            [1.41, 1.19, 1.09].into_iter().fold(first(1, BOXES)?, grown)
        };
        piece.factor /= share;
        Some(piece)
    }

    fn core(&self, share: f64) -> Core {
        let single = |values: &DVector<f64>| values.iter().map(|&value| value as f32).collect();
        // Over parameters the motion at the centre is only sampled. Without any it is known, and a lightly damped loop has no rate to spare.
        let (factor, room) = (&self.factor / share, if self.spans.is_empty() { 1.05 } else { 1.5 });
        Core {
            rate: self.least_rate.max(room * self.residual() / share) as f32,
            centre: single(&self.centre),
            shifts: self.shifts.iter().map(single).collect(),
            factor: factor.row_iter().map(|row| single(&row.transpose())).collect(),
        }
    }

    /// The largest motion at the centre, in radii.
    fn residual(&self) -> f64 {
        self.residuals.iter().map(|residual| (&self.factor * residual).norm()).fold(0.0, f64::max)
    }

    /// How far the centre gets from `state`, in radii.
    fn drift(&self, state: &[f64]) -> f64 {
        let offsets = self.shifts.iter().cloned().chain([&self.centre - DVector::from_column_slice(state)]);
        offsets.map(|offset| (&self.factor * offset).norm()).sum()
    }

    fn rim(&self, share: f64, count: usize) -> Vec<DVector<f64>> {
        let (mut random, axes) = (Pcg64Mcg::seed_from_u64(0), self.factor.clone().try_inverse().unwrap_or_default());
        let ellipsoid = Ellipsoid { centre: self.centre.clone(), axes };
        let state = |index: usize| {
            let shifts = self.shifts.iter().enumerate().map(|(j, shift)| shift * [-1.0, 1.0][index >> j & 1]);
            let state = shifts.fold(ellipsoid.state_at(share, &mut random), |sum, shift| sum + shift);
            let parameters = self.spans.iter().enumerate().map(|(j, span)| span[index >> j & 1]);
            DVector::from(Vec::from_iter(state.iter().copied().chain(parameters)))
        };
        (0..count).map(state).collect()
    }
}
