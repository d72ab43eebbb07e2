//! Rounds of learning: draw a batch where the loss is alive, minimise, and falsify the result.

use super::batch::{Batch, Role};
use super::bfgs::Bfgs;
use super::candidate::Candidate;
use super::falsify::{Climb, falsify, hardest};
use super::inner::InnerSet;
use super::kernel::Kernel;
use super::loss::Loss;
use super::objective::Objective;
use super::training_set::{Settling, TrainingSet};
use crate::device::Device;
use crate::tuning::{Effort, between, falsifier, inner, learning, loss};
use nalgebra::DVector;
use rand::RngExt;
use rand_pcg::Pcg64Mcg;
use rayon::prelude::*;
use roacert_verifier::network::Network;

/// A network in training.
pub struct Learner<'a> {
    training: &'a TrainingSet<'a>,
    effort: &'a Effort,
    candidate: Candidate,
    fused: bool,
    random: Pcg64Mcg,
    /// The surveyed points, and the same as samples.
    pool: (Vec<f64>, Batch),
    /// The share of the basin that each of those stands for.
    shares: Vec<f32>,
    /// Points at or near violations.
    hard: Vec<f64>,
    /// Points from the verifier, which the falsifier starts from next.
    leads: Vec<f64>,
    /// Violations that only the verifier found. They come back, so the falsifier keeps starting from them.
    missed: Vec<f64>,
    /// The optimiser, with the parameters.
    optimiser: Bfgs,
    /// The coverage to give up for a network that is e times smoother.
    thrift: f64,
    /// The weight of all hard samples together. It grows while they keep the level low.
    severity: f64,
    /// Present where the loop settles near a point.
    inner: Option<InnerSet<'a>>,
}

/// Where proofs have failed or laboured, as flat lists of points.
#[derive(Default)]
pub struct Leads {
    pub all: Vec<f64>,
    /// The counterexample at which each proof's level came to rest.
    pub deepest: Vec<f64>,
}

/// How a round left the network, going by samples.
pub struct Standing {
    /// The network; none if it is not finite.
    pub network: Option<Network>,
    /// The lowest V at which a violation was found.
    pub level: f32,
    /// Where the loop settles near a point, the level down to which V seems to fall.
    pub inner: Option<f32>,
    /// The share of the basin below `level`.
    pub coverage: f64,
    weights: Vec<f32>,
    /// V and its change at each sample of the pool.
    values: Vec<[f32; 2]>,
}

impl<'a> Learner<'a> {
    /// Starts from `parameters`, or else from random ones.
    pub fn new(
        training: &'a TrainingSet<'a>,
        effort: &'a Effort,
        candidate: Candidate,
        device: Device,
        parameters: Option<DVector<f64>>,
        mut random: Pcg64Mcg,
    ) -> Self {
        let optimiser = Bfgs::new(parameters.unwrap_or_else(|| candidate.random(&mut random)));
        let (pool, fused) = (training.pool(&mut random), device == Device::Cpu);
        Self {
            training,
            effort,
            candidate,
            fused,
            random,
            shares: (0..pool.1.len()).map(|index| pool.1.get(index).1.share).collect(),
            pool,
            hard: Vec::new(),
            leads: Vec::new(),
            missed: Vec::new(),
            optimiser,
            thrift: effort.thrift,
            severity: learning::SEVERITIES[0],
            inner: match training.settling {
                Settling::Near(spine, pressure) => Some(InnerSet::new(training, spine, pressure)),
                Settling::Point(_) | Settling::Set(_) => None,
            },
        }
    }

    /// The loss when learning is `progress` of the way through: its smoothing sharpens as it goes.
    fn loss(&self, progress: f64) -> Loss {
        let sharpened = |ends| between(ends, progress) as f32;
        let inner = self.inner.as_ref().map(|inner| inner.level);
        Loss {
            fit: 0.0,
            reward: 1.0,
            blur: sharpened(self.effort.blur),
            penalty: sharpened(loss::PENALTY),
            onset: sharpened(self.effort.onset),
            margins: loss::MARGINS,
            prop: loss::PROP,
            flatten: loss::FLATTEN,
            inner: inner.or((!self.candidate.anchored).then_some(loss::INNER_LEVEL)),
            fade: inner.unwrap_or(0.0),
            firmness: sharpened(loss::FIRMNESS),
        }
    }

    /// Fits V to what simulation says of the cost to settle, so that the rounds start from its shape.
    pub fn fit(&mut self, learning::Fit { length, penalty }: learning::Fit, stop: impl Fn() -> bool) {
        let loss = Loss { fit: 1.0, reward: 0.0, penalty, ..self.loss(0.0) };
        let chances = vec![self.effort.batch as f32 / self.pool.1.len() as f32; self.pool.1.len()];
        // On one batch alone, V would sink between its samples.
        for _ in (0..length).take_while(|_| !stop()) {
            let mut batch = self.draw(&chances);
            self.add_near(&mut batch, 0.0);
            self.minimise(&batch, &loss, learning::THRIFT_IN_FIT * self.thrift, learning::EVALUATIONS, &stop);
        }
        self.optimiser = Bfgs::new(self.optimiser.position.clone());
        self.place_inner_set();
    }

    /// Chooses the level of any inner set, to suit the network as it is.
    pub fn place_inner_set(&mut self) {
        let weights = self.candidate.weights(&self.optimiser.position);
        let values = values(self.training, self.kernel(&weights), &self.training.survey.attractor.concat());
        self.inner.iter_mut().for_each(|inner| inner.place_above(values.iter().copied().fold(0.0, f32::max)));
    }

    /// Adds the samples that shape any inner set.
    fn add_inner(&mut self, batch: &mut Batch) {
        let (Some(inner), training) = (&mut self.inner, self.training) else { return };
        let weights = self.candidate.weights(&self.optimiser.position);
        let kernel = Kernel { shape: &self.candidate.shape, weights: &weights, change: training.change() };
        let (outermost, beyond) = inner.samples(training, |states| values(training, kernel, states), &mut self.random);
        let vigilance = inner::VIGILANCE * training.plant.width() as f32 / beyond.len() as f32;
        batch.append(&outermost);
        batch.append(&training.batch(&beyond, |_, role| Role { vigilance, ..role }));
        self.leads.extend(beyond);
    }

    /// One round, `progress` of the way through. Returns the best that it passed. Once it `is_late` it minimises no more, but
    /// still falsifies until `stop`, or else its last network would seem the best.
    pub fn round(&mut self, progress: f64, is_late: impl Fn() -> bool, stop: impl Fn() -> bool + Sync) -> Standing {
        let batches = self.effort.batches;
        let mut values = self.kernel(&self.candidate.weights(&self.optimiser.position)).values(&self.pool.1);
        let standings = (0..batches).take_while(|&batch| batch == 0 || !is_late()).map(|_| {
            let standing = self.learn_batch(&values, progress, &is_late, &stop);
            values.clone_from(&standing.values);
            standing
        });
        standings.max_by(|a, b| a.coverage.total_cmp(&b.coverage)).expect("a round has a batch")
    }

    /// Learns from one batch, which is drawn by V's present `values` on the pool.
    fn learn_batch(
        &mut self,
        values: &[[f32; 2]],
        progress: f64,
        is_late: impl Fn() -> bool,
        stop: impl Fn() -> bool + Sync,
    ) -> Standing {
        let reward = (learning::FULL_SHARE / self.coverage(values, 1.0)).clamp(1.0, learning::MOST_REWARD) as f32;
        let loss = Loss { reward, ..self.loss(progress) };
        let mut batch = self.draw(&self.chances(values, &loss));
        self.add_near(&mut batch, f32::from(self.inner.is_none()));
        self.add_inner(&mut batch);
        let vigilance = (self.severity / self.effort.hard as f64) as f32;
        batch.append(&self.training.batch(&self.hard, |_, role| Role { vigilance, ..role }));
        batch.append(&self.training.required(loss::DEMAND));
        let evaluations = between(self.effort.evaluations, progress * progress) as usize;
        self.minimise(&batch, &self.tempered(loss, &batch), self.thrift, evaluations, is_late);

        let standing = self.examine(progress, stop);
        // Under a cap on the cost, more weight for hard samples would leave all other violations free.
        if self.effort.most_penalty.is_none() {
            let is_low = f64::from(standing.level) < 1.0 - between(self.effort.shortfall, progress);
            let ([least, most], step) = (learning::SEVERITIES, learning::SEVERITY_STEP);
            self.severity = (self.severity * if is_low { 1.0 + step } else { 1.0 - step }).clamp(least, most);
        }
        standing
    }

    /// `loss`, with a lower penalty if the batch's violations would cost more than the effort allows.
    fn tempered(&self, loss: Loss, batch: &Batch) -> Loss {
        let Some(most) = self.effort.most_penalty else { return loss };
        let weights = self.candidate.weights(&self.optimiser.position);
        let total = |loss: Loss| self.kernel(&weights).gradient(batch, &loss).0;
        let cost = total(loss) - total(Loss { penalty: 0.0, ..loss });
        Loss { penalty: loss.penalty * (most / cost.max(most)) as f32, ..loss }
    }

    /// Looks for violations, and keeps the hardest samples for the next round.
    pub fn examine(&mut self, progress: f64, stop: impl Fn() -> bool + Sync) -> Standing {
        let (loss, weights, width) =
            (self.loss(progress), self.candidate.weights(&self.optimiser.position), self.training.plant.width());
        let (seed, starts) = (self.random.random(), self.starts(&loss, &weights));
        let climb = Climb { steps: self.effort.climb, level: 1.0, is_thorough: false, seed };
        let finds = falsify(self.training, self.kernel(&weights), &loss, starts, climb, stop);

        // Old samples stay while they are near to failing, so that what was mended stays mended.
        let older =
            self.hardest(&self.hard, self.effort.hard.saturating_sub(finds.points.len() / width), &loss, &weights);
        self.hard = [older, finds.points].concat();
        if let (Some(inner), Settling::Near(_, most)) = (&mut self.inner, self.training.settling) {
            inner.respond(finds.inner, most);
        }
        let values = self.kernel(&weights).values(&self.pool.1);
        Standing {
            coverage: self.coverage(&values, finds.level),
            network: self.candidate.shape.network(&weights, &self.training.frame, &self.training.plant.half_ranges()),
            level: finds.level,
            inner: self.inner.as_ref().map(|_| finds.inner),
            weights,
            values,
        }
    }

    /// Looks much longer for violations below the standing's level, and moves its levels past those that it finds.
    pub fn scrutinise(&mut self, standing: &mut Standing, stop: impl Fn() -> bool + Sync) {
        let (loss, weights) = (self.loss(1.0), &standing.weights);
        let (seed, starts) = (self.random.random(), self.starts(&loss, weights));
        let climb = Climb {
            steps: falsifier::SCRUTINY * self.effort.climb,
            level: standing.level.min(1.0),
            is_thorough: true,
            seed,
        };
        let finds = falsify(self.training, self.kernel(weights), &loss, starts, climb, stop);
        self.hard.extend(self.hardest(&finds.points, falsifier::SCRUTINY_FINDS, &loss, weights));
        standing.level = standing.level.min(finds.level);
        standing.inner = standing.inner.map(|inner| inner.max(finds.inner));
        standing.coverage = self.coverage(&standing.values, standing.level);
    }

    /// The share of the basin on which V is below `level`, from its `values` on the pool.
    fn coverage(&self, values: &[[f32; 2]], level: f32) -> f64 {
        values.iter().zip(&self.shares).map(|([value, _], &share)| f64::from(share * f32::from(*value < level))).sum()
    }

    /// Makes the network smoother or freer, when its proof would take `excess` times the boxes aimed at.
    pub fn economise(&mut self, excess: f64) {
        let ([slowest, fastest], [least, most]) = (learning::THRIFT_STEPS, learning::THRIFTS);
        self.thrift = (self.thrift * excess.powf(learning::THRIFT_GAIN).clamp(slowest, fastest)).clamp(least, most);
    }

    /// Where learning stands now.
    pub fn checkpoint(&self) -> Bfgs {
        self.optimiser.clone()
    }

    /// Undoes the rounds since a checkpoint, but keeps their hard samples.
    pub fn go_back_to(&mut self, checkpoint: &Bfgs) {
        self.optimiser.clone_from(checkpoint);
    }

    /// Adds the verifier's counterexamples to the hard samples.
    pub fn heed(&mut self, Leads { all, deepest }: Leads) {
        self.missed.extend(deepest);
        self.leads.extend(all);
        self.hard.extend(&self.leads);
    }

    fn kernel<'k>(&'k self, weights: &'k [f32]) -> Kernel<'k> {
        Kernel { shape: &self.candidate.shape, weights, change: self.training.change() }
    }

    fn minimise(&mut self, batch: &Batch, loss: &Loss, thrift: f64, evaluations: usize, stop: impl Fn() -> bool) {
        let candidate = &self.candidate;
        let objective =
            Objective::new(&candidate.shape, batch, self.training.change(), (!self.fused).then_some(&candidate.device));
        self.optimiser.minimise(
            evaluations,
            |parameters| candidate.evaluate(parameters, &objective, loss, thrift),
            stop,
        );
    }

    /// The chance of each pool sample to be drawn: high near the rim or near a violation.
    fn chances(&self, values: &[[f32; 2]], loss: &Loss) -> Vec<f32> {
        let nearness = |gap: f32, width: f32| 1.0 / (1.0 + (gap / (3.0 * width)).powi(2));
        let interest = |(index, &[value, change]): (usize, &[f32; 2])| {
            let role = self.pool.1.get(index).1;
            let at_rim = if role.share > 0.0 { nearness(value - 1.0, loss.blur) } else { 0.0 };
            learning::LEAST_INTEREST
                + at_rim.max(nearness(loss.violation(value, change, role).min(0.0), 2.0 * loss.onset))
        };
        let interests: Vec<_> = values.par_iter().enumerate().map(interest).collect();
        let scale = self.effort.batch as f32 / interests.iter().sum::<f32>();
        interests.iter().map(|interest| interest * scale).collect()
    }

    /// Draws pool samples, weighted so that their loss estimates the whole pool's.
    fn draw(&mut self, chances: &[f32]) -> Batch {
        let drawn = Vec::from_iter((0..chances.len()).filter(|&index| self.random.random::<f32>() < chances[index]));
        let n = self.training.plant.states();
        Batch::in_parts(n, drawn.len(), |part| {
            let mut batch = Batch::new(n);
            for &index in &drawn[part] {
                let ((sample, role), weight) = (self.pool.1.get(index), 1.0 / chances[index].min(1.0));
                batch.push(sample, Role { vigilance: role.vigilance * weight, share: role.share * weight, ..role });
            }
            batch
        })
    }

    /// Points at every scale of distance from where trajectories settle, which uniform samples miss.
    fn near(&mut self, count: usize) -> Vec<f64> {
        let centres = &self.training.survey.attractor;
        let states: Vec<_> =
            (0..count).flat_map(|_| centres[self.random.random_range(0..centres.len())].clone()).collect();
        let mut points = self.training.with_parameters(&states, &mut self.random);
        for point in points.chunks_mut(self.training.plant.width()) {
            let length = between(learning::NEAR, self.random.random());
            self.training.nudge(point, length, &mut self.random);
        }
        points
    }

    /// Adds such points. In a trap, `intrusion` is the price of all of them lying in the inner set.
    fn add_near(&mut self, batch: &mut Batch, intrusion: f32) {
        let count = self.effort.batch / if self.candidate.anchored { 10 } else { 3 };
        let (points, weight) = (self.near(count), 1.0 / count as f32);
        let near = self.training.batch(&points, |index, role| {
            let point = &points[index * self.training.plant.width()..];
            let intrusion = intrusion * weight * (self.training.distance(point) / 0.05).min(4.0) as f32;
            Role { vigilance: 0.1 * weight, intrusion, target: self.training.target(point, 0.0), ..role }
        });
        batch.append(&near);
        let Settling::Set(barrier) = self.training.settling else { return };
        let on_attractor = self.training.with_parameters(&self.training.survey.attractor.concat(), &mut self.random);
        let forbidden = Role { bias: Role::FORBIDDEN, ..Role::default() };
        let held = Role { intrusion: -loss::ATTRACTOR, ..Role::default() };
        for (points, role) in [
            (&barrier.repellers, Role { vigilance: loss::REPELLERS, ..forbidden }),
            (&barrier.divides, Role { vigilance: loss::DIVIDES, ..forbidden }),
            (&on_attractor, held),
        ] {
            // Each list's weight is shared among its points.
            let weight = self.training.plant.width() as f32 / points.len() as f32;
            let role = Role { vigilance: role.vigilance * weight, intrusion: role.intrusion * weight, ..role };
            batch.append(&self.training.batch(points, |_, _| role));
        }
    }

    /// Where to start climbing: the most suspect of fresh points of several kinds, some at random, and old finds.
    fn starts(&mut self, loss: &Loss, weights: &[f32]) -> Vec<f64> {
        let (plant, count) = (self.training.plant, self.effort.hard * 3 / 80);
        let (n, width) = (plant.states(), plant.width());
        let mut resample = |points: &[f64], count: usize, length: f64| -> Vec<f64> {
            let mut drawn = Vec::new();
            for _ in 0..if points.is_empty() { 0 } else { count } {
                let mut point = points[self.random.random_range(0..points.len() / width) * width..][..width].to_vec();
                self.training.nudge(&mut point, length, &mut self.random);
                drawn.extend(point);
            }
            drawn
        };
        let (mut inside, mut on_faces) = (
            resample(&self.pool.0, falsifier::SCREENED[0] * count, 0.003),
            resample(&self.pool.0, falsifier::SCREENED[1] * count, 0.03),
        );
        let (unsorted, old) = (resample(&self.pool.0, count, 0.03), resample(&self.hard, 2 * count, 0.01));
        let missed = resample(&self.missed, count, 0.003);
        for point in on_faces.chunks_mut(width) {
            let face = self.random.random_range(0..2 * n);
            point[face / 2] = plant.ranges[face / 2][face % 2];
        }
        for points in [&mut inside, &mut on_faces] {
            self.training.snap(points, |index| if index % 2 == 0 { 0.1 } else { 0.0 });
        }
        let anywhere = plant.uniform_states(4 * count, &mut self.random);
        let (anywhere, near) = (self.training.with_parameters(&anywhere, &mut self.random), self.near(4 * count));
        let suspects = [([inside, anywhere].concat(), 3 * count), (on_faces, 3 * count / 2), (near, count / 2)];
        let suspects = suspects.map(|(points, count)| self.hardest(&points, count, loss, weights));
        let leads = std::mem::take(&mut self.leads);
        [missed, suspects.concat(), unsorted, old, self.hardest(&leads, 2 * count, loss, weights)].concat()
    }

    fn hardest(&self, points: &[f64], count: usize, loss: &Loss, weights: &[f32]) -> Vec<f64> {
        hardest(self.training, self.kernel(weights), loss, points, count)
    }
}

/// V at each of `states`.
fn values(training: &TrainingSet, kernel: Kernel, states: &[f64]) -> Vec<f32> {
    kernel.values(&training.still(states, |_| Role::default())).into_iter().map(|[value, _]| value).collect()
}
