//! How long V takes to come down from one level to another.

use super::decrease::Descent;
use super::{Problem, Prover, Set, refuted};
use crate::enclosure::SLACK;
use crate::judge::Judge;
use crate::kernel::Statement;
use crate::report::{Obligation, Proof};
use fearless_simd::prelude::*;

/// In continuous time, a band is crossed in slices over which the rate changes by this share.
const SLICE: f64 = 0.02;
/// A crossing of more ticks gets no bound.
const MOST_TICKS: usize = 1_000_000_000;

/// The states of S between two levels of V, and how fast V falls there.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Band {
    /// The lower level and the higher.
    pub levels: [f32; 2],
    /// The least fall at each: per second, or per tick for a digital controller. Between them it is linear in V.
    pub rates: [f64; 2],
}

impl Band {
    /// The rate is exactly `offset + slope * V`.
    fn line(&self) -> (f64, f64) {
        let ([low, high], [below, above]) = (self.levels.map(f64::from), self.rates);
        let slope = (above - below) / (high - low);
        (below - slope * low, slope)
    }

    /// At most the rate at `level`.
    fn rate(&self, level: f64) -> f64 {
        let (offset, slope) = self.line();
        slope * level + offset - ((slope * level).abs() + offset.abs()) * SLACK
    }

    /// The most seconds to cross it. On each slice the rate is least at one end.
    fn seconds(&self) -> f64 {
        let ([mut level, end], mut total) = (self.levels.map(f64::from), 0.0);
        while level < end {
            let next = (level + SLICE * self.rate(level) / self.line().1.abs()).max(level.next_up()).min(end);
            (total, level) = (total + (next - level) / self.rate(level).min(self.rate(next)).max(0.0), next);
        }
        // Rates within f64's range take under 100,000 slices, whose rounding this covers.
        total * (1.0 + 1e-9)
    }

    /// The most ticks to cross it. With a slope of at most 1, a lower V can't end a tick above the bound for a higher one.
    fn ticks(&self) -> f64 {
        let fall = |&level: &f64| Some((level - self.rate(level)).next_up()).filter(|&next| next < level);
        let mut levels = std::iter::successors(Some(self.levels[1].into()), fall).take(MOST_TICKS);
        let count = levels.position(|level| level <= self.levels[0].into()).filter(|_| self.line().1 <= 1.0);
        count.map_or(f64::INFINITY, |count| count as f64)
    }
}

impl Problem<'_> {
    /// V falls at the band's rate. Sets the most `seconds` that a trajectory of S takes from its higher level to its lower.
    pub fn crosses<S: Simd>(&self, prover: &mut Prover<S>, band: &Band, seconds: &mut f64) -> Proof {
        let ([low, high], (offset, slope)) = (band.levels, band.line());
        if !(low < high && band.rate(low.into()) > 0.0 && band.rate(high.into()) > 0.0) {
            return Err(refuted(Obligation::Form, "a band needs rising levels, and positive rates"));
        }
        let by_algebra =
            self.by_algebra(prover, Obligation::Decrease, |algebra| algebra.crosses([low, high], offset, slope));
        by_algebra.unwrap_or_else(|| self.crosses_on_boxes(prover, band))?;
        *seconds = self.ranges.period.map_or_else(|| band.seconds(), |period| (band.ticks() * period.high()).next_up());
        Ok(())
    }

    fn crosses_on_boxes<S: Simd>(&self, prover: &mut Prover<S>, band: &Band) -> Proof {
        let ([low, high], (offset, slope)) = (band.levels, band.line());
        let (simd, chart) = (prover.simd, &self.noisy_chart());
        prover.cover(Statement { obligation: Obligation::Decrease, denial: "V falls more slowly there", chart }, || {
            let mut set = Set::new(simd, &self.certificate.network, chart);
            let mut descent = Descent::new(simd, self, chart);
            move |judge: &mut Judge<S>| {
                if set.suppose(judge, Some(low), high) {
                    descent.require(judge, &mut set.v, slope, -offset);
                }
            }
        })
    }
}
