//! Equilibria, and the loop's linearisation about them.

use super::Plant;
use nalgebra::{Complex, DMatrix, DVector, Schur};

/// An equilibrium for one choice of the ranged parameters.
#[derive(Clone, Debug)]
pub struct Equilibrium {
    /// Its state.
    pub state: Vec<f64>,
    /// The Jacobian of the motion, with states in units of half their ranges.
    pub jacobian: DMatrix<f64>,
    /// Of the Jacobian; for a digital controller, of the map from tick to tick. The slowest comes first.
    pub eigenvalues: Vec<Complex<f64>>,
    /// How fast the slowest mode dies, per second; negative if it grows.
    pub decay: f64,
}

/// Newton's method found no equilibrium.
#[derive(Clone, Debug)]
pub struct NoEquilibrium {
    /// Where it stopped.
    pub state: Vec<f64>,
    /// The motion there.
    pub residual: Vec<f64>,
}

impl Plant {
    /// The equilibrium that Newton's method reaches from `guess`.
    pub fn equilibrium(&self, guess: &[f64], parameters: &[f64]) -> Result<Equilibrium, NoEquilibrium> {
        let (n, halves) = (self.states(), DVector::from(self.half_ranges()));
        let mut point = [guess, parameters].concat();
        for _ in 0..200 {
            let residual = DVector::from(self.motions(&point).values).component_div(&halves);
            let jacobian = self.jacobian(&point);
            if !(jacobian.iter().chain(&residual).all(|entry| entry.is_finite())) {
                break;
            }
            // Least squares, so that a line of equilibria gives one of them, with a zero eigenvalue.
            let decomposition = jacobian.clone().try_svd(true, true, f64::EPSILON, 1000);
            let Some(Ok(step)) = decomposition.map(|svd| svd.solve(&residual, 1e-13 * jacobian.amax())) else { break };
            let limited = &step * (0.1 / step.amax()).min(1.0);
            for i in 0..n {
                point[i] -= limited[i] * halves[i];
            }
            if step.amax() < 1e-10 {
                if residual.amax() > 1e-8 * jacobian.amax() {
                    break;
                }
                return Ok(self.linearised(point[..n].into(), jacobian));
            }
        }
        Err(NoEquilibrium { residual: self.motions(&point).values, state: point[..n].into() })
    }

    fn linearised(&self, state: Vec<f64>, jacobian: DMatrix<f64>) -> Equilibrium {
        let schur = Schur::try_new(jacobian.clone(), 1e-14, 100_000);
        let unknown = || vec![Complex::new(f64::NAN, f64::NAN)];
        let mut eigenvalues = schur.map_or_else(unknown, |schur| schur.complex_eigenvalues().as_slice().into());
        if self.period.is_some() {
            eigenvalues.iter_mut().for_each(|value| value.re += 1.0);
        }
        // A deadbeat mode dies in one tick, not in no time.
        let per_tick = |value: &Complex<f64>| (-value.re.hypot(value.im).ln()).min(1.0);
        let decay = |value: &Complex<f64>| self.period.map_or(-value.re, |period| per_tick(value) / period);
        eigenvalues.sort_by(|a, b| decay(a).total_cmp(&decay(b)));
        Equilibrium { decay: decay(&eigenvalues[0]), state, jacobian, eigenvalues }
    }

    /// The longest period below the present one at which the linearised loop is stable, if there is one.
    pub fn longest_stable_period(&self, guess: &[f64], parameters: &[f64]) -> Option<f64> {
        let stable = |period: f64| {
            let mut faster = self.clone();
            faster.period = Some(period);
            faster.equilibrium(guess, parameters).is_ok_and(|found| found.decay * period > 1e-9)
        };
        let mut short = (1..100).filter_map(|k| Some(self.period? * 0.9f64.powi(k))).find(|&period| stable(period))?;
        let mut long = short / 0.9;
        for _ in 0..12 {
            let middle = 0.5 * (short + long);
            *if stable(middle) { &mut short } else { &mut long } = middle;
        }
        Some(short)
    }

    /// The M whose `x'Mx` falls by `x'Qx` under the linear motion `jacobian`, per second or per tick.
    pub fn lyapunov(&self, jacobian: &DMatrix<f64>, q: &DMatrix<f64>) -> Option<DMatrix<f64>> {
        let (n, turned) = (q.nrows(), jacobian.transpose());
        let identity = DMatrix::identity(n, n);
        let mut operator = identity.kronecker(&turned) + turned.kronecker(&identity);
        if self.period.is_some() {
            operator += turned.kronecker(&turned);
        }
        let solution = operator.lu().solve(&-DVector::from_column_slice(q.as_slice()))?;
        Some(DMatrix::from_column_slice(n, n, solution.as_slice()).symmetric_part())
    }
}
