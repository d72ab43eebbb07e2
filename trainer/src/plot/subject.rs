//! A certificate as a picture needs it.

use crate::CertificateFile;
use roacert_runtime::Certificate as Runtime;
use roacert_runtime::format::MAX_STATES;
use roacert_verifier::certificate::{Certificate, Claim};

/// The host's and the device's view of the same bytes.
pub(super) struct Subject<'a> {
    pub name: &'a str,
    pub certificate: Certificate,
    pub runtime: Runtime<'a>,
}

impl<'a> Subject<'a> {
    /// Takes the file as it was read, since its public fields may have been changed to anything.
    pub fn new((name, file): &'a (String, CertificateFile)) -> Self {
        Self { name, certificate: file.as_read(), runtime: file.runtime() }
    }
}

/// A basin's equilibrium in the middle of the ranges of parameters and setpoints, or a trap's stored state.
pub fn centre(certificate: &Certificate) -> Vec<f64> {
    let ranges = certificate.system.state_ranges();
    let coordinate = |(i, [low, high]): (usize, [f64; 2])| {
        let value = match &certificate.claim {
            Claim::Trap { witness, .. } => witness[i].into(),
            Claim::Basin { cores, .. } if i >= cores[0].centre.len() => low.midpoint(high),
            Claim::Basin { cores, .. } => {
                cores.iter().map(|core| f64::from(core.centre[i])).sum::<f64>() / cores.len() as f64
            }
        };
        // What Newton's method leaves of a zero would only clutter the caption.
        if value.abs() < 1e-7 * (high - low) { 0.0 } else { value }
    };
    ranges.into_iter().enumerate().map(coordinate).collect()
}

/// A function of the runtime at `state` rounded to f32; NaN where it has no value.
pub(super) fn single(state: &[f64], function: impl Fn(&[f32]) -> Option<f32>) -> f64 {
    let rounded: [f32; MAX_STATES] = std::array::from_fn(|i| state.get(i).map_or(0.0, |&x| x as f32));
    function(&rounded[..state.len()]).map_or(f64::NAN, f64::from)
}

/// The runtime's dV/dt, also for dynamics that are too large for its scratch space on the stack.
pub(super) fn v_dot(runtime: &Runtime, state: &[f32]) -> Option<f32> {
    let mut scratch = vec![0.0; runtime.scratch_length()?];
    runtime.dynamics(&mut scratch)?.value_and_v_dot(state).map(|(_, v_dot)| v_dot)
}
