//! Rounds of learning: draw a batch where the loss is alive, minimise, and hunt for what is still wrong.

use super::batch::{Batch, Loss, Role};
use super::bfgs::Bfgs;
use super::candidate::Candidate;
use super::effort::Effort;
use super::ground::{Ground, Settling};
use super::hunt::hunt;
use super::kernel::Kernel;
use super::objective::Objective;
use crate::device::Device;
use nalgebra::DVector;
use rand::RngExt;
use rand_pcg::Pcg64Mcg;
use roacert_verifier::network::Network;

/// The level of a trap's inner set while it is learned, when S has level 1. It stays well above the device's error.
pub const INNER_LEVEL: f32 = 0.01;
/// Evaluations of the loss in each round.
const EVALUATIONS: usize = 250;
/// The least and the most that hard samples weigh, beside the whole basin's 1.
const SEVERITIES: [f64; 2] = [0.1, 10.0];

/// A network in training.
pub struct Learner<'a> {
    ground: &'a Ground<'a>,
    effort: &'a Effort,
    candidate: Candidate,
    fused: bool,
    random: Pcg64Mcg,
    /// The surveyed points, and the same as samples.
    pool: (Vec<f64>, Batch),
    /// Points at or near violations.
    hard: Vec<f64>,
    /// Points from the verifier, which the next hunt starts from.
    leads: Vec<f64>,
    /// The optimiser, with the parameters. Putting back an earlier one undoes the rounds since.
    pub optimiser: Bfgs,
    /// The coverage to give up for a network that is e times smoother.
    thrift: f64,
    /// The weight of all hard samples together. It grows while they keep the level low.
    severity: f64,
}

/// How a round left the network, going by samples.
pub struct Standing {
    /// The network; none if it is not finite.
    pub network: Option<Network>,
    /// The lowest V at which a violation was found.
    pub level: f32,
    /// The share of the basin below that.
    pub coverage: f64,
}

impl<'a> Learner<'a> {
    /// Starts from `parameters`, or else from random ones.
    pub fn new(
        ground: &'a Ground<'a>,
        effort: &'a Effort,
        candidate: Candidate,
        device: Device,
        parameters: Option<DVector<f64>>,
        mut random: Pcg64Mcg,
    ) -> Self {
        let optimiser = Bfgs::new(parameters.unwrap_or_else(|| candidate.random(&mut random)));
        let (pool, fused) = (ground.pool(&mut random), device == Device::Cpu);
        let thrift = if ground.plant.width() <= 2 { 1e-3 } else { 1e-2 };
        Self {
            ground,
            effort,
            candidate,
            fused,
            random,
            pool,
            hard: Vec::new(),
            leads: Vec::new(),
            optimiser,
            thrift,
            severity: SEVERITIES[0],
        }
    }

    /// Starts again from random parameters.
    pub fn restart(&mut self) {
        self.optimiser = Bfgs::new(self.candidate.random(&mut self.random));
        (self.hard, self.leads, self.severity) = (Vec::new(), Vec::new(), SEVERITIES[0]);
    }

    /// The loss when learning is `progress` of the way through: its smoothing sharpens as it goes.
    fn loss(&self, progress: f64) -> Loss {
        let sharpened = |from: f64, to: f64| (from * (to / from).powf(progress)) as f32;
        let planar = self.ground.plant.width() <= 2;
        Loss {
            fit: 0.0,
            reward: 1.0,
            blur: sharpened(0.1, if planar { 0.005 } else { 0.03 }),
            penalty: sharpened(1.0, 3.0),
            onset: sharpened(0.1, if planar { 0.002 } else { 0.02 }),
            margins: [0.0, 0.8],
            prop: 0.3,
            flatten: 1e-3,
            inner: (!self.candidate.anchored).then_some(INNER_LEVEL),
        }
    }

    /// Fits V to what simulation says of the cost to settle, so that the rounds start from its shape.
    /// A `firm` fit is longer, and cares more that V falls.
    pub fn fit(&mut self, firm: bool, stop: impl Fn() -> bool) {
        let (length, penalty) = if firm { (10, 0.03) } else { (3, 0.01) };
        let loss = Loss { fit: 1.0, reward: 0.0, penalty, ..self.loss(0.0) };
        let chance = self.effort.batch as f32 / self.pool.1.len() as f32;
        let mut batch = self.draw(&vec![chance; self.pool.1.len()]);
        self.add_near(&mut batch, 0.0);
        self.minimise(&batch, &loss, 0.02 * self.thrift, length * EVALUATIONS, stop);
        self.optimiser = Bfgs::new(self.optimiser.position.clone());
    }

    /// One round, `progress` of the way through. Returns the best that it passed.
    pub fn round(&mut self, progress: f64, stop: impl Fn() -> bool) -> Standing {
        // With more states, a batch is sooner overfitted.
        let batches = if self.ground.plant.states() <= 2 { 1 } else { 4 };
        let standings = (0..batches).map(|_| self.learn_batch(progress, EVALUATIONS / batches, &stop));
        standings.max_by(|a, b| a.coverage.total_cmp(&b.coverage)).expect("a round has a batch")
    }

    fn learn_batch(&mut self, progress: f64, evaluations: usize, stop: impl Fn() -> bool) -> Standing {
        let loss = self.loss(progress);
        let mut batch = self.draw(&self.chances(&loss));
        self.add_near(&mut batch, 1.0);
        let vigilance = (self.severity / self.effort.hard as f64) as f32;
        batch.append(&self.ground.batch(&self.hard, |_, role| Role { vigilance, ..role }));
        self.minimise(&batch, &loss, self.thrift, evaluations, stop);

        let standing = self.examine(progress);
        let shortfall = 0.3 * (0.05f64 / 0.3).powf(progress);
        self.severity *= if f64::from(standing.level) < 1.0 - shortfall { 1.1 } else { 0.9 };
        self.severity = self.severity.clamp(SEVERITIES[0], SEVERITIES[1]);
        standing
    }

    /// Hunts for violations, and keeps the hardest samples for the next round.
    pub fn examine(&mut self, progress: f64) -> Standing {
        let (loss, weights, width) =
            (self.loss(progress), self.candidate.weights(&self.optimiser.position), self.ground.plant.width());
        let (seed, starts) = (self.random.random(), self.starts(&loss, &weights));
        let finds = hunt(self.ground, self.kernel(&weights), &loss, starts, self.effort.climb, seed);

        // Old samples stay while they are near to failing, so that what was mended stays mended.
        let older =
            self.hardest(&self.hard, self.effort.hard.saturating_sub(finds.points.len() / width), &loss, &weights);
        self.hard = [older, finds.points].concat();
        let values = self.kernel(&weights).values(&self.pool.1);
        let covered = values.iter().enumerate().filter(|(_, [value, _])| *value < finds.level);
        Standing {
            coverage: covered.map(|(index, _)| f64::from(self.pool.1.get(index).1.share)).sum(),
            network: self.candidate.shape.network(&weights, &self.ground.frame, &self.ground.plant.half_ranges()),
            level: finds.level,
        }
    }

    /// Makes the network smoother or freer, when its proof would take `excess` times the boxes aimed at.
    pub fn economise(&mut self, excess: f64) {
        self.thrift = (self.thrift * excess.powf(0.3).clamp(0.8, 1.5)).clamp(2e-4, 0.06);
    }

    /// The number of the network's weights.
    pub fn weights(&self) -> usize {
        self.candidate.shape.size()
    }

    /// Adds the verifier's counterexamples to the hard samples.
    pub fn heed(&mut self, points: impl IntoIterator<Item = f64>) {
        self.leads.extend(points);
        self.hard.extend(&self.leads);
    }

    fn kernel<'k>(&'k self, weights: &'k [f32]) -> Kernel<'k> {
        Kernel { shape: &self.candidate.shape, weights, change: self.ground.change() }
    }

    fn minimise(&mut self, batch: &Batch, loss: &Loss, thrift: f64, evaluations: usize, stop: impl Fn() -> bool) {
        let candidate = &self.candidate;
        let objective =
            Objective::new(&candidate.shape, batch, self.ground.change(), (!self.fused).then_some(&candidate.device));
        self.optimiser.minimise(
            evaluations,
            |parameters| candidate.evaluate(parameters, &objective, loss, thrift),
            stop,
        );
    }

    /// The chance of each pool sample to be drawn: high near the rim or near a violation.
    fn chances(&self, loss: &Loss) -> Vec<f32> {
        let weights = self.candidate.weights(&self.optimiser.position);
        let nearness = |gap: f32, width: f32| 1.0 / (1.0 + (gap / (3.0 * width)).powi(2));
        let interest = |(index, &[value, change]): (usize, &[f32; 2])| {
            let role = self.pool.1.get(index).1;
            let at_rim = if role.share > 0.0 { nearness(value - 1.0, loss.blur) } else { 0.0 };
            0.03 + at_rim.max(nearness(loss.violation(value, change, role).min(0.0), 2.0 * loss.onset))
        };
        let interests: Vec<_> = self.kernel(&weights).values(&self.pool.1).iter().enumerate().map(interest).collect();
        let scale = self.effort.batch as f32 / interests.iter().sum::<f32>();
        interests.iter().map(|interest| interest * scale).collect()
    }

    /// Draws pool samples, weighted so that their loss estimates the whole pool's.
    fn draw(&mut self, chances: &[f32]) -> Batch {
        let mut batch = Batch::new(self.ground.plant.states());
        for (index, &chance) in chances.iter().enumerate() {
            if self.random.random::<f32>() < chance {
                let ((sample, role), weight) = (self.pool.1.get(index), 1.0 / chance.min(1.0));
                batch.push(sample, Role { vigilance: role.vigilance * weight, share: role.share * weight, ..role });
            }
        }
        batch
    }

    /// Points at every scale of distance from where trajectories settle, which uniform samples miss.
    fn near(&mut self, count: usize) -> Vec<f64> {
        let centres = &self.ground.survey.attractor;
        let states: Vec<_> =
            (0..count).flat_map(|_| centres[self.random.random_range(0..centres.len())].clone()).collect();
        let mut points = self.ground.with_parameters(&states, &mut self.random);
        for point in points.chunks_mut(self.ground.plant.width()) {
            let length = 0.4 * 0.01f64.powf(self.random.random());
            self.ground.nudge(point, length, &mut self.random);
        }
        points
    }

    /// Adds such points. In a trap, `intrusion` is the price of all of them lying in the inner set.
    fn add_near(&mut self, batch: &mut Batch, intrusion: f32) {
        let count = self.effort.batch / if self.candidate.anchored { 10 } else { 3 };
        let (points, weight) = (self.near(count), 1.0 / count as f32);
        let near = self.ground.batch(&points, |index, role| {
            let point = &points[index * self.ground.plant.width()..];
            let intrusion = intrusion * weight * (self.ground.distance(point) / 0.05).min(4.0) as f32;
            Role { vigilance: 0.1 * weight, intrusion, target: self.ground.target(point, 0.0), ..role }
        });
        batch.append(&near);
        let Settling::Set(barrier) = self.ground.settling else { return };
        let on_attractor = self.ground.with_parameters(&self.ground.survey.attractor.concat(), &mut self.random);
        let forbidden = Role { bias: Role::FORBIDDEN, ..Role::default() };
        let held = Role { intrusion: -0.1, ..Role::default() };
        for (points, role) in [
            (&barrier.repellers, Role { vigilance: 0.02, ..forbidden }),
            (&barrier.divides, Role { vigilance: 0.02, ..forbidden }),
            (&on_attractor, held),
        ] {
            // Each list's weight is shared among its points.
            let weight = self.ground.plant.width() as f32 / points.len() as f32;
            let role = Role { vigilance: role.vigilance * weight, intrusion: role.intrusion * weight, ..role };
            batch.append(&self.ground.batch(points, |_, _| role));
        }
    }

    /// Where to start climbing: the most suspect of fresh points of several kinds, some at random, and old finds.
    fn starts(&mut self, loss: &Loss, weights: &[f32]) -> Vec<f64> {
        let (plant, count) = (self.ground.plant, self.effort.hard * 3 / 80);
        let (n, width) = (plant.states(), plant.width());
        let mut resample = |points: &[f64], count: usize, length: f64| -> Vec<f64> {
            let mut drawn = Vec::new();
            for _ in 0..if points.is_empty() { 0 } else { count } {
                let mut point = points[self.random.random_range(0..points.len() / width) * width..][..width].to_vec();
                self.ground.nudge(&mut point, length, &mut self.random);
                drawn.extend(point);
            }
            drawn
        };
        let (mut inside, mut on_faces) =
            (resample(&self.pool.0, 24 * count, 0.003), resample(&self.pool.0, 16 * count, 0.03));
        let (unsorted, old) = (resample(&self.pool.0, count, 0.03), resample(&self.hard, 2 * count, 0.01));
        for point in on_faces.chunks_mut(width) {
            let face = self.random.random_range(0..2 * n);
            point[face / 2] = plant.ranges[face / 2][face % 2];
        }
        for points in [&mut inside, &mut on_faces] {
            self.ground.snap(points, |index| if index % 2 == 0 { 0.1 } else { 0.0 });
        }
        let anywhere = plant.uniform_states(4 * count, &mut self.random);
        let (anywhere, near) = (self.ground.with_parameters(&anywhere, &mut self.random), self.near(4 * count));
        let suspects = [([inside, anywhere].concat(), 3 * count), (on_faces, 3 * count / 2), (near, count / 2)];
        let suspects = suspects.map(|(points, count)| self.hardest(&points, count, loss, weights));
        let leads = std::mem::take(&mut self.leads);
        [suspects.concat(), unsorted, old, self.hardest(&leads, 2 * count, loss, weights)].concat()
    }

    /// The `count` of `points` with the largest violation.
    fn hardest(&self, points: &[f64], count: usize, loss: &Loss, weights: &[f32]) -> Vec<f64> {
        let batch = self.ground.batch(points, |_, role| role);
        let violation = |(index, [value, change]): (usize, [f32; 2])| loss.violation(value, change, batch.get(index).1);
        let violations = self.kernel(weights).values(&batch).into_iter().enumerate().map(violation);
        let mut ranked: Vec<_> = violations.zip(points.chunks(self.ground.plant.width())).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        ranked.iter().take(count).flat_map(|(_, point)| *point).copied().collect()
    }
}
