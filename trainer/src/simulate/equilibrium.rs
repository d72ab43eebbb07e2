//! Equilibria, by Newton's method.

use super::Plant;
use super::linearisation::{Linearisation, Probe, Stability};
use super::program::JITTER;
use super::rows::BLOCK;
use nalgebra::{Complex, DMatrix, DVector};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

/// Enough to reach [`FINEST`] at a root of multiplicity five, where each gains only a fifth.
const MOST_ITERATIONS: usize = 300;
/// Lengths here are in half-ranges. No step is longer than this, so that the method finds a nearby equilibrium.
const LONGEST_STEP: f64 = 0.1;
/// The method gives up this far from its guess.
const FARTHEST: f64 = 20.0;
/// An equilibrium is located no better than this, where rounding sets no limit,
const FINEST: f64 = 1e-20;
/// or this, below which the steps between ticks no longer test their error,
const FINEST_SAMPLED: f64 = 1e-14;
/// and is taken to be located no worse than this, where the Jacobian is singular.
const COARSEST: f64 = 1e-4;
/// The starts from which all equilibria are sought.
const STARTS: usize = 128;

/// An equilibrium for one choice of the ranged parameters.
#[derive(Clone, Debug)]
pub struct Equilibrium {
    /// Its state.
    pub state: Vec<f64>,
    /// What its linearisation does. On a corner of the motion, that is the mean of the two sides' linearisations.
    pub stability: Stability,
    /// How fast the slowest mode dies, per second: negative if it grows, and exactly zero if it is marginal.
    pub decay: f64,
    /// The Jacobian of the motion, with states in units of half their ranges.
    pub(crate) jacobian: DMatrix<f64>,
    /// Of the Jacobian; for a digital controller, of the map from tick to tick. The slowest comes first.
    pub(crate) eigenvalues: Vec<Complex<f64>>,
    /// How far each state may be off, in half-ranges.
    uncertainty: DVector<f64>,
}

impl Equilibrium {
    /// The real and imaginary part of each eigenvalue, the slowest first. For a digital controller they are those of the
    /// map from tick to tick. A part that can't be told from zero is exactly zero.
    pub fn poles(&self) -> Vec<[f64; 2]> {
        self.eigenvalues.iter().map(|value| [value.re, value.im]).collect()
    }
}

/// Newton's method found no equilibrium.
#[derive(Clone, Debug, thiserror::Error)]
#[error("no equilibrium was found: Newton's method stopped at {state:?}, where the motion is {residual:?}")]
pub struct NoEquilibrium {
    /// Where it stopped.
    pub state: Vec<f64>,
    /// The motion there; nothing if the guess or the parameters had the wrong length.
    pub residual: Vec<f64>,
}

/// What Newton's method knows at a state. Lengths are in half-ranges.
struct Iterate {
    /// The least-squares inverse of the Jacobian, so that a line of equilibria gives one of them.
    inverse: DMatrix<f64>,
    step: DVector<f64>,
    /// Whether the motion can't be told from none.
    at_rest: bool,
    uncertainty: DVector<f64>,
}

impl Iterate {
    fn at(probe: &mut Probe, state: &DVector<f64>) -> Option<Self> {
        let residual = probe.motions(std::slice::from_ref(state)).pop()?;
        let finest = if probe.period.is_some() { FINEST_SAMPLED } else { FINEST };
        let grain = state.component_div(&probe.halves).map(|x| finest + JITTER * x.abs());
        let jacobian = probe.jacobian_near(state, &grain).filter(|_| residual.iter().all(|rate| rate.is_finite()))?;
        let noise = 2.0 * probe.rounding(state, &residual) + jacobian.abs() * &grain;
        let inverse = least_squares_inverse(jacobian)?;
        Some(Self {
            step: &inverse * &residual,
            at_rest: residual.abs() <= noise,
            uncertainty: (8.0 * (inverse.abs() * noise + grain)).map(|length| length.min(COARSEST)),
            inverse,
        })
    }

    /// The end of the longest part of the step after which the next step would be shorter.
    fn next(&self, probe: &mut Probe, state: &DVector<f64>) -> DVector<f64> {
        let step = self.step.component_mul(&probe.halves) * (LONGEST_STEP / self.step.amax()).min(1.0);
        let mut trials: Vec<_> = (0..BLOCK as i32).map(|halvings| state - &step * 0.5f64.powi(halvings)).collect();
        let better =
            probe.motions(&trials).iter().position(|motion| (&self.inverse * motion).norm() < self.step.norm());
        trials.swap_remove(better.unwrap_or(0))
    }
}

/// Rows and columns are scaled to one first, so that a slow or small state is not mistaken for a singular one.
fn least_squares_inverse(matrix: DMatrix<f64>) -> Option<DMatrix<f64>> {
    let scales = |sizes: Vec<f64>| {
        DMatrix::from_diagonal(&DVector::from(sizes).map(|size| if size.is_normal() { size.recip() } else { 1.0 }))
    };
    let rows = scales(matrix.row_iter().map(|row| row.amax()).collect());
    let matrix = &rows * matrix;
    let columns = scales(matrix.column_iter().map(|column| column.amax()).collect());
    let inverse = (matrix * &columns).try_svd(true, true, f64::EPSILON, 1000)?.pseudo_inverse(1e-15).ok()?;
    Some(columns * inverse * rows).filter(|inverse| inverse.iter().all(|entry| entry.is_finite()))
}

impl Plant {
    /// The equilibrium that Newton's method reaches from `guess`.
    pub fn equilibrium(&self, guess: &[f64], parameters: &[f64]) -> Result<Equilibrium, NoEquilibrium> {
        if guess.len() != self.states() || parameters.len() != self.parameters.len() {
            return Err(NoEquilibrium { state: guess.into(), residual: Vec::new() });
        }
        let mut probe = Probe::new(self, parameters, self.period);
        let found = newton(&mut probe, guess).and_then(|rest| linearised(&mut probe, rest));
        found.map_err(|state| NoEquilibrium {
            residual: self.motions(&[state.as_slice(), parameters].concat()).values,
            state: state.data.into(),
        })
    }

    /// Where the loop comes to rest from `state`, at which it rested under other parameters. A large change saturates the
    /// loop, which leaves Newton's method no slope to follow, so the method then starts from the trajectory's end.
    pub(crate) fn moved_equilibrium(&self, state: &[f64], parameters: &[f64]) -> Result<Equilibrium, NoEquilibrium> {
        self.equilibrium(state, parameters).or_else(|lost| {
            let ends = self.follow(&self.points(state, parameters), &self.anywhere(), &|| false);
            self.equilibrium(&ends[0].state, parameters).or(Err(lost))
        })
    }

    /// The distinct equilibria within the ranges that Newton's method finds from many starts, sorted by their states.
    /// Some may be missed, and a line of equilibria gives many of its points. They may break a constraint.
    pub fn equilibria(&self, parameters: &[f64]) -> Vec<Equilibrium> {
        if parameters.len() != self.parameters.len() {
            return Vec::new();
        }
        let (n, mut random) = (self.states(), Pcg64Mcg::seed_from_u64(0));
        let mut starts = self.uniform_states(STARTS, &mut random);
        // Ranges may be far wider than the region that matters, which is then usually about zero.
        for start in starts.chunks_mut(n).step_by(2) {
            let share = 1e-6f64.powf(random.random());
            for (x, &[low, high]) in start.iter_mut().zip(&self.ranges) {
                let middle = if low <= 0.0 && 0.0 <= high { 0.0 } else { low.midpoint(high) };
                *x = middle + share * (*x - middle);
            }
        }
        // A saturated loop gives Newton's method no slope to follow, but its trajectories lead to the stable points.
        let ends = self.follow(&self.points(&starts[..STARTS / 4 * n], parameters), &self.anywhere(), &|| false);
        starts.extend(ends.into_iter().flat_map(|fate| fate.state));

        let (mut probe, mut found) = (Probe::new(self, parameters, self.period), Vec::<Equilibrium>::new());
        for start in starts.chunks(n) {
            let Ok((state, uncertainty)) = newton(&mut probe, start) else { continue };
            let slack = uncertainty.component_mul(&probe.halves);
            let within = |(i, [low, high]): (usize, &[f64; 2])| (low - slack[i]..=high + slack[i]).contains(&state[i]);
            let same = |other: &Equilibrium| {
                let gap = (&state - DVector::from_column_slice(&other.state)).component_div(&probe.halves);
                gap.amax() <= uncertainty.max() + other.uncertainty.max()
            };
            if self.ranges.iter().enumerate().all(within) && !found.iter().any(same) {
                found.extend(linearised(&mut probe, (state, uncertainty)));
            }
        }
        found.sort_by(|a, b| a.state.partial_cmp(&b.state).unwrap_or(std::cmp::Ordering::Equal));
        found
    }

    /// The longest period below the present one at which the linearised loop is stable, if there is one.
    pub(crate) fn longest_stable_period(&self, guess: &[f64], parameters: &[f64]) -> Option<f64> {
        let stable = |period: f64| {
            let mut probe = Probe::new(self, parameters, Some(period));
            let found = newton(&mut probe, guess).and_then(|rest| linearised(&mut probe, rest));
            found.is_ok_and(|found| found.stability == Stability::Stable)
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
    pub(crate) fn lyapunov(&self, jacobian: &DMatrix<f64>, q: &DMatrix<f64>) -> Option<DMatrix<f64>> {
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

/// A state at rest and its uncertainty, or else the state at which the method gave up.
fn newton(probe: &mut Probe, guess: &[f64]) -> Result<(DVector<f64>, DVector<f64>), DVector<f64>> {
    let guess = DVector::from_column_slice(guess);
    let mut state = guess.clone();
    for _ in 0..MOST_ITERATIONS {
        let Some(iterate) = Iterate::at(probe, &state) else { break };
        if iterate.at_rest {
            // One more step gains the last digits, and what can't be told from zero is zero.
            let closer = &state - iterate.step.component_mul(&probe.halves);
            let slack = iterate.uncertainty.component_mul(&probe.halves);
            let tidy = closer.zip_map(&slack, |x, slack| if x.abs() <= slack { 0.0 } else { x });
            let near = iterate.step.abs() <= iterate.uncertainty;
            let holds = near && Iterate::at(probe, &tidy).is_some_and(|there| there.at_rest);
            return Ok((if holds { tidy } else { state }, iterate.uncertainty));
        }
        let next = iterate.next(probe, &state);
        if next == state || (&next - &guess).component_div(&probe.halves).amax() > FARTHEST {
            break;
        }
        state = next;
    }
    Err(state)
}

fn linearised(probe: &mut Probe, rest: (DVector<f64>, DVector<f64>)) -> Result<Equilibrium, DVector<f64>> {
    let (state, uncertainty) = rest;
    let Some(Linearisation { jacobian, eigenvalues, decay }) = probe.linearise(&state, &uncertainty) else {
        return Err(state);
    };
    Ok(Equilibrium {
        state: state.data.into(),
        stability: Stability::of(decay),
        decay,
        jacobian,
        eigenvalues,
        uncertainty,
    })
}
