//! The levels and colours of filled contours.

use super::axis::round_steps;
use super::field::Field;
use super::style::Colour;
use colorous::Gradient;

/// Increasing levels, with a colour below the first, between each two, and above the last.
#[derive(Clone, Debug)]
pub struct Bands {
    pub(super) levels: Vec<f64>,
    pub(super) colours: Vec<Colour>,
}

impl Bands {
    /// About a dozen equal bands of viridis at round levels, from `low` to `high`.
    pub fn sequential(low: f64, high: f64) -> Self {
        let levels: Vec<f64> = match round_steps((high - low) / 14.0, &[1.0, 2.0, 2.5, 5.0]).next() {
            // A minimum a hair below a level would make a band too thin to see.
            Some(step) => {
                let first = (low / step + 0.05).floor();
                (1..=15).map(|k| (first + f64::from(k)) * step).take_while(|&level| level < high).collect()
            }
            None => Vec::new(),
        };
        Self::viridis(levels)
    }

    /// Bands of viridis at 1, 2 and 5 times the powers of ten, from a 200th of `middle` to 20 times it.
    pub fn logarithmic(middle: f64) -> Self {
        let centre = (3.0 * middle.log10()).clamp(-900.0, 900.0).round() as i32;
        let level = |third: i32| [1.0, 2.0, 5.0][third.rem_euclid(3) as usize] * 10f64.powi(third.div_euclid(3));
        Self::viridis((centre - 7..=centre + 4).map(level).collect())
    }

    fn viridis(levels: Vec<f64>) -> Self {
        let shade = |band| colour(colorous::VIRIDIS, band as f64 / levels.len().max(1) as f64);
        Self { colours: (0..=levels.len()).map(shade).collect(), levels }
    }

    /// Blues below zero and reds above, at levels a factor of about three apart, so that the sign of
    /// a small value shows beside large ones.
    pub fn diverging(field: &Field) -> Self {
        const EACH_SIDE: i32 = 7;
        let typical = Some(field.map(f64::abs).quantile(0.8)).filter(|size| size.is_normal()).unwrap_or(1.0);
        let top = (2.0 * typical.log10()).floor() as i32;
        let size = |half: i32| if half % 2 == 0 { 1.0 } else { 3.0 } * 10f64.powi(half.div_euclid(2));
        let sizes = (top - EACH_SIDE + 1..=top).map(size);
        let levels = sizes.clone().rev().map(|size| -size).chain([0.0]).chain(sizes).collect();
        // Starting away from the white middle leaves a visible step at zero.
        let depths = (0..=EACH_SIDE).map(|band| 0.07 + 0.36 * f64::from(band) / f64::from(EACH_SIDE));
        let positions = depths.clone().rev().map(|depth| 0.5 + depth).chain(depths.map(|depth| 0.5 - depth));
        Self { levels, colours: positions.map(|position| colour(colorous::RED_BLUE, position)).collect() }
    }
}

fn colour(gradient: Gradient, position: f64) -> Colour {
    gradient.eval_continuous(position).into_array()
}
