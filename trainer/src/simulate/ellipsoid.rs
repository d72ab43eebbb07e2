//! Ellipsoids to draw states from.

use nalgebra::{DMatrix, DVector};
use rand::RngExt;
use rand_distr::StandardNormal;

/// The set `centre + axes * u`, for u in the unit ball.
#[derive(Clone, Debug)]
pub struct Ellipsoid {
    /// Its centre.
    pub centre: DVector<f64>,
    /// Its axes, as columns.
    pub axes: DMatrix<f64>,
}

impl Ellipsoid {
    /// Its volume.
    pub fn volume(&self) -> f64 {
        let n = self.centre.len();
        let ball = (2 + n % 2..=n)
            .step_by(2)
            .fold(1.0 + (n % 2) as f64, |volume, k| volume * std::f64::consts::TAU / k as f64);
        ball * self.axes.determinant().abs()
    }

    /// A random state at `share` of the way from its centre to its rim.
    pub fn state_at(&self, share: f64, random: &mut impl RngExt) -> DVector<f64> {
        let direction = DVector::from_fn(self.centre.len(), |_, _| random.sample::<f64, _>(StandardNormal));
        &self.centre + &self.axes * direction.normalize() * share
    }

    /// `count` uniform states in it, as one flat list.
    pub fn uniform_states(&self, count: usize, random: &mut impl RngExt) -> Vec<f64> {
        let power = 1.0 / self.centre.len() as f64;
        (0..count).flat_map(|_| Vec::from(self.state_at(random.random::<f64>().powf(power), random).data)).collect()
    }

    /// The same shape with `factor` times the volume.
    pub fn enlarged(&self, factor: f64) -> Self {
        Self { centre: self.centre.clone(), axes: &self.axes * factor.powf(1.0 / self.centre.len() as f64) }
    }

    /// For a state, the factor by which the volume must be enlarged to just hold it.
    pub fn gauge(&self) -> impl Fn(&[f64]) -> f64 + use<> {
        let (centre, axes) = (self.centre.clone(), self.axes.clone().lu());
        move |state| {
            let unit = axes.solve(&(DVector::from_column_slice(state) - &centre));
            unit.map_or(f64::INFINITY, |unit| unit.norm().powi(state.len() as i32))
        }
    }

    /// The one about `centre` whose uniform states have the same second moments as `states`, if those span a volume.
    pub fn fitted<'a>(centre: &DVector<f64>, states: impl Iterator<Item = &'a [f64]>) -> Option<Self> {
        let (n, mut count) = (centre.len(), 0.0);
        let mut moment = DMatrix::zeros(n, n);
        for offset in states.map(|state| DVector::from_column_slice(state) - centre) {
            moment.ger(1.0, &offset, &offset, 1.0);
            count += 1.0;
        }
        let root = (moment * ((n + 2) as f64 / count)).cholesky().filter(|_| count > n as f64)?;
        Some(Self { centre: centre.clone(), axes: root.l() })
    }
}
