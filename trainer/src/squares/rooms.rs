//! How much further an ellipsoid could reach towards each end of each range, as a smooth function of its shape.

use crate::tuning::squares::{NEAR_AN_END, SHALLOWEST_CUT};
use roacert_verifier::algebra::faces::Paths;
use roacert_verifier::algebra::motion::Loop;
use roacert_verifier::algebra::span::Span;
use roacert_verifier::algebra::sublevel::Sublevel;

/// An end of a state's range: the state, and 0 for low or 1 for high.
pub type End = (usize, usize);

/// A set, and the paths from it.
pub struct Rooms<'a> {
    pub closed_loop: &'a Loop,
    pub set: &'a Sublevel,
    pub paths: &'a Paths,
}

impl Rooms<'_> {
    /// The ends that one more round could take the set to.
    pub fn near_ends(&self) -> Vec<End> {
        let ends = (0..self.set.states()).flat_map(|i| [(i, 0), (i, 1)]);
        ends.filter(|&end| self.closed_loop.is_updated(end.0) || self.cut(end) < NEAR_AN_END).collect()
    }

    /// The logarithm of how many times further the set could reach.
    pub fn at(&self, end @ (i, side): End) -> f64 {
        let (cut, outward) = (self.cut(end), [-1.0, 1.0][side]);
        if self.closed_loop.is_updated(i) {
            let (centre, limit) = (self.set.centre[i].middle(), self.closed_loop.ranges.states[i][side].middle);
            let share = ((of_side(self.paths.of(i), side) - centre) / (limit - centre)).max(1e-9);
            // An update's range stops growing where the set passes the end, which would leave a search no slope.
            return -share.ln() + if share > 1.0 { cut.min(1.0).ln() } else { 0.0 };
        }
        // For a linear loop, the outward velocity at a cut t is at most `spread sqrt(1 - t^2) - pull t`.
        let t = cut.min(SHALLOWEST_CUT);
        let value = self.closed_loop.ranges.states[i][side].middle - outward * (cut - t) * self.set.extents[i].high();
        let velocity = self.closed_loop.velocity_at(self.set, self.paths, i, value.into());
        let (pull, spread) = (-outward * velocity.middle() / t, velocity.radius() / (1.0 - t * t).sqrt());
        let deepest = if pull > 0.0 { spread / spread.hypot(pull) } else { 1.0 };
        (cut / deepest.max(1e-3)).ln()
    }

    /// The least share of its extent from which the set's paths get to the end.
    fn cut(&self, (i, side): End) -> f64 {
        let (extent, outward) = (self.set.extents[i].high(), [-1.0, 1.0][side]);
        let furthest = of_side(self.set.span(i) + self.paths.drift[i], side);
        (1.0 + outward * (self.closed_loop.ranges.states[i][side].middle - furthest) / extent).max(1e-3)
    }
}

fn of_side(span: Span, side: usize) -> f64 {
    [span.low(), span.high()][side]
}
