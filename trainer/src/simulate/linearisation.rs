//! The motion's Jacobian from the derivatives of its expressions, and eigenvalues that know their own resolution.

use super::Plant;
use super::engine::Engine;
use super::rows::BLOCK;
use nalgebra::linalg::balancing::balance_parlett_reinsch;
use nalgebra::{Complex, DMatrix, DVector, Schur};

/// The tolerances between ticks while an equilibrium is sought, and for its linearisation.
const SEARCH_TOLERANCE: f64 = 1e-5;
const FINAL_TOLERANCE: f64 = 1e-9;
/// The eigenvalue solver's error, as a share of the balanced matrix.
const SOLVER_ERROR: f64 = 1e-14;

/// What a linearised loop does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stability {
    /// Every mode dies exponentially.
    Stable,
    /// No mode grows, but one can't be told to die. The nonlinear terms decide.
    Marginal,
    /// A mode grows exponentially.
    Unstable,
}

impl Stability {
    pub(super) fn of(decay: f64) -> Self {
        match decay {
            0.0 => Self::Marginal,
            ..0.0 => Self::Unstable,
            _ => Self::Stable,
        }
    }
}

/// See the fields of [`Equilibrium`](super::Equilibrium).
pub struct Linearisation {
    pub jacobian: DMatrix<f64>,
    pub eigenvalues: Vec<Complex<f64>>,
    pub decay: f64,
}

/// Evaluates the motion and its slopes for one choice of the parameters. States are in the file's units, and
/// everything else is in half-ranges.
pub struct Probe<'a> {
    pub halves: DVector<f64>,
    plant: &'a Plant,
    parameters: &'a [f64],
    pub period: Option<f64>,
    exact: Engine,
    jittered: Engine,
    tangent: Engine,
}

impl<'a> Probe<'a> {
    pub fn new(plant: &'a Plant, parameters: &'a [f64], period: Option<f64>) -> Self {
        let engine = |dynamics| Engine::new(dynamics, period).unwatched(SEARCH_TOLERANCE);
        let (exact, jittered) = (engine(&plant.dynamics), engine(&plant.dynamics).jittered());
        let halves = plant.half_ranges().into();
        Self { halves, plant, parameters, period, exact, jittered, tangent: engine(&plant.tangent) }
    }

    /// The motion at each of `states`.
    pub fn motions(&mut self, states: &[DVector<f64>]) -> Vec<DVector<f64>> {
        let points: Vec<_> = states.iter().flat_map(|state| state.iter().chain(self.parameters)).copied().collect();
        let values = self.plant.motions_by(&mut self.exact, self.halves.len(), &points).values;
        values
            .chunks(self.halves.len())
            .map(|row| DVector::from_column_slice(row).component_div(&self.halves))
            .collect()
    }

    /// How far rounding may have moved `motion`, which is that at `state`.
    pub fn rounding(&mut self, state: &DVector<f64>, motion: &DVector<f64>) -> DVector<f64> {
        let (n, points) = (state.len(), [state.as_slice(), self.parameters].concat().repeat(BLOCK));
        let values = self.plant.motions_by(&mut self.jittered, n, &points).values;
        let gap = |row| (DVector::from_column_slice(row).component_div(&self.halves) - motion).abs();
        values.chunks(n).map(gap).fold(DVector::zeros(n), |most, gap| most.zip_map(&gap, f64::max))
    }

    /// The Jacobian at `state`, or else `nudge` away: `x * sqrt(x^2 + y^2)` has a slope at zero, but its terms have none.
    pub fn jacobian_near(&mut self, state: &DVector<f64>, nudge: &DVector<f64>) -> Option<DMatrix<f64>> {
        [0.0, 1.0, -1.0].into_iter().find_map(|side| self.jacobian(&self.beside(state, nudge, side)))
    }

    /// The Jacobian, if it is finite. For a digital controller the slopes are integrated through the period.
    fn jacobian(&mut self, state: &DVector<f64>) -> Option<DMatrix<f64>> {
        let (n, directions) = (state.len(), DMatrix::from_diagonal(&self.halves));
        let point = |direction: &[f64]| [state.as_slice(), direction, self.parameters].concat();
        let points: Vec<_> = directions.as_slice().chunks(n).flat_map(point).collect();
        let values = self.plant.motions_by(&mut self.tangent, 2 * n, &points).values;
        let jacobian = DMatrix::from_fn(n, n, |i, j| values[2 * n * j + n + i] / self.halves[i]);
        jacobian.iter().all(|entry| entry.is_finite()).then_some(jacobian)
    }

    /// `state`, moved by about `times * nudge` in a direction that no corner is likely to contain.
    fn beside(&self, state: &DVector<f64>, nudge: &DVector<f64>, times: f64) -> DVector<f64> {
        let uneven = |i: usize| 1.0 + ((i + 1) as f64 * std::f64::consts::E).sin().powi(2);
        state.map_with_location(|i, _, x| x + times * uneven(i) * nudge[i] * self.halves[i])
    }

    /// The linearisation about an equilibrium that is within `uncertainty` of `state`.
    ///
    /// The Jacobian is the mean of those just beyond the uncertainty on two opposite sides, so that a corner counts
    /// the same wherever rounding has put the state. An eigenvalue's resolution is how far it moves when the Jacobian
    /// is taken further out on the same side, with magnified rounding, or with a coarser tolerance.
    pub fn linearise(&mut self, state: &DVector<f64>, uncertainty: &DVector<f64>) -> Option<Linearisation> {
        let engine = |tolerance| Engine::new(&self.plant.tangent, self.period).unwatched(tolerance);
        let (fine, coarse) = (engine(FINAL_TOLERANCE), engine(100.0 * FINAL_TOLERANCE));
        let (jittered, search) = (engine(FINAL_TOLERANCE).jittered(), std::mem::replace(&mut self.tangent, fine));
        let at = |probe: &mut Self, times: f64| probe.jacobian(&probe.beside(state, uncertainty, times));

        let sides: Vec<_> = [1.0, -1.0].into_iter().filter_map(|side| Some((side, at(self, side)?))).collect();
        let mut changes: Vec<_> = sides.iter().filter_map(|(side, near)| Some(at(self, 16.0 * side)? - near)).collect();
        for engine in [coarse, jittered] {
            self.tangent = engine;
            changes.extend(sides.iter().filter_map(|(side, near)| Some(at(self, *side)? - near)));
        }
        self.tangent = search;
        let jacobian = sides.iter().map(|(_, near)| near / sides.len() as f64).reduce(|a, b| a + b)?;

        let (values, solver_error) = eigenvalues(&jacobian)?;
        let moved: Vec<_> = changes.iter().filter_map(|change| Some(eigenvalues(&(&jacobian + change))?.0)).collect();
        let resolution = |value: Complex<f64>| {
            let gap =
                |others: &Vec<Complex<f64>>| others.iter().map(|other| size(other - value)).fold(f64::MAX, f64::min);
            moved.iter().map(gap).fold(solver_error, f64::max)
        };
        let mut modes: Vec<_> = values.iter().map(|&value| mode(value, resolution(value), self.period)).collect();
        modes.sort_by(|a, b| a.1.total_cmp(&b.1));
        Some(Linearisation { jacobian, decay: modes[0].1, eigenvalues: modes.into_iter().map(|mode| mode.0).collect() })
    }
}

fn size(value: Complex<f64>) -> f64 {
    value.re.hypot(value.im)
}

/// The eigenvalues and the solver's error. Balancing undoes the scaling by the ranges.
fn eigenvalues(matrix: &DMatrix<f64>) -> Option<(Vec<Complex<f64>>, f64)> {
    let mut balanced = matrix.clone();
    // A state that reads no other, or that no other reads, has its diagonal entry as an eigenvalue. No scaling
    // balances it, so its other entries are dropped.
    for _ in 0..matrix.nrows() {
        for i in 0..matrix.nrows() {
            let others = || (0..matrix.nrows()).filter(move |&j| j != i);
            if others().all(|j| balanced[(i, j)] == 0.0) || others().all(|j| balanced[(j, i)] == 0.0) {
                others().for_each(|j| (balanced[(i, j)], balanced[(j, i)]) = (0.0, 0.0));
            }
        }
    }
    let diagonal = balanced.diagonal();
    balanced.fill_diagonal(0.0);
    balance_parlett_reinsch(&mut balanced);
    balanced.set_diagonal(&diagonal);
    let error = SOLVER_ERROR * balanced.norm();
    // The solver takes no exceptional shifts, so it can stall on a symmetric spectrum. A shift of the whole breaks that.
    [0.0, 0.37 * balanced.amax()].into_iter().find_map(|shift| {
        let shifted = &balanced + DMatrix::identity(matrix.nrows(), matrix.nrows()) * shift;
        let values = Schur::try_new(shifted, f64::EPSILON, 10_000)?.complex_eigenvalues();
        values
            .iter()
            .all(|&value| size(value).is_finite())
            .then(|| (values.iter().map(|value| value - shift).collect(), error))
    })
}

/// An eigenvalue of the motion's Jacobian as it is reported, and how fast its mode dies, per second.
fn mode(value: Complex<f64>, resolution: f64, period: Option<f64>) -> (Complex<f64>, f64) {
    let resolved = |part: f64| if part.abs() <= resolution { 0.0 } else { part };
    let (re, im) = (resolved(value.re), resolved(value.im));
    let Some(period) = period else { return (Complex::new(re, im), 0.0 - re) };
    // Half of |1 + value|^2 - 1, in a form that keeps its digits when the period is short.
    let growth = resolved(value.re + 0.5 * size(value).powi(2));
    // A deadbeat mode dies in one tick, not in no time.
    (Complex::new(resolved(1.0 + re), im), (0.0 - 0.5 * (2.0 * growth).max(-1.0).ln_1p()).min(1.0) / period)
}
