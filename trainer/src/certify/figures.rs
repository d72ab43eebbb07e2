//! Numbers for people to read. A proved one is rounded the way that keeps it true, and a sampled one
//! shows only the digits that its sample supports.

/// The significant digits of a number that nothing else limits.
const DIGITS: i32 = 5;
/// The digits that show the distance between two bounds.
const DIGITS_OF_A_WIDTH: i32 = 3;
/// A sampled figure is taken to lie within this many standard errors.
const STANDARD_ERRORS: f64 = 3.0;

/// A number to five digits, or to the last digit before its point.
pub fn short(value: f64) -> String {
    text(nearest(value, short_place(value)))
}

/// As [`short`], but never above `value`.
pub fn at_most(value: f64) -> String {
    text(down(value, short_place(value)))
}

/// As [`short`], but never below `value`.
pub fn at_least(value: f64) -> String {
    text(up(value, short_place(value)))
}

/// Two bounds rounded outward, with enough digits to show how far apart they are.
///
/// ```
/// assert_eq!(roacert::certify::figures::bounds([101296.9876, 101303.0012]), ["101296.98", "101303.01"]);
/// ```
pub fn bounds([low, high]: [f64; 2]) -> [String; 2] {
    let place = if low < high { magnitude(high - low) + 1 - DIGITS_OF_A_WIDTH } else { short_place(low) };
    [down(low, place), up(high, place)].map(text)
}

/// The ends of a span rounded inward, with enough digits to show its width.
///
/// ```
/// assert_eq!(roacert::certify::figures::inward([-0.85678, 1.23456]), ["-0.85", "1.23"]);
/// ```
pub fn inward([low, high]: [f64; 2]) -> [String; 2] {
    let place = magnitude(high - low) + 1 - DIGITS_OF_A_WIDTH;
    [up(low, place), down(high, place)].map(text)
}

/// A value within `range`: as [`short`], with more digits if the range is narrow for its distance from zero.
pub fn within(value: f64, [low, high]: [f64; 2]) -> String {
    text(nearest(value, short_place(value).min(magnitude(high - low) + 2 - DIGITS)))
}

/// A positive estimate with this standard error. Its last digit is worth about one to six errors.
pub fn sampled(value: f64, error: f64) -> String {
    if value <= 0.0 {
        let most = STANDARD_ERRORS * error;
        return format!("under {}", text(up(most, magnitude(most))));
    }
    text(nearest(value, sampled_place(value, error)))
}

/// An estimated share as a percentage. No sample shows that a share is the whole, so this never says 100.
pub fn sampled_percent(share: f64, error: f64) -> String {
    let (value, error) = (100.0 * share, 100.0 * error);
    if nearest(value, sampled_place(value, error)) < 100.0 {
        return format!("{} %", sampled(value, error));
    }
    let least = (value - STANDARD_ERRORS * error).clamp(0.0, 99.99);
    format!("over {} %", text(down(least, magnitude(100.0 - least).min(0))))
}

/// A counted share as a percentage to two digits. Only none is 0, and only all is 100.
pub fn percent(share: f64) -> String {
    let value = 100.0 * share;
    match nearest(value, magnitude(value) - 1) {
        100.0 if share < 1.0 => "over 99 %".into(),
        rounded => format!("{} %", text(rounded)),
    }
}

/// The power of ten of a number's first digit.
pub(crate) fn magnitude(value: f64) -> i32 {
    value.abs().log10().floor().clamp(-300.0, 300.0) as i32
}

fn short_place(value: f64) -> i32 {
    let place = magnitude(value) + 1 - DIGITS;
    if value.abs() < 1e7 { place.min(0) } else { place }
}

fn sampled_place(value: f64, error: f64) -> i32 {
    magnitude(6.0 * error).clamp(magnitude(value) + 2 - DIGITS, magnitude(value))
}

/// The multiple of `10^place` nearest to `value`, as the f64 that prints as that decimal.
fn nearest(value: f64, place: i32) -> f64 {
    stepped(value, place, 0.0)
}

/// The greatest multiple of `10^place` that is at most `value`.
pub(crate) fn down(value: f64, place: i32) -> f64 {
    Some(nearest(value, place)).filter(|&rounded| rounded <= value).unwrap_or_else(|| stepped(value, place, -1.0))
}

/// The least multiple of `10^place` that is at least `value`.
pub(crate) fn up(value: f64, place: i32) -> f64 {
    -down(-value, place)
}

fn stepped(value: f64, place: i32, steps: f64) -> f64 {
    let count = (value / 10f64.powi(place)).round() + steps;
    // Beyond 15 digits a step is lost in rounding, and the value itself is no longer.
    if count.abs() < 1e15 { format!("{count}e{place}").parse().unwrap_or(value) } else { value }
}

fn text(value: f64) -> String {
    if value == 0.0 || (1e-4..1e7).contains(&value.abs()) { format!("{}", value + 0.0) } else { format!("{value:e}") }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::{RngExt, SeedableRng};

    #[test]
    fn proved_figures_round_the_safe_way_and_lose_little() {
        let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(0);
        let read = |text: String| text.parse::<f64>().unwrap();
        for _ in 0..20_000 {
            let low = random.random_range(-1.0..1.0) * 10f64.powi(random.random_range(-30..30));
            let high = low + low.abs() * 10f64.powf(random.random_range(-15.0..3.0));
            let (below, above) = (read(at_most(low)), read(at_least(low)));
            assert!(below <= low && low <= above && above - below < 1.01e-4 * low.abs(), "{low}");
            let [from, to] = bounds([low, high]).map(read);
            assert!(from <= low && high <= to && to - from <= 1.03 * (high - low), "{low} {high}");
        }
        assert_eq!([at_most(0.999_999), at_least(0.200_000_003), at_least(2.0)], ["0.99999", "0.20001", "2"]);
    }

    #[test]
    fn a_large_offset_keeps_its_last_digits() {
        assert_eq!([short(101_303.4), within(101_303.4, [101_250.0, 101_350.0])], ["101303", "101303.4"]);
        assert_eq!([short(0.0), short(-1.234_567e-9), short(f64::NAN)], ["0", "-1.2346e-9", "NaN"]);
    }

    #[test]
    fn sampled_figures_stop_at_their_error() {
        let cases = [(13.831, 0.1, "13.8"), (13.831, 0.004, "13.83"), (2034.0, 40.0, "2000"), (3.2e-9, 9e-9, "3e-9")];
        for (value, error, expected) in cases {
            assert_eq!(sampled(value, error), expected);
        }
        assert_eq!(sampled(0.0, 1e-6), "under 3e-6");
    }

    #[test]
    fn no_share_is_rounded_to_all_or_nothing() {
        assert_eq!(sampled_percent(0.9312, 0.002), "93 %");
        assert_eq!(sampled_percent(0.9981, 0.0005), "99.8 %");
        assert_eq!(sampled_percent(0.9997, 0.0005), "over 99.8 %");
        assert_eq!(sampled_percent(1.0, 1e-9), "over 99.99 %");
        assert_eq!(sampled_percent(3.3e-9, 1e-3), "3e-7 %");
        assert_eq!([0.0, 2.5e-5, 0.999, 1.0].map(percent), ["0 %", "0.0025 %", "over 99 %", "100 %"]);
    }
}
