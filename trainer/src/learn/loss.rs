//! The loss of the default method. For a sample at which V has the value v and changes at `v'`, with its [`Role`]:
//!
//! ```text
//! loss = share     * (fit * misfit + reward * outside)
//!      + vigilance * (penalty * (failure + sag) + flatten * height)
//!      + demand    * left_out
//!      + intrusion * inner_set
//!
//! failure = hinge(min(rate, room))
//! rate    = soft * (gain * v' / v + margin(v)) + bias    positive where V does not fall fast enough
//! soft    = softness * clamp(2 softness, firmness, 1)
//! room    = 3 (1 - v)                                    positive in the set; in a trap, also above the inner level
//! ```
//!
//! Each term is a function of the same name.

use super::batch::{Role, Roles, SampleLoss};
use crate::tuning::loss::{FLOOR, GENTLE_BELOW, REQUIRED_LEVEL, RIM_SLOPE, TOP};
use fearless_simd::{f32x8, prelude::*};

/// Rewards basin samples with `V <= 1`, and penalises samples in that set at which V does not fall.
#[derive(Clone, Copy, Debug)]
pub struct Loss {
    /// The weight of the squared distance from the targets.
    pub fit: f32,
    /// The weight of the smoothed count of basin samples outside the set.
    pub reward: f32,
    /// The width in V over which that count is smoothed.
    pub blur: f32,
    /// The weight of violations.
    pub penalty: f32,
    /// How far short of a violation the penalty sets in.
    pub onset: f32,
    /// The least rate of fall at the rim, and how much more it must be at V = 0. Boxes can be larger where it is.
    pub margins: [f32; 2],
    /// V is kept above this share of its target, so that no second minimum forms between samples.
    pub prop: f32,
    /// The weight of V's height above [`TOP`]. The device's error bound grows with V's largest value.
    pub flatten: f32,
    /// The level of a trap's inner set.
    pub inner: Option<f32>,
    /// The margin fades away towards this level, as a quadratic's fall does under a disturbance.
    pub fade: f32,
    /// The least that softness is multiplied by, up to 1. Where the loop moves far faster than it settles, only a very exact V
    /// falls at all, and a firm loss from the start would pin the first rough one.
    pub firmness: f32,
}

/// A term's value, and its slope in v.
type Term<S> = [f32x8<S>; 2];

impl SampleLoss for Loss {
    #[inline(always)]
    fn at<S: Simd>(&self, v: f32x8<S>, change: f32x8<S>, roles: Roles<S>) -> [f32x8<S>; 3] {
        let [gain, softness, bias, vigilance, share, target, intrusion, demand] = roles;
        let (failure, by_change) = self.failure(v, change, [gain, softness, bias]);
        let terms = [
            (share * self.fit, misfit(v, target)),
            (share * self.reward, outside(v, self.blur)),
            (vigilance * self.penalty, failure),
            (vigilance * self.penalty, sag(v, target * self.prop)),
            (vigilance * self.flatten, height(v)),
            (demand, left_out(v)),
        ];
        let mut sum = self.inner.map_or(
            [f32x8::splat(v.simd, 0.0); 2],
            #[inline(always)]
            |inner| inner_set(v, inner, intrusion),
        );
        for (weight, [term, slope]) in terms {
            sum = [weight.mul_add(term, sum[0]), weight.mul_add(slope, sum[1])];
        }
        [sum[0], sum[1], by_change * vigilance * self.penalty]
    }
}

impl Loss {
    /// `min(rate, room)`: positive where a sample is in the set and V does not fall fast enough.
    #[inline(always)]
    pub fn violation(&self, value: f32, change: f32, role: Role) -> f32 {
        let [rate, room] = self.rate_and_room(value, change, role, 1.0);
        rate.min(room)
    }

    /// The two parts of a violation, for the set at `level`.
    #[inline(always)]
    pub fn rate_and_room(&self, value: f32, change: f32, role: Role, level: f32) -> [f32; 2] {
        let fading = (1.0 - (self.fade / (value + FLOOR)).sqrt()).max(0.0);
        let margin = self.margins[0] + self.margins[1] * (1.0 - value).max(0.0) * fading;
        let rate = role.softness
            * (role.softness * GENTLE_BELOW.recip()).max(self.firmness).min(1.0)
            * (role.gain * change / (value + FLOOR) + margin)
            + role.bias;
        let above = self.inner.map_or(f32::MAX, |inner| value / inner - 1.0 + role.bias.max(0.0));
        [rate, (RIM_SLOPE * (level - value)).min(above)]
    }

    /// A smoothed hinge of a smoothed [`Loss::violation`], and its slope in V's change.
    #[inline(always)]
    fn failure<S: Simd>(
        &self,
        v: f32x8<S>,
        change: f32x8<S>,
        [gain, softness, bias]: [f32x8<S>; 3],
    ) -> (Term<S>, f32x8<S>) {
        let zero = f32x8::splat(v.simd, 0.0);
        let (mut room, mut room_slope) = ((1.0 - v) * RIM_SLOPE, zero - RIM_SLOPE);
        if let Some(inner) = self.inner {
            let above = v * (1.0 / inner) - 1.0 + bias.max(0.0);
            (room, room_slope) = (room.min(above), above.simd_lt(room).select(zero + 1.0 / inner, room_slope));
        }
        let softness = softness * (softness * GENTLE_BELOW.recip()).max(self.firmness).min(1.0);
        let inverse = 1.0 / (v + FLOOR);
        let relative = gain * change * inverse;
        let mut margin_slope = v.simd_lt(1.0).select(zero - self.margins[1], zero);
        let mut margin = margin_slope * (v - 1.0);
        if self.fade > 0.0 {
            let faded = (inverse * self.fade).sqrt().min(1.0);
            let fading_slope = faded.simd_lt(1.0).select(faded * inverse * 0.5, zero);
            (margin, margin_slope) = (margin * (1.0 - faded), margin_slope.mul_add(1.0 - faded, margin * fading_slope));
        }
        let rate = softness.mul_add(margin + (relative + self.margins[0]), bias);

        let gap = rate - room;
        let spread = gap.mul_add(gap, 0.25 * self.onset * self.onset).sqrt();
        // Written so that a huge rate does not cancel against itself.
        let violation = rate.min(room) - (0.125 * self.onset * self.onset) / (spread + gap.abs());
        let by_rate = 0.5 - 0.5 * gap / spread;
        let [term, push] = hinge(violation.mul_add(0.5 / self.onset, 0.5));
        let push = push * (0.5 / self.onset);
        let by_value = by_rate * softness * (margin_slope - relative * inverse) + (1.0 - by_rate) * room_slope;
        ([term, push * by_value], push * by_rate * softness * gain * inverse)
    }
}

/// Zero below 0, `x^2` up to 1, and straight from there.
#[inline(always)]
fn hinge<S: Simd>(x: f32x8<S>) -> Term<S> {
    let reach = x.max(0.0);
    let bent = reach.min(1.0);
    [bent * (reach + reach - bent), bent + bent]
}

/// The squared distance from the target.
#[inline(always)]
fn misfit<S: Simd>(v: f32x8<S>, target: f32x8<S>) -> Term<S> {
    [(v - target) * (v - target), (v - target) * 2.0]
}

/// A step from 0 to 1 at the rim, smoothed over `blur`.
#[inline(always)]
fn outside<S: Simd>(v: f32x8<S>, blur: f32) -> Term<S> {
    let past = (v - 1.0) * (1.0 / blur);
    let inverse = 1.0 / past.mul_add(past, 1.0).sqrt();
    [past.mul_add(inverse, 1.0) * 0.5, inverse * inverse * inverse * (0.5 / blur)]
}

/// The square of how far V is below `least`, as a share of that.
#[inline(always)]
fn sag<S: Simd>(v: f32x8<S>, least: f32x8<S>) -> Term<S> {
    let inverse = 1.0 / (least + FLOOR);
    let depth = (least - v).max(0.0) * inverse;
    [depth * depth, depth * inverse * -2.0]
}

/// How far V is above [`TOP`].
#[inline(always)]
fn height<S: Simd>(v: f32x8<S>) -> Term<S> {
    let zero = f32x8::splat(v.simd, 0.0);
    [(v - TOP).max(0.0), v.simd_gt(TOP).select(zero + 1.0, zero)]
}

/// Grows from [`REQUIRED_LEVEL`] on, and unlike [`outside`] keeps its slope far from the set.
#[inline(always)]
fn left_out<S: Simd>(v: f32x8<S>) -> Term<S> {
    let [term, slope] = hinge((v - REQUIRED_LEVEL) * (1.0 / (1.0 - REQUIRED_LEVEL)));
    [term, slope * (1.0 / (1.0 - REQUIRED_LEVEL))]
}

/// Already weighted: a positive `intrusion` pushes V up from the inner set, and a negative one pulls it down.
#[inline(always)]
fn inner_set<S: Simd>(v: f32x8<S>, inner: f32, intrusion: f32x8<S>) -> Term<S> {
    let levels = v.mul_add(1.0 / inner, 1.0);
    let (within, beyond, push, pull) = (1.0 / levels, levels.sqrt(), intrusion.max(0.0), (-intrusion).max(0.0));
    [push * within + pull * beyond, (pull * 0.5 * beyond - push * within) * within * (1.0 / inner)]
}
