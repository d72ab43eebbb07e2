//! What the kernel hands to an obligation's examiner, and what it gets back.

use crate::enclosure::LANES;

/// One number for each box of a batch.
pub type Row = [f64; LANES];

/// Corners on one box whose sides are taken in turn; any more are relaxed.
pub const MOST_CORNERS: u8 = 6;

// The number of combinations of sides fits a u8, and a batch's boxes each have a bit of a u64.
const _: () = assert!((MOST_CORNERS as u32) < u8::BITS && LANES <= u64::BITS as usize);

/// The levels of V that the obligations are about.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Levels {
    /// A trap's inner level; none for a basin.
    pub c_min: Option<f32>,
    /// The level of S.
    pub c_max: f32,
}

impl Levels {
    /// For statements in which V's levels play no part.
    pub const NONE: Self = Self { c_min: None, c_max: f32::MAX };
}

/// Boxes to examine.
pub struct Batch {
    pub levels: Levels,
    /// For each coordinate, the middle and the radius of that side.
    pub sides: Vec<[Row; 2]>,
    /// Bit k says which side of the k-th straddled corner to take.
    pub path: Row,
    /// How many corners may have a side picked: none, or [`MOST_CORNERS`].
    pub picks: Row,
}

/// What an examiner found out about a [`Batch`]. The first three have a bit for each box.
#[derive(Default)]
pub struct Findings {
    /// No point of the box meets the hypotheses.
    pub empty: u64,
    /// The statement holds on the picked sides of the corners.
    pub proved: u64,
    /// The box's centre certainly meets the hypotheses, and certainly fails a goal.
    pub refuted: u64,
    /// Whether that goal is the statement's own, and not a bound on it.
    pub is_conclusive: bool,
    /// How many straddled corners had a side picked.
    pub corners: Row,
    /// How many were relaxed. No proof depends on this.
    pub relaxed: Row,
    /// The remainder of a goal that was not proved, over its margin at the centre. No proof depends on this.
    pub strain: Row,
    /// For each coordinate, the ends within [-1, 1] outside which the statement holds, on every side of a corner.
    pub remaining: Vec<[Row; 2]>,
    /// For each coordinate, how much halving it should help. No proof depends on this.
    pub blame: Vec<Row>,
    /// The ends of V over the box, and at its centre; NaN where V plays no part. No proof depends on this.
    pub value: [[Row; 2]; 2],
}

/// Decides one statement on batch after batch.
pub type Examiner<'a> = Box<dyn FnMut(&Batch, &mut Findings) + Send + 'a>;
