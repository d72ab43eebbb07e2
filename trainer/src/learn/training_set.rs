//! What a network learns from: the plant in learning coordinates, and a pool of simulated states.

use super::batch::{Batch, Role};
use super::shape::Frame;
use crate::simulate::{Barrier, End, Plant, Survey};
use crate::tuning::inner::SETPOINT_STRETCH;
use crate::tuning::learning::ROUNDING;
use nalgebra::{DMatrix, DVector};
use rand::RngExt;
use rand_distr::StandardNormal;
use roacert_verifier::enclosure::value::Change;

/// Where the loop settles.
#[derive(Clone, Copy)]
pub enum Settling<'a> {
    /// On an equilibrium. This tells whether a point is so near it that V need not fall.
    Point(&'a (dyn Fn(&[f64]) -> bool + Sync)),
    /// In a small set about this spine, which has a state for some values of the setpoints. V need not fall in that set,
    /// and the number says how much its size matters.
    Near(&'a [Vec<f64>], f64),
    /// On the survey's attractor, unless it starts on this barrier.
    Set(&'a Barrier),
}

/// A plant, seen in the coordinates in which its basin is round.
pub struct TrainingSet<'a> {
    /// The closed loop.
    pub plant: &'a Plant,
    /// Simulated states.
    pub survey: &'a Survey,
    /// The learning coordinates.
    pub frame: Frame,
    /// Turns a vector in those back into states.
    pub unframe: DMatrix<f64>,
    /// Where the loop settles.
    pub settling: Settling<'a>,
    /// The loop's own rate, per second.
    rate: f64,
    /// States that the set should contain, as one flat list.
    required: &'a [f64],
}

impl<'a> TrainingSet<'a> {
    /// `rate` is how fast the loop settles, per second.
    pub fn new(
        plant: &'a Plant,
        survey: &'a Survey,
        origin: &[f64],
        rate: f64,
        settling: Settling<'a>,
        required: &'a [f64],
    ) -> Self {
        let (n, halves) = (plant.states(), DVector::from(plant.half_ranges()));
        let origin = DVector::from_column_slice(origin).cast::<f32>().cast::<f64>();
        let lean = lean(plant, if let Settling::Near(spine, _) = settling { spine } else { &[] }, &origin);
        let upright = DMatrix::identity(n, n) * 2.0 - &lean;
        let offset = |state: &[f64]| &upright * (DVector::from_column_slice(state) - &origin).component_div(&halves);
        let offsets = survey.basin().map(offset);
        let (mut moment, mut count) = (DMatrix::identity(n, n) * 1e-10, 1.0);
        for offset in offsets {
            moment.ger(1.0, &offset, &offset, 1.0);
            count += 1.0;
        }
        for (i, j) in (0..n).flat_map(|i| (plant.moving()..n).map(move |j| (i, j))) {
            let kept = if i == j { moment[(j, j)] * SETPOINT_STRETCH.powi(2) } else { 0.0 };
            (moment[(i, j)], moment[(j, i)]) = (kept, kept);
        }
        // The basin's states get a deviation of one half in every direction.
        let spread = (moment * (4.0 / count)).cholesky().map_or(DMatrix::identity(n, n), |root| root.l());
        let unframe = DMatrix::from_diagonal(&halves) * lean * spread;
        let transform = unframe.clone().try_inverse().unwrap_or(DMatrix::identity(n, n));
        Self { plant, survey, frame: Frame { origin, transform }, unframe, settling, rate, required }
    }

    /// The same in other learning coordinates, whose unit vectors are the columns of `axes`.
    pub fn reframed(&self, axes: DMatrix<f64>) -> Option<Self> {
        let frame = Frame { origin: self.frame.origin.clone(), transform: axes.clone().try_inverse()? };
        Some(Self { frame, unframe: axes, ..*self })
    }

    /// The required states as samples, which together weigh `demand`.
    pub fn required(&self, demand: f32) -> Batch {
        let points = self.plant.points(self.required, &self.plant.middle_parameters());
        let demand = demand * self.plant.states() as f32 / self.required.len() as f32;
        self.batch(&points, |_, role| Role { demand, ..role })
    }

    /// What the samples' motions are.
    pub fn change(&self) -> Change {
        if self.plant.period.is_some() { Change::Step } else { Change::Rate }
    }

    /// The points as samples. `cast` completes the role of each, given its index.
    pub fn batch(&self, points: &[f64], cast: impl Fn(usize, Role) -> Role + Sync) -> Batch {
        let width = self.plant.width();
        Batch::in_parts(self.plant.states(), points.len() / width, |part| {
            self.samples(&points[part.start * width..part.end * width], |index, role| cast(part.start + index, role))
        })
    }

    fn samples(&self, points: &[f64], cast: impl Fn(usize, Role) -> Role) -> Batch {
        let (n, motions) = (self.plant.states(), self.plant.motions(points));
        // A velocity is stored per unit of the loop's own time; a step has to stay as it is.
        let (stretch, gain) =
            self.plant.period.map_or((1.0 / self.rate, 1.0), |period| (1.0, 1.0 / (period * self.rate)));
        let (mut batch, mut sample) = (Batch::new(n), vec![0.0; 2 * n]);
        for (index, (point, motion)) in points.chunks(self.plant.width()).zip(motions.values.chunks(n)).enumerate() {
            let safe = motions.safe[index];
            let bias = if !safe {
                Role::FORBIDDEN
            } else if matches!(self.settling, Settling::Point(exempt) if exempt(point)) {
                Role::EXEMPT
            } else {
                0.0
            };
            sample.fill(0.0);
            for (j, column) in self.frame.transform.as_slice().chunks(n).enumerate() {
                let (offset, moved) =
                    (point[j] - self.frame.origin[j], if bias == 0.0 { motion[j] * stretch } else { 0.0 });
                for (i, entry) in column.iter().enumerate() {
                    sample[i] += entry * offset;
                    sample[n + i] += entry * moved;
                }
            }
            let [distance, speed] = [&sample[..n], &sample[n..]].map(|part| part.iter().map(|x| x * x).sum::<f64>());
            let briskness = gain * (speed / (distance + 1e-12)).sqrt();
            let softness = (1.0 + 0.1 * briskness).sqrt().recip() as f32;
            let is_noise = matches!(self.settling, Settling::Point(_)) && distance.sqrt() < ROUNDING * briskness;
            let bias = if is_noise { Role::EXEMPT } else { bias };
            let role = Role { gain: gain as f32, softness, bias, ..Role::default() };
            if (distance + speed) < f32::MAX.into() {
                batch.push(sample.iter().map(|&x| x as f32), cast(index, role));
            } else {
                // One NaN or overflow would end all learning.
                batch.push(vec![0.0; 2 * n], Role { softness: 1.0, bias: Role::EXEMPT, ..Role::default() });
            }
        }
        batch
    }

    /// States as samples without a motion, which takes no simulation. `cast` gives the role of each, given its index.
    pub fn still(&self, states: &[f64], cast: impl Fn(usize) -> Role) -> Batch {
        let (n, mut batch) = (self.plant.states(), Batch::new(self.plant.states()));
        for (index, state) in states.chunks(n).enumerate() {
            let z = &self.frame.transform * (DVector::from_column_slice(state) - &self.frame.origin);
            batch.push(z.iter().map(|&x| x as f32).chain(std::iter::repeat_n(0.0, n)), cast(index));
        }
        batch
    }

    /// The survey as samples, each at a random corner of the parameters, with targets for the first fit.
    pub fn pool(&self, random: &mut impl RngExt) -> (Vec<f64>, Batch) {
        let survey = self.survey;
        let mut costs: Vec<_> = survey.costs.iter().flatten().copied().collect();
        costs.sort_by(f64::total_cmp);
        let typical = costs.get(costs.len() * 9 / 10).copied().unwrap_or(1.0);
        let mut points = self.with_parameters(&survey.states, random);
        let mut further = self.under_way(&Vec::from_iter(survey.basin()), survey.costs.len() * 3 / 10, random);
        if !self.plant.switching.is_empty() {
            let basin = points.chunks(self.plant.width()).zip(&survey.costs).filter(|(_, cost)| cost.is_some());
            let spare = basin.map(|(point, _)| point).chain(further.chunks(self.plant.width()));
            let mut on_surfaces: Vec<_> = spare.step_by(3).flatten().copied().collect();
            self.snap(&mut on_surfaces, |_| f64::INFINITY);
            further.extend(on_surfaces);
        }
        points.extend(further);
        let weight = 1.0 / costs.len().max(1) as f32;
        let batch = self.batch(&points, |index, role| match survey.costs.get(index) {
            None => Role { vigilance: weight, ..role },
            Some(&Some(cost)) => Role {
                vigilance: weight,
                share: weight,
                target: self.target(&points[index * self.plant.width()..], (1.3 * cost / typical).tanh()),
                ..role
            },
            Some(None) => Role { vigilance: weight, bias: Role::FORBIDDEN, gain: 0.0, ..role },
        });
        (points, batch)
    }

    /// What V should roughly be at a point, given a measure from 0 to 1 of its cost to settle. A trap's
    /// V must also climb steeply from the attractor, so that its inner set is thin, and pass 1 before the barrier.
    pub fn target(&self, point: &[f64], cost: f64) -> f32 {
        let Settling::Set(Barrier { repellers, divides }) = self.settling else { return cost as f32 };
        let distance = self.distance(point);
        let away = (distance / 0.08).powi(2);
        let plain = 0.5 * cost + 0.5 * away / (1.0 + away);
        let barrier = repellers.chunks(self.plant.width()).chain(divides.chunks(self.plant.width()));
        let room = barrier.map(|other| self.plant.distance(point, other)).fold(f64::INFINITY, f64::min);
        let nearness = (distance / (distance + room + 1e-9)).powi(4);
        (plain + (1.5 - plain) * nearness) as f32
    }

    /// How far a point is from the attractor, in half-ranges.
    pub fn distance(&self, point: &[f64]) -> f64 {
        (self.plant.distance_to(point, &self.survey.attractor) - 0.008).max(0.0)
    }

    /// About `count` points a little way along trajectories from some of `starts`. In a stiff loop these lie
    /// on the thin set where the fast states have died out, and where V falls slowest.
    pub fn under_way(&self, starts: &[&[f64]], count: usize, random: &mut impl RngExt) -> Vec<f64> {
        let mut points = Vec::new();
        for horizon in [0.01, 0.03, 0.1, 0.3].map(|share| share / self.rate).into_iter().filter(|_| !starts.is_empty())
        {
            let states: Vec<_> =
                (0..count / 4).flat_map(|_| starts[random.random_range(0..starts.len())]).copied().collect();
            let drawn = self.with_parameters(&states, random);
            let fates = self.plant.advance(&drawn, horizon, &|| false);
            for (fate, start) in fates.iter().zip(drawn.chunks(self.plant.width())) {
                if fate.end == End::UnderWay {
                    points.extend(fate.state.iter().chain(&start[fate.state.len()..]));
                }
            }
        }
        points
    }

    /// Points made of `states`, each at a random corner of the parameters.
    pub fn with_parameters(&self, states: &[f64], random: &mut impl RngExt) -> Vec<f64> {
        let mut points = Vec::new();
        for state in states.chunks(self.plant.states()) {
            points.extend(state);
            points.extend(self.plant.parameters.iter().map(|range| range[usize::from(random.random::<bool>())]));
        }
        points
    }

    /// Moves a point by a random step of about `length` in the learning coordinates, within the ranges.
    pub fn nudge(&self, point: &mut [f64], length: f64, random: &mut impl RngExt) {
        let (n, mut step) = (self.plant.states(), || length * random.sample::<f64, _>(StandardNormal));
        for column in self.unframe.as_slice().chunks(n) {
            let step = step();
            point.iter_mut().zip(column).for_each(|(x, entry)| *x += entry * step);
        }
        for (value, [low, high]) in point[n..self.plant.dimension()].iter_mut().zip(&self.plant.parameters) {
            *value += 2.0 * (high - low) * step();
        }
        self.confine(point);
    }

    /// Gives one disturbance, if there is any, a random end. The worst has each at an end, and small steps seldom get there.
    pub fn flip(&self, point: &mut [f64], random: &mut impl RngExt) {
        if self.plant.disturbances > 0 {
            let index = random.random_range(self.plant.dimension()..self.plant.width());
            point[index] = self.plant.parameters[index - self.plant.states()][usize::from(random.random::<bool>())];
        }
    }

    /// Moves each point onto a surface of the motion, if one is within `reach(index)` in the learning coordinates.
    pub fn snap(&self, points: &mut [f64], reach: impl FnMut(usize) -> f64) {
        self.plant.switching.snap(points, &self.unframe, reach);
        self.confine(points);
    }

    /// Moves each point into the ranges.
    pub fn confine(&self, points: &mut [f64]) {
        for (value, [low, high]) in
            points.iter_mut().zip(self.plant.ranges.iter().chain(&self.plant.parameters).cycle())
        {
            *value = value.clamp(*low, *high);
        }
    }
}

/// The identity, but each setpoint's column also moves the states along a straight line through the `spine`. It is in
/// half-ranges, and its inverse is twice the identity less itself.
pub fn lean(plant: &Plant, spine: &[Vec<f64>], origin: &DVector<f64>) -> DMatrix<f64> {
    let (halves, n) = (DVector::from(plant.half_ranges()), plant.moving());
    let mut lean = DMatrix::identity(plant.states(), plant.states());
    for j in (n..plant.states()).filter(|_| !spine.is_empty()) {
        let offsets = spine.iter().map(|rest| (DVector::from_column_slice(rest) - origin).component_div(&halves));
        let moments: DVector<f64> = offsets.map(|offset| &offset * offset[j]).sum();
        lean.view_mut((0, j), (n, 1)).copy_from(&(moments.rows(0, n) / moments[j]));
    }
    lean
}
