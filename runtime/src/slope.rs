//! Derivatives of V. They are advisory: no verdict depends on them.

use crate::Certificate;
use crate::loops::{fill, with_room_for};
use crate::network::Arithmetic;
use core::array::from_fn;

/// A value with its derivatives along `N` directions.
#[derive(Clone, Copy)]
struct Dual<const N: usize> {
    value: f32,
    slopes: [f32; N],
}

impl<const N: usize> Dual<N> {
    fn plus(self, value: f32, factor: f32, slopes: [f32; N]) -> Self {
        Self { value: self.value + value, slopes: from_fn(|i| self.slopes[i] + factor * slopes[i]) }
    }
}

/// Forward differentiation.
#[derive(Clone, Copy)]
struct Duals<const N: usize>;

impl<const N: usize> Arithmetic for Duals<N> {
    type Number = Dual<N>;
    const MAY_BE_PLANAR: bool = N <= 2;

    fn constant(self, value: f32) -> Dual<N> {
        // Adding to -0.0 changes no bit, so the compiler drops the addition.
        Dual { value, slopes: [-0.0; N] }
    }

    fn add_product(self, sum: Dual<N>, weight: f32, input: Dual<N>) -> Dual<N> {
        sum.plus(weight * input.value, weight, input.slopes)
    }

    fn tanh(self, sum: Dual<N>) -> Dual<N> {
        let value = crate::tanh(sum.value);
        Dual { value, slopes: sum.slopes.map(|slope| (1.0 - value * value) * slope) }
    }

    fn add_square(self, total: Dual<N>, term: Dual<N>) -> Dual<N> {
        total.plus(term.value * term.value, term.value + term.value, term.slopes)
    }
}

impl Certificate<'_> {
    /// dV/dt along a measured `derivative` of the state; `None` for invalid input or an overflow.
    ///
    /// Where this stays far from [`v_dot`](Self::v_dot), the plant disagrees with its model.
    pub fn v_dot_along(&self, state: &[f32], derivative: &[f32]) -> Option<f32> {
        self.value_and_slope(state, derivative).map(|(_, slope)| slope)
    }

    /// Writes V's gradient and returns V; `None` for an invalid state, a wrong length or an overflow.
    #[inline(always)]
    pub fn gradient(&self, state: &[f32], gradient: &mut [f32]) -> Option<f32> {
        if state.len() <= 2 { self.gradient_by::<2>(state, gradient) } else { self.gradient_by::<4>(state, gradient) }
    }

    #[inline(never)]
    fn gradient_by<const AT_ONCE: usize>(&self, state: &[f32], gradient: &mut [f32]) -> Option<f32> {
        if !self.is_valid(state) || gradient.len() != state.len() {
            return None;
        }
        let mut value = f32::NAN;
        for (pass, slopes) in gradient.chunks_mut(AT_ONCE).enumerate() {
            let axes = (0..state.len()).map(|i| from_fn(|k| f32::from(i == pass * AT_ONCE + k)));
            let v = self.differentiate::<AT_ONCE>(state, axes);
            slopes.iter_mut().zip(v.slopes).for_each(|(out, slope)| *out = slope);
            value = v.value;
        }
        (value.is_finite() && self.is_valid(gradient)).then_some(value)
    }

    pub(crate) fn value_and_slope(&self, state: &[f32], direction: &[f32]) -> Option<(f32, f32)> {
        if state.len() != self.state_count() || direction.len() != state.len() {
            return None;
        }
        let Dual { value, slopes: [slope] } = self.differentiate(state, direction.iter().map(|&rate| [rate]));
        (self.is_valid(state) && value.is_finite() && slope.is_finite()).then_some((value, slope))
    }

    fn differentiate<const N: usize>(&self, state: &[f32], rates: impl Iterator<Item = [f32; N]>) -> Dual<N> {
        with_room_for(state.len(), |z| {
            let inputs = self.network.inputs().zip(state).zip(rates);
            fill(z, inputs.map(|((input, &value), slopes)| input.scaled(Duals, Dual { value, slopes })));
            self.network.evaluate(Duals, z)
        })
    }
}
