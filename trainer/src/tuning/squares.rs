//! The search for an algebraic proof. Goals are measured in the slowest decay, and variables in their own sizes.

/// Rounds of shaping that have the same rules.
pub struct Stage {
    pub is_cubic: bool,
    /// The most variables that only move entries of the Gram matrix. A round's time goes with their cube.
    pub spare_variables: usize,
    /// The first stride.
    pub stride: f64,
    /// It ends after so many rounds, at a step this short, or once all rounds have done so much work.
    pub rounds: usize,
    pub settled: f64,
    pub work: f64,
}
pub const STAGES: [Stage; 3] = [
    Stage { is_cubic: false, spare_variables: 0, stride: 0.4, rounds: 60, settled: 0.03, work: 100.0 },
    Stage { is_cubic: true, spare_variables: 700, stride: 0.3, rounds: 15, settled: 0.3, work: 240.0 },
    Stage { is_cubic: true, spare_variables: SPARE_VARIABLES, stride: 0.3, rounds: 16, settled: 0.03, work: 340.0 },
];
/// A round's work is about its seconds on two cores: this times the Gram matrix's rows squared and the states cubed, and
/// that times the cube of the variables. No clock is read, so that a run repeats.
pub const WORK: (f64, f64) = (1.08e-7, 3.5e-10);
/// Before any round, the first set's level rises as far as a proof allows, up to this.
pub const FIRST_GROWTH: f64 = 1e6;
/// A stride is how far the metric falls in a round when nothing holds it. No step goes this many strides in any direction.
pub const LONGEST_STRIDE: f64 = 0.4;
pub const TRUST: f64 = 1.5;
/// What a stride is multiplied by after a step that turns back, and one that goes straight on.
pub const SHORTER: f64 = 0.6;
pub const LONGER: f64 = 1.3;
/// The step of a central difference. It is long enough to straddle the kinks where two peaks of a bound are tied.
pub const NUDGE: f64 = 0.02;
/// What a goal should have to spare while the set is shaped, and what its Gram matrix holds back for the verifier's rounding.
pub const MARGIN: f64 = 1e-3;
pub const FOR_ROUNDING: f64 = 1e-5;
/// A goal that lacks less than this is as good as met: a slightly smaller set will do.
pub const DOUBT: f64 = 0.05;
/// The price of a unit of missing margin, in the logarithm of the volume. It is above what the margin could buy.
pub const PENALTY: f64 = 300.0;
/// Keeps multipliers that cancel each other from growing without end.
pub const STIFFNESS: f64 = 1e-9;
/// A term this small is left to the margin.
pub const NEGLIGIBLE: f64 = 1e-10;
/// The size of a program: the Gram matrix's rows, the variables that only move its entries, and the ramps whose facts are paired.
pub const MOST_MONOMIALS: usize = 260;
pub const SPARE_VARIABLES: usize = 2500;
pub const MOST_PAIRED_CORNERS: usize = 24;
/// The level that V is to fall to while the set is shaped: for a basin, and at first and at most for an inner set.
pub const CORE_FLOOR: f64 = 1e-4;
pub const FIRST_FLOOR: f64 = 0.3;
pub const HIGHEST_FLOOR: f64 = 0.8;
/// The price of the inner set's width beside the set's own radius, and the width in half-ranges below which it hardly matters.
pub const INNER_PRICE: f64 = 2.0;
/// A basin's inner set need only be narrow enough to lead into the cores.
pub const PRICE_FOR_A_BASIN: f64 = 0.5;
pub const NARROW: f64 = 0.02;
/// The most that further lemmas raise a level by, about an inner set; the lowest share of `c_max` for a hand-over rule; and the steps of each search.
pub const EXTENSION: f64 = 2.0;
pub const LOWEST_RULE: f64 = 0.05;
pub const BISECTIONS: usize = 4;
/// The share of a time limit by which shaping ends, if nothing else is likely to follow.
pub const LAST_ROUND: f64 = 0.75;
/// Where a recovery is timed, what a rate of one decay is worth. And the floors to try, as shares of a band's lower level.
pub const RATE_GAIN: f64 = 100.0;
pub const FLOORS: [f64; 4] = [0.02, 0.5, 0.9, 0.98];
/// An inner level is this many times the floor, which V only tends to.
pub const ABOVE_THE_FLOOR: f32 = 1.02;
/// The shares of the shape's level at which a proof is tried.
pub const BACK_OFFS: [f32; 7] = [0.997, 0.985, 0.95, 0.87, 0.7, 0.4, 0.1];
/// An end of a range counts within so many extents. The velocity there is judged at a cut of at most this share of the extent,
/// since at the very tip it has no spread to go by.
pub const NEAR_AN_END: f64 = 1.6;
pub const SHALLOWEST_CUT: f64 = 0.95;
/// A hand-over rule keeps this many times a tick's way from each end.
pub const RULE_ROOM: f64 = 1.02;
/// The level comes down by this share times a square, until the set keeps the ranges.
pub const RANGE_STEP: f32 = 0.002;
pub const RANGE_TRIES: i32 = 30;
/// The boxes for the rest of the proof: the cores, and the ceiling.
pub const BOXES: f64 = 1e5;
