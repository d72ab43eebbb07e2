//! Training samples in blocks, and the loss at each.

use fearless_simd::{f32x8, prelude::*};

/// The samples that are processed together.
pub const BLOCK: usize = 32;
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
}

impl Role {
    /// The bias of a sample that must lie outside S.
    pub const FORBIDDEN: f32 = 30.0;
    /// The bias of a sample at which V need not fall.
    pub const EXEMPT: f32 = -30.0;
    const FIELDS: usize = 7;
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
        let Role { gain, softness, bias, vigilance, share, target, intrusion } = role;
        let values = sample.into_iter().chain([gain, softness, bias, vigilance, share, target, intrusion]);
        let first = self.rows.len() - self.stride();
        for (row, value) in self.rows[first..].iter_mut().zip(values) {
            row[self.len % BLOCK] = value;
        }
        self.len += 1;
    }

    /// Adds all of `other`'s samples.
    pub fn append(&mut self, other: &Self) {
        (0..other.len).map(|index| other.get(index)).for_each(|(sample, role)| self.push(sample, role));
    }

    /// Sample `index`, as [`Batch::push`] took it.
    pub fn get(&self, index: usize) -> (impl Iterator<Item = f32>, Role) {
        let (sample, role) = self.rows[index / BLOCK * self.stride()..][..self.stride()].split_at(2 * self.inputs);
        let [gain, softness, bias, vigilance, share, target, intrusion] =
            std::array::from_fn(|i| role[i][index % BLOCK]);
        (
            sample.iter().map(move |row| row[index % BLOCK]),
            Role { gain, softness, bias, vigilance, share, target, intrusion },
        )
    }
}

/// A loss that is a sum over samples.
pub trait SampleLoss: Sync {
    /// The loss of eight samples and its slopes in V and in V's change, given the fields of their [`Role`].
    fn at<S: Simd>(&self, value: f32x8<S>, change: f32x8<S>, role: [f32x8<S>; 7]) -> [f32x8<S>; 3];
}

/// Rewards basin samples with `V <= 1`, and penalises samples in that set at which V does not fall.
#[derive(Clone, Copy, Debug)]
pub struct Loss {
    /// The weight of the squared distance from the targets.
    pub fit: f32,
    /// The weight of the smoothed count of basin samples outside the set.
    pub reward: f32,
    /// The width in V over which that count is smoothed.
    pub blur: f32,
    /// The weight of violations.
    pub penalty: f32,
    /// How far short of a violation the penalty sets in.
    pub onset: f32,
    /// The least rate of fall at the rim, and how much more it must be at V = 0. Boxes can be larger where it is.
    pub margins: [f32; 2],
    /// V is kept above this share of its target, so that no second minimum forms between samples.
    pub prop: f32,
    /// The weight of V's height above [`TOP`]. The device's error bound grows with V's largest value.
    pub flatten: f32,
    /// The level of a trap's inner set.
    pub inner: Option<f32>,
}

/// How fast a violation fades as V passes the rim.
const RIM_SLOPE: f32 = 3.0;
/// V need not rise beyond this.
const TOP: f32 = 2.0;
/// Keeps the relative rate finite at V's minimum.
const FLOOR: f32 = 1e-7;

impl Loss {
    /// Positive where a sample is in the set and V does not fall fast enough.
    #[inline(always)]
    pub fn violation(&self, value: f32, change: f32, role: Role) -> f32 {
        let margin = self.margins[0] + self.margins[1] * (1.0 - value).max(0.0);
        let rate = role.softness * (role.gain * change / (value + FLOOR) + margin) + role.bias;
        rate.min(RIM_SLOPE * (1.0 - value))
            .min(self.inner.map_or(f32::MAX, |inner| value / inner - 1.0 + role.bias.max(0.0)))
    }
}

impl SampleLoss for Loss {
    /// The penalty is a smoothed hinge of a smoothed [`Loss::violation`].
    #[inline(always)]
    fn at<S: Simd>(&self, value: f32x8<S>, change: f32x8<S>, role: [f32x8<S>; 7]) -> [f32x8<S>; 3] {
        let [gain, softness, bias, vigilance, share, target, intrusion] = role;
        let zero = f32x8::splat(value.simd, 0.0);

        let miss = value - target;
        let past = (value - 1.0) * (1.0 / self.blur);
        let flatten = 1.0 / past.mul_add(past, 1.0).sqrt();
        let mut loss = share * (miss * miss * self.fit + (past * flatten + 1.0) * (0.5 * self.reward));
        let mut by_value =
            share * (miss * (2.0 * self.fit) + flatten * flatten * flatten * (0.5 * self.reward / self.blur));

        let least = target * self.prop;
        let per_least = 1.0 / (least + FLOOR);
        let sag = (least - value).max(0.0) * per_least;
        loss += vigilance * sag * sag * self.penalty;
        by_value -= vigilance * sag * (2.0 * self.penalty) * per_least;

        let height = (value - TOP).max(0.0);
        loss += vigilance * height * self.flatten;
        by_value += height.simd_gt(0.0).select(vigilance * self.flatten, zero);

        let (mut room, mut room_slope) = ((1.0 - value) * RIM_SLOPE, zero - RIM_SLOPE);
        if let Some(inner) = self.inner {
            let above = value * (1.0 / inner) - 1.0 + bias.max(0.0);
            room_slope = above.simd_lt(room).select(zero + 1.0 / inner, room_slope);
            room = room.min(above);
            let (within, beyond) = (1.0 / (above + 2.0), (above + 2.0).sqrt());
            let (push, pull) = (intrusion.max(0.0), (-intrusion).max(0.0));
            loss += push * within + pull * beyond;
            by_value += (pull * 0.5 * beyond - push * within) * within * (1.0 / inner);
        }

        let inverse = 1.0 / (value + FLOOR);
        let relative = gain * change * inverse;
        let margin_slope = value.simd_lt(1.0).select(zero - self.margins[1], zero);
        let rate = softness.mul_add(margin_slope.mul_add(value - 1.0, relative + self.margins[0]), bias);
        let gap = rate - room;
        let spread = gap.mul_add(gap, 0.25 * self.onset * self.onset).sqrt();
        // Written so that a huge rate does not cancel against itself.
        let violation = rate.min(room) - (0.125 * self.onset * self.onset) / (spread + gap.abs());
        let by_rate = 0.5 - 0.5 * gap / spread;

        let reach = violation.mul_add(0.5 / self.onset, 0.5).max(0.0);
        let bent = reach.min(1.0);
        let weight = vigilance * self.penalty;
        loss += weight * bent * (reach + reach - bent);
        let push = weight * bent * (1.0 / self.onset);
        let by_change = push * by_rate * softness * gain * inverse;
        by_value += push * (by_rate * softness * (margin_slope - relative * inverse) + (1.0 - by_rate) * room_slope);
        [loss, by_value, by_change]
    }
}
