//! Stands in for the physical world.

use core::array::from_fn;

/// The state `seconds` later, by one Runge-Kutta step.
pub fn advance<const N: usize>(state: [f32; N], seconds: f32, rates: impl Fn([f32; N]) -> [f32; N]) -> [f32; N] {
    let along = |rate: [f32; N], share: f32| from_fn(|i| state[i] + share * seconds * rate[i]);
    let first = rates(state);
    let second = rates(along(first, 0.5));
    let third = rates(along(second, 0.5));
    let fourth = rates(along(third, 1.0));
    along(from_fn(|i| first[i] + 2.0 * (second[i] + third[i]) + fourth[i]), 1.0 / 6.0)
}
