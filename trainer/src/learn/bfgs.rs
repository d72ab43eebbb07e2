//! Dense BFGS. On networks this small its curvature model is what gains the last few percent, where
//! first-order and limited-memory methods stall.

use fearless_simd::{Level, dispatch};
use nalgebra::{DMatrix, DVector};

/// The state of a minimisation. It may go on with a changed objective, and keeps what it knows of the curvature.
#[derive(Clone, Debug)]
pub struct Bfgs {
    /// The best point so far.
    pub position: DVector<f64>,
    /// The inverse Hessian; none before the first step.
    inverse: Option<Inverse>,
}

/// The matrix `H + s u' + u s'`. It outgrows the cache, so each update waits for the next product's pass over it.
#[derive(Clone, Debug)]
struct Inverse {
    h: DMatrix<f64>,
    s: DVector<f64>,
    u: DVector<f64>,
}

impl Inverse {
    fn scalar(n: usize, scale: f64) -> Self {
        Self { h: DMatrix::identity(n, n) * scale, s: DVector::zeros(n), u: DVector::zeros(n) }
    }

    /// Leaves no update waiting.
    fn times(&mut self, vector: &DVector<f64>) -> DVector<f64> {
        let (s, u, mut product) = (self.s.as_slice(), self.u.as_slice(), DVector::zeros(vector.len()));
        dispatch!(Level::new(), _ => for (j, column) in self.h.as_mut_slice().chunks_mut(s.len()).enumerate() {
            let (a, b, weight) = (u[j], s[j], vector[j]);
            for (((entry, sum), s), u) in column.iter_mut().zip(product.as_mut_slice()).zip(s).zip(u) {
                *entry += a * s + b * u;
                *sum += *entry * weight;
            }
        });
        self.u.fill(0.0);
        product
    }
}

/// A point on the search line.
struct Trial {
    step: f64,
    loss: f64,
    gradient: DVector<f64>,
}

impl Bfgs {
    /// Starts at `position`, knowing nothing of the curvature.
    pub fn new(position: DVector<f64>) -> Self {
        Self { position, inverse: None }
    }

    /// Calls `objective` (loss and gradient) about `evaluations` times, or until `stop`. Returns the last loss.
    pub fn minimise(
        &mut self,
        evaluations: usize,
        mut objective: impl FnMut(&DVector<f64>) -> (f64, DVector<f64>),
        stop: impl Fn() -> bool,
    ) -> f64 {
        let (mut loss, mut gradient) = objective(&self.position);
        let (mut used, mut pulled) = (1, self.inverse.as_mut().map(|inverse| inverse.times(&gradient)));
        let mut first_step = 0.3;
        while used < evaluations && !stop() {
            let direction = pulled.as_ref().map_or_else(|| &gradient * (-0.1 / gradient.norm()), |pulled| -pulled);
            let found = search_line(loss, gradient.dot(&direction), first_step, &direction, |step| {
                used += 1;
                let (loss, gradient) = objective(&(&self.position + &direction * step));
                Trial { step, loss, gradient }
            });
            let Some(trial) = found else {
                // The curvature model has gone bad, or else this is a minimum.
                if self.inverse.take().is_none() {
                    break;
                }
                pulled = None;
                continue;
            };
            let (moved, change) = (direction * trial.step, &trial.gradient - &gradient);
            self.position += &moved;
            (loss, gradient, first_step) = (trial.loss, trial.gradient, (3.0 * trial.step).min(1.0));
            pulled = self.update(&moved, &change, &gradient, pulled);
        }
        loss
    }

    /// The BFGS update. Takes the old inverse times the old gradient and returns the new times the new,
    /// so that each step passes over the matrix only once.
    fn update(
        &mut self,
        moved: &DVector<f64>,
        change: &DVector<f64>,
        gradient: &DVector<f64>,
        pulled: Option<DVector<f64>>,
    ) -> Option<DVector<f64>> {
        let curvature = moved.dot(change);
        if curvature <= 1e-10 * moved.norm() * change.norm() {
            return self.inverse.as_mut().map(|inverse| inverse.times(gradient));
        }
        let inverse =
            self.inverse.get_or_insert_with(|| Inverse::scalar(moved.len(), curvature / change.norm_squared()));
        let pulled_now = inverse.times(gradient);
        let bent = pulled.map_or_else(|| inverse.times(change), |pulled| &pulled_now - pulled);
        // H += s u' + u s', with u = (1 + y'Hy / s'y) s / (2 s'y) - Hy / s'y.
        let other = (moved * (0.5 + 0.5 * change.dot(&bent) / curvature) - bent) / curvature;
        inverse.s.copy_from(moved);
        inverse.u.copy_from(&other);
        Some(pulled_now + moved * other.dot(gradient) + &other * moved.dot(gradient))
    }
}

/// A step that meets the weak Wolfe conditions, or failing that one that lowers the loss enough.
fn search_line(
    loss: f64,
    slope: f64,
    mut step: f64,
    direction: &DVector<f64>,
    mut evaluate: impl FnMut(f64) -> Trial,
) -> Option<Trial> {
    if slope.is_nan() || slope >= 0.0 {
        return None;
    }
    let (mut short, mut long): (Option<Trial>, _) = (None, f64::INFINITY);
    for _ in 0..14 {
        let trial = evaluate(step);
        if trial.loss <= loss + 1e-4 * step * slope {
            if trial.gradient.dot(direction) >= 0.9 * slope {
                return Some(trial);
            }
            short = Some(trial);
            step = if long.is_finite() { 0.5 * (step + long) } else { 3.0 * step };
        } else {
            long = step;
            // The minimum of the parabola through both losses, kept well inside the bracket.
            let guess = -0.5 * slope * step * step / (trial.loss - loss - slope * step);
            let shortened = if guess.is_nan() { 0.1 * step } else { guess.clamp(0.1 * step, 0.5 * step) };
            step = short.as_ref().map_or(shortened, |short| 0.5 * (short.step + long));
        }
    }
    short
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_end_of_a_curved_valley() {
        let valley = |p: &DVector<f64>| {
            let (x, off) = (p[0], p[1] - p[0] * p[0]);
            ((1.0 - x).powi(2) + 100.0 * off * off, DVector::from(vec![2.0 * (x - 1.0) - 400.0 * x * off, 200.0 * off]))
        };
        let mut bfgs = Bfgs::new(DVector::from(vec![-1.2, 1.0]));
        bfgs.minimise(100, valley, || false);
        assert!(bfgs.position.add_scalar(-1.0).amax() < 1e-6, "{}", bfgs.position);
    }
}
