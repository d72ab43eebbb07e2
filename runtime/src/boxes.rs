//! A sound check of a whole box of states.
//!
//! The box is `centre + radii * d` for `d` in `[-1, 1]^n`. Each quantity in the network is enclosed by a
//! [`Band`] about a linear function of `d`, so that neurons still cancel each other. The bands hold
//! their own rounding errors, and assume only [`TANH_ERROR`] and rounding to nearest.

use crate::format::{MAX_OUTPUTS, MAX_STATES, MAX_WIDTH};
use crate::loops::{keep_rolled, rolled};
use crate::network::{Arithmetic, Input, Plain};
use crate::{Certificate, TANH_ERROR, Verdict, tanh};
use heapless::Vec;

/// The most pieces that [`Certificate::check_box`] cuts a box into.
pub const MAX_PIECES: usize = 16;
/// A piece is cut further while a radius exceeds this share of its state's range, halved as often as the certificate asks.
const WIDEST_PIECE: f32 = 0.0125;

/// The relative error of one operation.
const ROUNDING: f32 = f32::EPSILON / 2.0;
/// Scaled states beyond this size are not judged. They are normally within 2.
const LARGEST: f32 = 1e6;
/// More than flushing subnormals can lose in one sum.
const FLUSHED: f32 = 1e-25;
/// Roundings that the padding allows for beyond a sum's terms: those around the sum, and the second order.
const SPARE_ROUNDINGS: usize = 8;

const _: () = {
    let most_roundings = (roundings(MAX_WIDTH, MAX_OUTPUTS, MAX_STATES) + SPARE_ROUNDINGS) as f32;
    // The second order of the longest sum's rounding is less than one more rounding.
    assert!(most_roundings * most_roundings * ROUNDING < 1.0);
    // Each term takes a product and a sum for the value, the slack and each slope. Each loses at most this.
    let operations = most_roundings * 2.0 * (MAX_STATES + 2) as f32;
    assert!(operations * f32::MIN_POSITIVE * LARGEST < FLUSHED);
    // A piece's number, and the number of slices along a state, fit a u8.
    assert!(MAX_PIECES.is_power_of_two() && 2 * MAX_PIECES <= u8::MAX as usize);
};

/// The most roundings that a term passes through: in the widest layer's sum, in V's sum of squares, and in radii.
const fn roundings(widest: usize, outputs: usize, slopes: usize) -> usize {
    widest + outputs + 3 * slopes
}

/// The slopes that a band has room for.
#[inline(always)]
pub(crate) fn slopes_for(states: usize) -> usize {
    match states {
        ..=2 => 2,
        3..=4 => 4,
        5..=6 => 6,
        7..=16 => 16,
        _ => MAX_STATES,
    }
}

impl Certificate<'_> {
    /// Whether every state within `radii` of `centre` is in the proved set. If this says so,
    /// [`check`](Self::check) would say so of each of them. It may say `Outside` of a box just inside the rim.
    ///
    /// A wide box is checked in several pieces: [`box_pieces`](Self::box_pieces) tells the cost.
    #[inline(always)]
    pub fn check_box(&self, centre: &[f32], radii: &[f32]) -> Verdict {
        self.check_box_within(centre, radii, MAX_PIECES)
    }

    /// [`check_box`](Self::check_box) in at most `max_pieces` pieces, and at least one. Fewer pieces are
    /// just as sound, take less time and accept fewer boxes.
    // Inlined, so that firmware whose state is an array links the code for that length only.
    #[inline(always)]
    pub fn check_box_within(&self, centre: &[f32], radii: &[f32], max_pieces: usize) -> Verdict {
        if centre.len() != self.state_count() || !self.are_valid_radii(radii) {
            return Verdict::Invalid;
        }
        match slopes_for(centre.len()) {
            2 => self.judge_box::<2>(centre, radii, max_pieces),
            4 => self.judge_box::<4>(centre, radii, max_pieces),
            6 => self.judge_box::<6>(centre, radii, max_pieces),
            16 => self.judge_box::<16>(centre, radii, max_pieces),
            _ => self.judge_box::<MAX_STATES>(centre, radii, max_pieces),
        }
    }

    /// How many pieces, up to [`MAX_PIECES`], [`check_box`](Self::check_box) evaluates for these radii.
    /// It never depends on the centre. It is 1 while no radius exceeds 1.25 % of its state's range, or for a steep planar
    /// network a half or a quarter of that.
    pub fn box_pieces(&self, radii: &[f32]) -> usize {
        self.cuts::<MAX_STATES>(radii, MAX_PIECES).into_iter().map(usize::from).product()
    }

    /// For radii of 1 % of the ranges.
    pub(crate) fn pieces_of_a_narrow_box(&self) -> usize {
        1 << (usize::from(self.device().box_halvings) * self.state_count()).min(MAX_PIECES.ilog2() as usize)
    }

    pub(crate) fn are_valid_radii(&self, radii: &[f32]) -> bool {
        self.is_valid(radii) && rolled(radii).all(|&radius| radius >= 0.0)
    }

    /// The number of slices along each state. Any choice is sound.
    fn cuts<const N: usize>(&self, radii: &[f32], max_pieces: usize) -> [u8; N] {
        let (mut cuts, mut pieces) = ([1u8; N], 1);
        while 2 * pieces <= max_pieces.min(MAX_PIECES) {
            let mut widest = (WIDEST_PIECE / f32::from(1u8 << (self.device().box_halvings & 3)), None);
            for ((input, radius), cut) in rolled(self.network.inputs().zip(radii).zip(&mut cuts)) {
                let share = radius / ((input.high - input.low) * f32::from(*cut));
                if share > widest.0 {
                    widest = (share, Some(cut));
                }
            }
            let Some(cut) = widest.1 else { break };
            (*cut, pieces) = (*cut * 2, pieces * 2);
        }
        cuts
    }

    /// Judges a bound on the V that [`check`](Self::check) computes in the box.
    #[inline(never)]
    fn judge_box<const N: usize>(&self, centre: &[f32], radii: &[f32], max_pieces: usize) -> Verdict {
        let bands = Bands::<N>::for_sums_of(roundings(self.network.widest, self.network.offsets.len(), N));
        let cuts = self.cuts::<N>(radii, max_pieces);
        let (mut z, mut middles) = (Vec::<Band<N>, N>::new(), Vec::<[f32; 2], N>::new());
        let sides = self.network.inputs().zip(centre).zip(radii).zip(cuts).enumerate();
        for (axis, (((input, &x), &radius), slices)) in rolled(sides) {
            // The ranges are finite, so this also stops a NaN or an infinity.
            let Some((band, half_slice)) = bands.input(input, x, radius, axis, slices) else {
                return if self.is_valid(centre) { Verdict::Outside } else { Verdict::Invalid };
            };
            let _ = (middles.push([band.value, half_slice]), z.push(band));
        }

        let (pieces, mut ceiling) = (cuts.into_iter().product(), f32::NEG_INFINITY);
        for mut piece in 0..pieces {
            for ((band, [middle, half_slice]), slices) in
                rolled(z.iter_mut().zip(&middles).zip(cuts)).take_while(|_| pieces > 1)
            {
                // The slices are a power of two, so each axis takes its own bits of `piece`.
                band.value = middle + half_slice * (f32::from(2 * (piece & (slices - 1)) + 1) - f32::from(slices));
                piece >>= slices.trailing_zeros();
            }
            let v = self.network.evaluate(bands, &z);
            let bound = v.value + v.radius() + self.device().error_bound;
            // This also stops at a NaN or an overflow, which a maximum would drop.
            if self.thresholds.judge(bound).margin().is_none() {
                return Verdict::Outside;
            }
            ceiling = if bound > ceiling { bound } else { ceiling };
        }
        self.thresholds.judge(ceiling.next_up())
    }
}

/// A quantity that is within `slack` of `value + slopes . d` throughout the box. Its size is
/// `|value| + radius`.
#[derive(Clone, Copy)]
struct Band<const N: usize> {
    value: f32,
    slopes: [f32; N],
    slack: f32,
}

impl<const N: usize> Band<N> {
    fn radius(&self) -> f32 {
        self.slopes.iter().inspect(|_| roll_if_long::<N>()).fold(self.slack, |radius, slope| radius + slope.abs())
    }
}

#[inline(always)]
fn slopes<const N: usize>(slope: impl Fn(usize) -> f32) -> [f32; N] {
    core::array::from_fn(|i| {
        roll_if_long::<N>();
        slope(i)
    })
}

/// Unrolled, the loops over the most slopes would take 12 KiB of flash.
#[inline(always)]
fn roll_if_long<const N: usize>() {
    if N > 16 {
        keep_rolled();
    }
}

/// Arithmetic on bands, which pays for rounding in advance.
///
/// A term passes through at most k roundings on its way into a sum, that sum's radius, and the one
/// addition that uses the radius. They move it by at most `k ROUNDING` times its size, to first order. So
/// every band that enters a sum first gets `padding` times its size added to its slack, and sums themselves
/// need no further care.
#[derive(Clone, Copy)]
struct Bands<const N: usize> {
    padding: f32,
}

impl<const N: usize> Bands<N> {
    fn for_sums_of(terms: usize) -> Self {
        Self { padding: (terms + SPARE_ROUNDINGS) as f32 * ROUNDING }
    }

    /// The scaled state over a slice of `centre +- radius`, yet to be moved from the middle to its place, and half of
    /// that slice's width. `None` if the side leaves its range.
    fn input(self, input: Input, centre: f32, radius: f32, axis: usize, slices: u8) -> Option<(Band<N>, f32)> {
        // The constant covers flushed operands and results. If it is lost in a large radius, the factor does.
        let radius = (radius + 4.0 * f32::MIN_POSITIVE) * (1.0 + 4.0 * ROUNDING);
        let (middle, reach) = (input.scaled(Plain, centre), radius * input.scale);
        let size = middle.abs() + reach;
        if !(input.holds_strictly(centre - radius, centre + radius) && size <= LARGEST) {
            return None;
        }
        let (half_slice, mut slopes) = (reach / f32::from(slices), [0.0; N]);
        *slopes.get_mut(axis)? = half_slice;
        // Once for the sums ahead, and once for the six roundings here and in that move.
        let slack = 2.0 * self.padding * size + FLUSHED;
        Some((Band { value: middle, slopes, slack }, half_slice))
    }
}

impl<const N: usize> Arithmetic for Bands<N> {
    type Number = Band<N>;
    const MAY_BE_PLANAR: bool = N == 2;

    #[inline(always)]
    fn constant(self, value: f32) -> Band<N> {
        Band { value, slopes: [-0.0; N], slack: self.padding * value.abs() + FLUSHED }
    }

    #[inline(always)]
    fn add_product(self, sum: Band<N>, weight: f32, input: Band<N>) -> Band<N> {
        Band {
            value: sum.value + weight * input.value,
            slopes: slopes(|i| sum.slopes[i] + weight * input.slopes[i]),
            slack: sum.slack + weight.abs() * input.slack,
        }
    }

    #[inline(always)]
    fn tanh(self, sum: Band<N>) -> Band<N> {
        // For r <= 1/2, the error of h moves the formula below by under 5 TANH_ERROR, and its dozen
        // roundings of numbers up to 1 by under 3 more. The result's size is under 2.
        let own_error = 8.0 * TANH_ERROR + 2.0 * self.padding;
        let r = sum.radius();
        if r <= 0.5 {
            // With h = tanh(value), s = 1 - h^2 and T = tanh t, the addition formula gives
            //   tanh(value + t) = h + s t + s (T - t) - s h T^2 / (1 + h T).
            // For |t| <= r, |T - t| <= r^3 / 3, and the last term lies between 0 and -2 bend.
            let h = tanh(sum.value);
            let s = 1.0 - h * h;
            let s_r2 = s * r * r;
            let bend = 0.5 * h * s_r2 / (1.0 - h.abs() * r);
            let slack = s * sum.slack + s_r2 * r * (1.0 / 3.0) + bend.abs() + own_error;
            return Band { value: h - bend, slopes: sum.slopes.map(|slope| s * slope), slack };
        }
        // Too wide for a tangent, but tanh is increasing. A sum that overflowed has a huge or NaN radius.
        let (low, high) = if r <= LARGEST { (tanh(sum.value - r), tanh(sum.value + r)) } else { (-1.0, 1.0) };
        Band { value: 0.5 * (low + high), slopes: [0.0; N], slack: 0.5 * (high - low) + own_error }
    }

    /// `(value + t)^2 <= value^2 + 2 value t + r^2`. So the total bounds V from above only.
    #[inline(always)]
    fn add_square(self, total: Band<N>, term: Band<N>) -> Band<N> {
        let (twice, r) = (2.0 * term.value, term.radius());
        let size = term.value.abs() + r;
        Band {
            value: total.value + (term.value * term.value + r * r),
            slopes: slopes(|i| total.slopes[i] + twice * term.slopes[i]),
            slack: total.slack + (twice.abs() * term.slack + self.padding * size * size + FLUSHED),
        }
    }
}
