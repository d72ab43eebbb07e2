//! Minimises the loss by Levenberg-Marquardt, in rounds of fresh points.

use super::LandscapeError;
use super::field::Field;
use super::jets::{Model, Shape};
use super::loss::{Quadratic, Term};
use super::terms::Sampler;
use burn::tensor::Device;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64;
use roacert_verifier::network::{Head, Network};

const ROUNDS: usize = 40;
const STEPS_PER_ROUND: usize = 4;
/// The settings below go geometrically from their first value to their last over this many rounds.
const ANNEALED_ROUNDS: f64 = 32.0;
/// The paper's w_p / w_d. The inequality must win in the end, but is too stiff to start with.
const LYAPUNOV_WEIGHT: [f64; 2] = [4.0, 3e3];
/// The width of ReLU's rounded corner.
const CORNER: [f64; 2] = [3e-2, 3e-4];
/// The weight of the tie-break, which vanishes so as not to bend phi.
const ANISOTROPY_WEIGHT: [f64; 2] = [1e-2, 1e-8];
/// Points of the divergence term for each weight of the network. With fewer it learns them by heart.
const POINTS_PER_WEIGHT: usize = 4;
/// Without a floor, phi wanders in the directions that a round's points leave free.
const LEAST_DAMPING: f64 = 1e-5;
/// Training ends once the loss on fresh points is this small. A constant phi has a loss of 1.
const NEGLIGIBLE_LOSS: f64 = 1e-6;

/// Trains phi, up to a constant. `progress` is told the share that is done.
pub fn train(field: &Field, seed: u64, device: &Device, progress: &dyn Fn(f64)) -> Result<Network, LandscapeError> {
    let n = field.ranges.len();
    let width = (8 * n).clamp(16, 32);
    let (shape, mut random) = (Shape(vec![n, width, width]), Pcg64::seed_from_u64(seed));
    let mut fit = Fit { weights: initial_weights(&shape, &mut random), shape, device, damping: 1.0 };
    let mut sampler = Sampler::new(field, random)?;
    let count = POINTS_PER_WEIGHT * fit.weights.len();
    for round in 0..ROUNDS {
        let annealed = |[first, last]: [f64; 2]| first * (last / first).powf((round as f64 / ANNEALED_ROUNDS).min(1.0));
        let model = Model::new(&fit.shape, &fit.weights, device);
        let residuals = |term: &Term| term.residuals(&model, device);
        let terms = [
            sampler.lyapunov(annealed(LYAPUNOV_WEIGHT), annealed(CORNER), 2 * count, residuals),
            sampler.divergence(count),
            sampler.anisotropy(annealed(ANISOTROPY_WEIGHT), count / 4),
        ];
        let mut current = fit.evaluate(&terms, &fit.weights);
        if current.loss < NEGLIGIBLE_LOSS {
            break;
        }
        for _ in 0..STEPS_PER_ROUND {
            let Some(better) = fit.step(&terms, &current) else { break };
            current = better;
        }
        progress((round + 1) as f64 / ROUNDS as f64);
    }
    Ok(network(&fit.shape, &fit.weights, &field.ranges, sampler.height))
}

struct Fit<'a> {
    shape: Shape,
    device: &'a Device,
    weights: Vec<f64>,
    damping: f64,
}

struct Evaluation {
    model: Model,
    /// For each term.
    residuals: Vec<Vec<f64>>,
    loss: f64,
}

impl Fit<'_> {
    fn evaluate(&self, terms: &[Term], weights: &[f64]) -> Evaluation {
        let model = Model::new(&self.shape, weights, self.device);
        let residuals: Vec<_> = terms.iter().map(|term| term.residuals(&model, self.device)).collect();
        let loss = terms.iter().zip(&residuals).map(|(term, residuals)| term.cost(residuals)).sum();
        Evaluation { model, residuals, loss }
    }

    /// Moves the weights to a lower loss, if a few tries find one.
    fn step(&mut self, terms: &[Term], current: &Evaluation) -> Option<Evaluation> {
        let mut local = Quadratic::zero(self.weights.len());
        for (term, residuals) in terms.iter().zip(&current.residuals) {
            term.add_to(&mut local, &current.model, residuals, self.device);
        }
        for damping in (0..6).map(|failures| self.damping * 5_f64.powi(failures)) {
            let Some(step) = local.step(damping) else { continue };
            // The model doesn't see points that start to rise, so a shorter step often does where this fails.
            for (length, damping_factor) in [(1.0, 0.4), (0.5, 1.4), (0.2, 3.5)] {
                let moved: Vec<_> =
                    self.weights.iter().zip(&step).map(|(weight, step)| weight + length * step).collect();
                let trial = self.evaluate(terms, &moved);
                if trial.loss < current.loss {
                    (self.weights, self.damping) = (moved, (damping * damping_factor).max(LEAST_DAMPING));
                    return Some(trial);
                }
            }
        }
        self.damping *= 25.0;
        None
    }
}

/// Random layers under an output near zero.
pub fn initial_weights(shape: &Shape, random: &mut Pcg64) -> Vec<f64> {
    let mut spreads = Vec::new();
    for (k, pair) in shape.0.windows(2).enumerate() {
        let gain = if k == 0 { 2.0 } else { 1.0 };
        spreads.extend(vec![gain / (pair[0] as f64).sqrt(); (1 + pair[0]) * pair[1]]);
    }
    spreads.extend(vec![0.01; shape.0[shape.0.len() - 1]]);
    spreads.into_iter().map(|spread| spread * random.sample::<f64, _>(StandardNormal)).collect()
}

/// The network in the file's units, with no offset.
pub fn network(shape: &Shape, weights: &[f64], ranges: &[[f64; 2]], height: f64) -> Network {
    let (layers, output) = shape.split(weights);
    let rounded = |weights: &[f64], by: f64| weights.iter().map(|weight| (weight * by) as f32).collect::<Vec<_>>();
    Network {
        centre: ranges.iter().map(|[low, high]| low.midpoint(*high) as f32).collect(),
        scale: ranges.iter().map(|[low, high]| (2.0 / (high - low)) as f32).collect(),
        layers: layers.into_iter().map(|(block, row)| block.chunks(row).map(|n| rounded(n, 1.0)).collect()).collect(),
        head: Head::Linear,
        offsets: vec![0.0],
        output_weights: vec![rounded(output, height)],
        factor: Vec::new(),
    }
}
