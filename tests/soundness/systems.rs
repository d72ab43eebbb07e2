//! Systems that are tried both on hand-made certificates and through `certify`.

use super::twins::{Twins, twins};

pub const SECOND_ATTRACTOR: &str = "signals.pull = 'K*exp(-1e10*((x - 0.6)^2 + (y - 0.3)^2))'
    dynamics = { x = '-x + 0.6*pull', y = '-y + 0.3*pull' }";
pub const RING: &str = "signals.gain = 'K*exp(-1e12*(x^2 + y^2 - 0.5)^2) - 1'
    dynamics = { x = 'gain*x - y', y = 'gain*y + x' }";
pub const TENT: &str = "dynamics.x = '-x + K*max(0, 1 - 1e6*abs(x - 0.75))'";
pub const POLE: &str = "dynamics = { x = '-x + 1e-12*x/(x - K)', y = '-y' }";
pub const POINT_POLE: &str = "dynamics = { x = '-x + 1e-30*x/((x - K)^2 + (y - 0.1)^2)', y = '-y' }";
pub const ROOT: &str = "dynamics = { x = '-x - x*sqrt((x - 0.5)^2 + K)', y = '-y' }";
pub const TWO_WELLS: &str = "dynamics.x = '-x*(2*x - 1)*(x - 1)'";
pub const FOCUS: &str = "dynamics = { x = '-x - K*y', y = 'K*x - y' }";
pub const OBSTACLE: &str = "constraints = ['(x - 0.5)^2 + (y - 0.25)^2 >= K']
    dynamics = { x = '-x - y', y = 'x - y' }";
pub const SPIKED_GAIN: &str = "dynamics.x = '(spike - 1)*x'";
pub const SPIKED_CUBIC: &str = "dynamics.x = '-x + spike*x^3'";
pub const CYCLE: &str = "signals.gain = '0.25 - x^2 - y^2'\ndynamics = { x = 'gain*x - y', y = 'gain*y + x' }";

pub const HELD: &str = "sampling = { period = 1, held = ['u'] }";
pub const UNSTABLE_PLANT: &str = "signals.u = '-K*x'\ndynamics.x = 'x + u'";
pub const TWO_CYCLE: &str = "updates.x = '0.5*x - K*1e-3*tanh(1e3*x)'";
/// Half a turn in each period, on an ellipse that reaches `0.79 K` in x from the unit disc.
pub const SWING: &str = "dynamics = { x = '-0.5*x + K*pi*y + 0*idle', y = '-pi/K*x - 0.5*y' }
    signals.idle = 'x'\nsampling = { period = 1, held = ['idle'] }";

/// For K > 2 the equilibrium repels, out to about `width`.
pub fn repelling_within(width: &str) -> String {
    format!("dynamics = {{ x = '-x - y + K*{width}*tanh(x/{width})', y = 'x - y' }}")
}

/// `p` is in [0, 1], and `spike` is K where p = `place`, and nothing a thousandth away.
pub fn with_spike(states: &str, place: f64, rest: &str) -> Twins {
    twins(states, &format!("parameters.p.range = [0, 1]\nsignals.spike = 'K*exp(-1e8*(p - {place})^2)'\n{rest}"))
}
