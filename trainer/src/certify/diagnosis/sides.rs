//! The linearised loops around a point, and whether one quadratic V falls along all of them.

use crate::certify::{Eigenvalue, Linearisation};
use crate::simulate::{Ellipsoid, Plant};
use nalgebra::{DMatrix, DVector, Schur};
use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;

/// Directions in which the surroundings of a point are tried.
const DIRECTIONS: usize = 64;
/// The most sides whose pairs are compared.
const MOST_SIDES: usize = 12;
/// Jacobians that differ by less than this share of their size are the same.
const SAME: f64 = 1e-3;

/// The motion's Jacobian by forward and by backward differences, all round the rim of an ellipsoid about `point`.
/// Its axes and they are in half-ranges. The differences are short beside the ellipsoid, so few cross a corner.
pub fn jacobians_around(plant: &Plant, point: &[f64], axes: &DMatrix<f64>) -> Vec<[DMatrix<f64>; 2]> {
    let (n, halves, mut random) = (plant.states(), plant.half_ranges(), Pcg64Mcg::seed_from_u64(0));
    let ((state, parameters), nudge) = (point.split_at(n), 0.01 * axes.norm() / n as f64);
    let axes = DMatrix::from_diagonal(&DVector::from_column_slice(&halves)) * axes;
    let around = Ellipsoid { centre: DVector::from_column_slice(state), axes };
    let jacobian = |rim: &[f64], nudge: f64| {
        let mut points = rim.repeat(n + 1);
        (0..n).for_each(|j| points[j * rim.len() + j] += nudge * halves[j]);
        let motions = plant.motions(&points).values;
        DMatrix::from_fn(n, n, |i, j| (motions[j * n + i] - motions[n * n + i]) / (nudge * halves[i]))
    };
    let rims = (0..DIRECTIONS).map(|_| [around.state_at(1.0, &mut random).as_slice(), parameters].concat());
    rims.map(|rim| [nudge, -nudge].map(|nudge| jacobian(&rim, nudge))).collect()
}

/// How fast the norm `|Fx|` is sure to fall under the linear motion `jacobian`, per second or per tick.
pub fn contraction(plant: &Plant, factor: &DMatrix<f64>, jacobian: &DMatrix<f64>) -> f64 {
    let Some(inverse) = factor.clone().try_inverse() else { return f64::NAN };
    let b = factor * jacobian * inverse;
    let growth = b.transpose() + &b + b.tr_mul(&b) * f64::from(plant.period.is_some());
    growth.try_symmetric_eigen(f64::EPSILON, 10_000).map_or(f64::NAN, |found| -0.5 * found.eigenvalues.max())
}

/// The distinct linear loops that meet at a corner.
pub struct Sides<'a> {
    plant: &'a Plant,
    jacobians: Vec<DMatrix<f64>>,
}

impl<'a> Sides<'a> {
    /// Only sides that states near `point` really lie on are found.
    pub fn at(plant: &'a Plant, point: &[f64]) -> Self {
        // As near as rounding allows, so that only the corner sets the sides apart.
        let offset = point.iter().zip(plant.half_ranges()).map(|(x, half)| x.abs() / half).fold(1.0, f64::max);
        let axes = DMatrix::identity(plant.states(), plant.states()) * 1e-7 * offset;
        let is_same = |a: &DMatrix<f64>, b: &DMatrix<f64>| (a - b).amax() <= SAME * a.amax();
        let mut jacobians = Vec::new();
        for [forward, backward] in jacobians_around(plant, point, &axes) {
            if is_same(&forward, &backward) && !jacobians.iter().any(|known| is_same(known, &forward)) {
                jacobians.push((forward + backward) * 0.5);
            }
        }
        Self { plant, jacobians }
    }

    /// Whether the slope jumps at all. That of `x*abs(x)` does not.
    pub fn differ(&self) -> bool {
        self.jacobians.len() > 1
    }

    /// A side on which some mode does not decay.
    pub fn unstable(&self) -> Option<Linearisation> {
        let offset = f64::from(self.plant.period.is_some());
        let growth = |z: &Eigenvalue| if self.plant.period.is_some() { z.re.hypot(z.im) - 1.0 } else { z.re };
        self.jacobians.iter().find_map(|jacobian| {
            let mut values = eigenvalues(jacobian.clone());
            let resolved = |part: f64| if part.abs() < 1e-6 * jacobian.amax() { 0.0 } else { part };
            values.iter_mut().for_each(|value| value.re = offset + resolved(value.re));
            values.sort_by(|a, b| growth(b).total_cmp(&growth(a)));
            (growth(values.first()?) >= 0.0).then(|| super::linearisation(self.plant, values))
        })
    }

    /// Whether `|Fx|` falls on every side.
    pub fn share(&self, factor: &DMatrix<f64>) -> bool {
        self.jacobians.iter().all(|jacobian| contraction(self.plant, factor, jacobian) > 0.0)
    }

    /// Whether two stable sides are known to share no quadratic V.
    ///
    /// A quadratic that falls along A and B falls along the inverse of B too, and along any positive sum of those.
    /// So if `A + gB` or `A + g/B` is unstable for some `g > 0`, there is none.
    pub fn conflict(&self) -> bool {
        let flows: Vec<_> = self.jacobians.iter().take(MOST_SIDES).filter_map(|side| self.as_flow(side)).collect();
        let clash = |a: &DMatrix<f64>, b: &DMatrix<f64>| {
            let mut weights = (-100..=100).map(|k| 1.1f64.powi(k) * a.norm() / b.norm());
            weights.any(|weight| eigenvalues(a + b * weight).iter().any(|z| z.re > 1e-6 * a.norm()))
        };
        let mut pairs = flows.iter().enumerate().flat_map(|(i, a)| flows[..i].iter().map(move |b| (a, b)));
        pairs.any(|(a, b)| clash(a, b) || b.clone().try_inverse().is_some_and(|inverse| clash(a, &inverse)))
    }

    /// A flow along which the same quadratics fall: for a digital controller, Cayley's transform of its map.
    fn as_flow(&self, jacobian: &DMatrix<f64>) -> Option<DMatrix<f64>> {
        let doubled = DMatrix::identity(jacobian.nrows(), jacobian.nrows()) * 2.0;
        match self.plant.period {
            Some(_) => Some(jacobian * (jacobian + doubled).try_inverse()?),
            None => Some(jacobian.clone()),
        }
    }
}

/// None if they can't be found.
fn eigenvalues(matrix: DMatrix<f64>) -> Vec<Eigenvalue> {
    let values = Schur::try_new(matrix, 1e-14, 10_000).map(|schur| schur.complex_eigenvalues());
    values.iter().flatten().map(|z| Eigenvalue { re: z.re, im: z.im }).collect()
}
