//! tanh in integers: a parabola on each step of a table.

/// The bits after the point, of the argument and of the result.
pub const BITS: i32 = 20;
/// The bits of the argument within a step.
pub const STEP_BITS: i32 = 15;
/// From 7 on, tanh is within 2 units of 1.
pub const LARGEST: u32 = (7 << BITS) - 1;
/// The bits at the bottom of an entry, which hold its parabola's bulge. The value at the step's start is above them.
pub const BULGE_BITS: i32 = 11;
/// The result is within so many of its units of the tanh of any number that rounds down to the argument. A test tries every one.
pub const ERROR: f64 = 4.0;

/// An entry for each step, and one for the end of the last.
pub static TABLE: [u32; (LARGEST >> STEP_BITS) as usize + 2] = {
    /// Lambert's continued fraction, in units, at so many half steps. This deep, it is good to 1e-15.
    const fn exact(half_steps: usize) -> f64 {
        let (x, mut rest, mut odd) = (half_steps as f64 / (2 << (BITS - STEP_BITS)) as f64, 61.0, 61.0);
        while odd > 1.0 {
            odd -= 2.0;
            rest = odd + x * x / rest;
        }
        x / rest * (1 << BITS) as f64
    }
    let (mut table, mut i) = ([0; (LARGEST >> STEP_BITS) as usize + 2], 0);
    while i < table.len() {
        let bulge = 4.0 * exact(2 * i + 1) - 2.0 * (exact(2 * i) + exact(2 * i + 2));
        // The roundings below all go down, so these go up.
        table[i] = ((exact(2 * i) + 1.0) as u32) << BULGE_BITS | (bulge + 0.5) as u32;
        i += 1;
    }
    table
};

/// It is below `2^BITS`.
#[inline(always)]
pub fn of_size(size: u32) -> u32 {
    let size = size.min(LARGEST);
    let (step, along) = ((size >> STEP_BITS) as usize, size & ((1 << STEP_BITS) - 1));
    let (entry, end) = (TABLE[step], TABLE[step + 1] >> BULGE_BITS);
    let (start, bulge) = (entry >> BULGE_BITS, entry & ((1 << BULGE_BITS) - 1));
    let slope = end - start + ((bulge * ((1 << STEP_BITS) - along)) >> STEP_BITS);
    start + ((slope * along) >> STEP_BITS)
}
