//! Which side of a box to halve.

/// A box with no side longer than this is too close to call.
const SMALLEST_SIDE: f64 = 1.0 / (1 << 26) as f64;
/// No side is halved while another is this many times longer, whatever the blame.
const MOST_ASPECT: f64 = 256.0;

/// The most blamed side that is not too short; none if the box is too small to go on with.
pub fn axis(sides: &[[f64; 2]], blame: impl Fn(usize) -> f64) -> Option<usize> {
    let (mut blamed, mut longest) = ((0, 0.0), (0, 0.0));
    for (i, [low, high]) in sides.iter().enumerate() {
        if high - low > longest.1 {
            longest = (i, high - low);
        }
        if blame(i) > blamed.1 {
            blamed = (i, blame(i));
        }
    }
    let [low, high] = sides.get(blamed.0).filter(|_| longest.1 >= SMALLEST_SIDE)?;
    Some(if blamed.1 > 0.0 && (high - low) * MOST_ASPECT > longest.1 { blamed.0 } else { longest.0 })
}
