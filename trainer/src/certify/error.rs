//! Why nothing was certified.

use crate::device::NotBuiltIn;
use crate::simulate::{Equilibrium, Plant};
use roacert_verifier::system::System;
use std::fmt::Write;

/// Why [`certify`](super::certify) has no certificate to give.
#[derive(Clone, Debug, thiserror::Error)]
pub enum CertifyError {
    /// The options do not fit each other, the system or this build.
    #[error("{0}")]
    BadRequest(String),
    /// The system has nothing of the kind to certify, or no proof of it was found.
    #[error("{0}")]
    NotCertifiable(String),
    /// The time ran out, or a stop was asked for, before the first proof.
    #[error("stopped before anything was proved")]
    Stopped,
}

impl From<NotBuiltIn> for CertifyError {
    fn from(error: NotBuiltIn) -> Self {
        Self::BadRequest(error.to_string())
    }
}

/// `name = value` for each state, and for each ranged parameter after them.
pub fn describe_point(system: &System, values: &[f64]) -> String {
    let names = system.states.iter().map(|state| &state.name).chain(system.ranged.iter().map(|ranged| &ranged.name));
    names.zip(values).map(|(name, &value)| format!("{name} = {}", short(value))).collect::<Vec<_>>().join(", ")
}

/// A number to five digits.
pub fn short(value: f64) -> String {
    let rounded: f64 = format!("{value:.4e}").parse().unwrap_or(value);
    if rounded == 0.0 || (1e-4..1e7).contains(&rounded.abs()) {
        format!("{}", rounded + 0.0)
    } else {
        format!("{rounded:e}")
    }
}

/// The equilibrium near `guess` for these parameters, if it is exponentially stable and allowed.
pub fn stable_equilibrium(
    system: &System,
    plant: &Plant,
    guess: &[f64],
    parameters: &[f64],
) -> Result<Equilibrium, CertifyError> {
    let place = |state: &[f64]| describe_point(system, &[state, parameters].concat());
    let found = plant.equilibrium(guess, parameters).map_err(|lost| {
        CertifyError::NotCertifiable(format!(
            "no equilibrium near the guess: Newton's method stopped at {}, where the residual is ({}). \
             Give each state's `equilibrium`, or use --trap if the loop settles on a cycle",
            place(&lost.state),
            lost.residual.iter().map(|&rate| short(rate)).collect::<Vec<_>>().join(", ")
        ))
    })?;
    let here = format!("the equilibrium at {}", place(&found.state));

    // Differences can't tell a slower rate than this from none.
    let resolution = 1e-9 * plant.typical_speed().max(found.jacobian.amax() / plant.period.unwrap_or(1.0));
    if found.decay.is_nan() || found.decay <= resolution {
        let complex = |z: &nalgebra::Complex<f64>| match z.im {
            0.0 => short(z.re),
            im => format!("{} {} {}i", short(z.re), if im < 0.0 { '-' } else { '+' }, short(im.abs())),
        };
        let eigenvalues = found.eigenvalues.iter().map(complex).collect::<Vec<_>>().join(", ");
        let mut message = format!("{here} is not exponentially stable: its eigenvalues are {eigenvalues}");
        if plant.period.is_some() {
            let radius = found.eigenvalues[0].re.hypot(found.eigenvalues[0].im);
            let _ = write!(message, ", so the sampled loop's spectral radius is {}", short(radius));
            let _ = match plant.longest_stable_period(guess, parameters) {
                Some(period) => write!(message, ". The linearised loop is stable at periods up to {} s", short(period)),
                None => write!(message, ". No shorter period makes the linearised loop stable"),
            };
        }
        return Err(CertifyError::NotCertifiable(
            message + ". If the loop settles on a cycle or near this point, use --trap",
        ));
    }
    let inside = found.state.iter().zip(&plant.ranges).all(|(x, [low, high])| low < x && x < high);
    if !(inside && plant.motions(&[&found.state, parameters].concat()).safe[0]) {
        return Err(CertifyError::NotCertifiable(format!("{here} is not strictly within the ranges and constraints")));
    }
    Ok(found)
}
