//! Carries remainders and disturbances through a period, apart from the states' polynomials.
//!
//! As part of a model, a remainder grows at the plant's fastest rate even if the plant is stable. Here each substep
//! starts from the polynomials alone, with each disturbance at its middle. The drift e is how far the true states and
//! held values are from that nominal solution. It lies in a zonotope: it is a sum of generators, each times a number
//! from -1 to 1.
//!
//! Both solutions stay in the tube, which is convex. So `de/dt = A e + G d + w`, where d is the disturbances less their
//! middles, A and G are the middles of the Jacobians over the tube, and w is at most their radii times the sizes of e and d.

use super::interval::{Ball, Interval};
use super::model::Model;
use super::tape::{Evaluator, Tape};
use super::{Lanes, Mask, SLACK, TINY};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

/// Generators beyond so many give way to the box around them. With few, a rotation would widen that box again and again.
const MOST_GENERATORS: usize = 256;

/// Which inputs of the plant drift, and how its rates depend on them.
pub struct Sensitivity {
    /// The inputs that e has an entry for: every state, and then the held values.
    pub drifting: Vec<usize>,
    /// The disturbances that a rate reads.
    pub pushing: Vec<usize>,
    /// The derivatives of the rates, for each of those inputs in turn.
    pub jacobian: Tape,
    /// Whether e is large enough to be worth more than one box.
    pub is_disturbed: bool,
}

pub struct Drift<'a, S: Simd> {
    sensitivity: &'a Sensitivity,
    jacobian: Evaluator<'a, S>,
    /// The states that have a rate.
    moving: &'a [usize],
    substep: Ball,
    /// The generators, one after another.
    generators: Vec<Lanes<S>>,
    /// The radii of a box that e has besides.
    loose: Vec<Lanes<S>>,
    /// Bounds on e as it is now. Throughout a substep, the same and then those on d.
    pub hull: Vec<Lanes<S>>,
    sizes: Vec<Lanes<S>>,
    /// The Jacobian's middles and radii.
    entries: Vec<[Lanes<S>; 2]>,
    /// For each moving state, a bound on `de/dt` throughout the substep.
    pub speeds: Vec<Lanes<S>>,
    scratch: [Vec<Lanes<S>>; 2],
}

impl<'a, S: Simd> Drift<'a, S> {
    pub fn new(simd: S, sensitivity: &'a Sensitivity, moving: &'a [usize], substep: Ball) -> Self {
        let (zero, width) = (Lanes::splat(simd, 0.0), sensitivity.drifting.len());
        let columns = width + sensitivity.pushing.len();
        Self {
            sensitivity,
            jacobian: Evaluator::new(simd, &sensitivity.jacobian, 0),
            moving,
            substep,
            generators: Vec::new(),
            loose: vec![zero; width],
            hull: vec![zero; width],
            sizes: vec![zero; columns],
            entries: vec![[zero; 2]; columns * moving.len()],
            speeds: vec![zero; moving.len()],
            scratch: std::array::from_fn(|_| vec![zero; moving.len()]),
        }
    }

    /// Begins a period, with no drift.
    pub fn clear(&mut self, simd: S) {
        self.generators.clear();
        self.loose.fill(Lanes::splat(simd, 0.0));
    }

    /// Each generator of e, after [`Drift::gather`].
    pub fn generators(&self) -> impl Iterator<Item = &[Lanes<S>]> {
        self.generators.chunks_exact(self.hull.len())
    }

    /// Moves the remainders of `inputs` into e, which they then lack.
    #[simd]
    pub fn take_from(&mut self, simd: S, inputs: &mut [Model<S>]) {
        for (loose, &i) in self.loose.iter_mut().zip(&self.sensitivity.drifting) {
            *loose += inputs[i].take_remainder();
        }
        self.gather(simd);
    }

    /// Makes generators of the loose box, and finds the hull.
    #[simd]
    pub fn gather(&mut self, simd: S) {
        let (zero, width) = (Lanes::splat(simd, 0.0), self.hull.len());
        let kept = if self.sensitivity.is_disturbed { MOST_GENERATORS * width } else { 0 };
        let surplus = self.generators.len().saturating_sub(kept);
        add_sizes(&mut self.loose, &self.generators[..surplus]);
        self.generators.drain(..surplus);
        for (j, loose) in self.loose.iter_mut().enumerate().filter(|(_, loose)| !loose.simd_eq(0.0).all_true()) {
            let radius = std::mem::replace(loose, zero) * (1.0 + SLACK);
            self.generators.extend((0..width).map(|i| if i == j { radius } else { zero }));
        }
        self.hull.fill(zero);
        add_sizes(&mut self.hull, &self.generators);
        self.hull.iter_mut().for_each(|bound| *bound *= 1.0 + SLACK);
    }

    /// Takes e to the substep's end, on those boxes whose `tube` is `smooth`, and returns where it could. Elsewhere e
    /// stays as it is, and the caller's step must hold the true solution's.
    #[simd]
    pub fn advance(&mut self, simd: S, inputs: &[Model<S>], tube: &[Interval<S>], smooth: Mask<S>) -> Mask<S> {
        let (zero, width) = (Lanes::splat(simd, 0.0), self.hull.len());
        let (_, has_slopes) = self.jacobian.enclose_ranges(simd, tube);
        for (index, entry) in self.entries.iter_mut().enumerate() {
            *entry = self.jacobian.range(index).centred().into();
        }
        for (size, &i) in self.sizes[width..].iter_mut().zip(&self.sensitivity.pushing) {
            *size = inputs[i].remainder;
        }
        let bounded = self.bound(simd, smooth & has_slopes);
        for value in self.entries.iter_mut().flatten().chain(&mut self.speeds) {
            *value = bounded.select(*value, zero);
        }
        for (size, start) in self.sizes.iter_mut().zip(&self.hull) {
            *size = bounded.select(*size, *start);
        }
        self.loosen(simd);
        self.move_generators(simd);
        bounded
    }

    /// Finds the sizes and the speeds. If sizes, held for the whole substep, lead to less than themselves, e can
    /// never reach them.
    #[inline(always)]
    fn bound(&mut self, simd: S, usable: Mask<S>) -> Mask<S> {
        self.sizes[..self.hull.len()].copy_from_slice(&self.hull);
        let (mut bounded, h) = (Mask::splat(simd, false), self.substep.high());
        for _ in 0..self.moving.len() + 8 {
            bounded = usable;
            multiply(&mut self.speeds, &self.entries, self.sizes.iter().copied().enumerate(), |[a, r]| a.abs() + r);
            for ((&i, speed), reached) in self.moving.iter().zip(&mut self.speeds).zip(&mut self.scratch[0]) {
                *speed *= 1.0 + SLACK;
                *reached = speed.mul_add(h, self.hull[i]).mul_add(1.0 + SLACK, TINY);
                bounded &= reached.simd_lt(self.sizes[i]);
            }
            if (bounded | !usable).all_true() {
                break;
            }
            for (&i, reached) in self.moving.iter().zip(&self.scratch[0]) {
                self.sizes[i] = bounded.select(self.sizes[i], *reached * 1.05);
            }
        }
        bounded
    }

    /// With `v = G d + w`, integrating twice gives
    ///
    /// ```text
    /// e(h) = (I + h A + h^2 A^2 / 2) e(0) + integral of (I + (h - t) A) v + A^2 double integral of (e - e(0)).
    /// ```
    ///
    /// The last term and all that w brings go into the loose box, with the rounding of the rest.
    #[inline(always)]
    fn loosen(&mut self, simd: S) {
        let ([first, second], h) = (&mut self.scratch, self.substep.high());
        let (moving, size) = (self.moving.iter().copied(), |[a, _]: [Lanes<S>; 2]| a.abs());
        // The generators move with the middle of the substep's length.
        let rounding = 2.0 * (SLACK + self.substep.radius / self.substep.low());
        multiply(first, &self.entries, moving.clone().zip(self.speeds.iter().copied()), size);
        multiply(second, &self.entries, moving.clone().zip(first.iter().copied()), size);
        for (k, i) in moving.clone().enumerate() {
            let terms = first[k].mul_add(h, self.speeds[k]).mul_add(h, self.hull[i]);
            self.loose[i] = terms.mul_add(rounding, second[k].mul_add(h * h * h / 6.0, Lanes::splat(simd, TINY)));
        }
        multiply(first, &self.entries, self.sizes.iter().copied().enumerate(), |[_, r]| r);
        multiply(second, &self.entries, moving.clone().zip(first.iter().copied()), size);
        for (k, i) in moving.enumerate() {
            self.loose[i] += second[k].mul_add(0.5 * h, first[k]) * h;
        }
    }

    /// A disturbance adds `h (I + h A / 2) G` times its mean, and `A G` times the integral of `(h / 2 - t) d`. That is
    /// at most `h^2 / 4` times its size, when it switches half way.
    #[inline(always)]
    fn move_generators(&mut self, simd: S) {
        let ([first, second], h, width) = (&mut self.scratch, self.substep.middle, self.hull.len());
        let (moving, zero) = (self.moving.iter().copied(), Lanes::splat(simd, 0.0));
        for generator in self.generators.chunks_exact_mut(width) {
            multiply(first, &self.entries, generator.iter().copied().enumerate(), |[a, _]| a);
            multiply(second, &self.entries, moving.clone().zip(first.iter().copied()), |[a, _]| a);
            for (k, i) in moving.clone().enumerate() {
                generator[i] = second[k].mul_add(0.5 * h, first[k]).mul_add(h, generator[i]);
            }
        }
        for pushed in self.sizes.iter().copied().enumerate().skip(width) {
            multiply(first, &self.entries, std::iter::once(pushed), |[g, _]| g);
            multiply(second, &self.entries, moving.clone().zip(first.iter().copied()), |[a, _]| a);
            let start = self.generators.len();
            self.generators.resize(start + 2 * width, zero);
            for (k, i) in moving.clone().enumerate() {
                self.generators[start + i] = second[k].mul_add(0.5 * h, first[k]) * h;
                self.generators[start + width + i] = second[k] * (0.25 * h * h);
            }
        }
    }
}

/// Adds each generator's sizes to `sums`.
#[inline(always)]
fn add_sizes<S: Simd>(sums: &mut [Lanes<S>], generators: &[Lanes<S>]) {
    for generator in generators.chunks_exact(sums.len()) {
        for (sum, entry) in sums.iter_mut().zip(generator) {
            *sum += entry.abs();
        }
    }
}

/// The sum of some columns of the Jacobian, each with its factor. `part` says what counts of an entry.
#[inline(always)]
fn multiply<S: Simd>(
    product: &mut [Lanes<S>],
    entries: &[[Lanes<S>; 2]],
    factors: impl Iterator<Item = (usize, Lanes<S>)>,
    part: impl Fn([Lanes<S>; 2]) -> Lanes<S>,
) {
    let rows = product.len();
    product.iter_mut().for_each(|sum| *sum = Lanes::splat(sum.simd, 0.0));
    for (column, factor) in factors {
        for (sum, &entry) in product.iter_mut().zip(&entries[column * rows..]) {
            *sum = part(entry).mul_add(factor, *sum);
        }
    }
}
