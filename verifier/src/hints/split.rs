//! Which side of a box to halve, and whether to take the sides of its corners in turn first.

use crate::report::Obligation;

/// A box with no side longer than this is too close to call.
const SMALLEST_SIDE: f64 = 1.0 / (1 << 26) as f64;
/// No side is halved while another is this many times longer, whatever the blame.
const MOST_ASPECT: f64 = 256.0;
/// The most corners whose sides are taken in turn on a large box, and how many more for each halving of all its sides.
const CORNERS: f64 = 2.0;
const CORNERS_PER_HALVING: f64 = 0.3;

/// Each corner doubles the tries that a box takes, so a large box is better halved. A small one may lie where corners meet.
pub fn is_worth_picking(sides: &[[f64; 2]], corners: f64) -> bool {
    let longest = sides.iter().map(|[low, high]| high - low).fold(0.0, f64::max);
    corners > 0.0 && corners <= CORNERS - CORNERS_PER_HALVING * longest.log2().min(0.0)
}

/// Each piece of a proof gets about 2 to this many tiles. The decrease has most of the boxes, and crowds them together.
pub fn fineness(obligation: Obligation) -> u32 {
    if obligation == Obligation::Decrease { 11 } else { 4 }
}

/// The most blamed side that is not too short; none if the box is too small to go on with. The `slight` sides may stay
/// far longer than the others.
pub fn axis(sides: &[[f64; 2]], slight: &[usize], blame: impl Fn(usize) -> f64) -> Option<usize> {
    let (mut blamed, mut longest) = ((0, 0.0), (0, 0.0));
    for (i, [low, high]) in sides.iter().enumerate() {
        let length = if slight.contains(&i) { (high - low) / MOST_ASPECT } else { high - low };
        if length > longest.1 {
            longest = (i, length);
        }
        // A goal that looks the same at every scale blames the same side for ever, so long sides count for more.
        let urgency = blame(i) * length.sqrt();
        if urgency > blamed.1 {
            blamed = (i, urgency);
        }
    }
    let [low, high] = sides.get(blamed.0).filter(|_| longest.1 >= SMALLEST_SIDE)?;
    Some(if blamed.1 > 0.0 && (high - low) * MOST_ASPECT > longest.1 { blamed.0 } else { longest.0 })
}
