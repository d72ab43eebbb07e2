//! Training samples in blocks.

use fearless_simd::{f32x8, prelude::*};
use rayon::prelude::*;
use std::ops::Range;

/// The samples that are processed together.
pub const BLOCK: usize = 32;
/// Fewer are not worth another thread.
const PART: usize = 16 * BLOCK;
/// One number for each sample of a block.
pub type Row = [f32; BLOCK];

/// How one sample enters the loss, beside its position and motion.
#[derive(Clone, Copy, Debug, Default)]
pub struct Role {
    /// Turns V's change into a rate, in units of the loop's own.
    pub gain: f32,
    /// Scales that rate down where the loop moves fast.
    pub softness: f32,
    /// Added to it: [`Role::FORBIDDEN`], [`Role::EXEMPT`] or zero.
    pub bias: f32,
    /// The weight of its violation.
    pub vigilance: f32,
    /// The share of the basin that it stands for.
    pub share: f32,
    /// The V that the first fit aims at.
    pub target: f32,
    /// In a trap, the price of its lying in the inner set or, if negative, of its lying above it.
    pub intrusion: f32,
    /// The price of its lying outside the set, for a state that the user has asked for.
    pub demand: f32,
}

impl Role {
    /// The bias of a sample that must lie outside S.
    pub const FORBIDDEN: f32 = 30.0;
    /// The bias of a sample at which V need not fall.
    pub const EXEMPT: f32 = -30.0;
    /// The number of its fields.
    pub const FIELDS: usize = 8;
}

/// Samples. Each block has a row for each coordinate, then each coordinate's motion, then each field of [`Role`].
#[derive(Clone, Debug)]
pub struct Batch {
    inputs: usize,
    len: usize,
    rows: Vec<Row>,
}

impl Batch {
    /// No samples, of `inputs` coordinates.
    pub fn new(inputs: usize) -> Self {
        Self { inputs, len: 0, rows: Vec::new() }
    }

    /// `len` samples, whose parts are made side by side.
    pub fn in_parts(inputs: usize, len: usize, part: impl Fn(Range<usize>) -> Self + Sync) -> Self {
        let mut batch = Self { len, ..Self::new(inputs) };
        let stride = batch.stride();
        batch.rows = vec![[0.0; BLOCK]; len.div_ceil(BLOCK) * stride];
        let places = batch.rows.par_chunks_mut(PART / BLOCK * stride).enumerate();
        places.for_each(|(k, rows)| rows.copy_from_slice(&part(k * PART..len.min((k + 1) * PART)).rows));
        batch
    }

    /// The number of samples. The last block is padded with ones that weigh nothing.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there is no sample.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The rows in a block.
    pub fn stride(&self) -> usize {
        2 * self.inputs + Role::FIELDS
    }

    /// All rows, block by block.
    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    /// Adds a sample: its coordinates followed by their motions, and its role.
    pub fn push(&mut self, sample: impl IntoIterator<Item = f32>, role: Role) {
        if self.len.is_multiple_of(BLOCK) {
            self.rows.resize(self.rows.len() + self.stride(), [0.0; BLOCK]);
        }
        let Role { gain, softness, bias, vigilance, share, target, intrusion, demand } = role;
        let values = sample.into_iter().chain([gain, softness, bias, vigilance, share, target, intrusion, demand]);
        let first = self.rows.len() - self.stride();
        for (row, value) in self.rows[first..].iter_mut().zip(values) {
            row[self.len % BLOCK] = value;
        }
        self.len += 1;
    }

    /// Adds all of `other`'s samples.
    pub fn append(&mut self, other: &Self) {
        let (stride, first, taken) = (self.stride(), self.len / BLOCK * self.stride(), self.len % BLOCK);
        self.len += other.len;
        self.rows.resize(self.len.div_ceil(BLOCK) * stride, [0.0; BLOCK]);
        // Each of its rows fills one of these, and starts the same row of the next block. What has no place is padding.
        for (place, row) in (first..).zip(&other.rows) {
            let (head, tail) = row.split_at(BLOCK - taken);
            self.rows[place][taken..].copy_from_slice(head);
            self.rows.get_mut(place + stride).into_iter().for_each(|next| next[..taken].copy_from_slice(tail));
        }
    }

    /// Sample `index`, as [`Batch::push`] took it.
    pub fn get(&self, index: usize) -> (impl Iterator<Item = f32>, Role) {
        let (sample, role) = self.rows[index / BLOCK * self.stride()..][..self.stride()].split_at(2 * self.inputs);
        let [gain, softness, bias, vigilance, share, target, intrusion, demand] =
            std::array::from_fn(|i| role[i][index % BLOCK]);
        (
            sample.iter().map(move |row| row[index % BLOCK]),
            Role { gain, softness, bias, vigilance, share, target, intrusion, demand },
        )
    }
}

/// The fields of eight samples' [`Role`]s, in their order there.
pub type Roles<S> = [f32x8<S>; Role::FIELDS];

/// A loss that is a sum over samples.
pub trait SampleLoss: Sync {
    /// The loss of eight samples, and its slopes in V and in V's change.
    fn at<S: Simd>(&self, value: f32x8<S>, change: f32x8<S>, roles: Roles<S>) -> [f32x8<S>; 3];
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbered(range: Range<usize>) -> Batch {
        let mut batch = Batch::new(1);
        range.map(|k| k as f32 + 1.0).for_each(|x| batch.push([x, -x], Role { demand: x, ..Role::default() }));
        batch
    }

    #[test]
    fn a_batch_is_the_same_however_it_is_put_together() {
        for len in [0, 1, BLOCK, BLOCK + 5, PART, 2 * PART + 7] {
            let whole = numbered(0..len);
            assert_eq!(Batch::in_parts(1, len, numbered).rows, whole.rows);
            for seam in [0, len / 3, len / 2, len] {
                let mut joined = numbered(0..seam);
                joined.append(&numbered(seam..len));
                assert_eq!((joined.len, &joined.rows), (len, &whole.rows));
            }
        }
    }
}
