//! One of several pieces of a proof: the tiles that it owns of each statement's cube.
//!
//! Tiles and owners follow from integers alone, so they are the same on every machine. Each tile has exactly one owner.

use super::cells::{Cells, Paths};
use std::fmt;

/// Piece `number` of `count`, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    number: u32,
    count: u32,
}

impl Piece {
    /// The most pieces of one proof.
    pub const MOST: u32 = 4096;
    /// The whole proof.
    pub const WHOLE: Self = Self { number: 1, count: 1 };

    /// None unless `number` is from 1 to `count`, and that is at most [`Piece::MOST`].
    pub fn new(number: u32, count: u32) -> Option<Self> {
        ((1..=count).contains(&number) && count <= Self::MOST).then_some(Self { number, count })
    }

    /// Its number, from 1.
    pub fn number(self) -> u32 {
        self.number
    }

    /// How many pieces there are.
    pub fn count(self) -> u32 {
        self.count
    }

    /// The halvings of the cube that give each piece about 2^`fineness` tiles.
    pub(crate) fn halvings(self, dimension: usize, fineness: u32) -> u32 {
        if self.count == 1 || dimension == 0 { 0 } else { fineness + self.count.next_power_of_two().ilog2() }
    }

    /// Its tiles of the cube. Bit k of a tile's index says which half it is in at the k-th halving, which takes the
    /// axes in turn. Short binary fractions are exact, so neighbours share their faces.
    pub(crate) fn tiles(self, dimension: usize, halvings: u32) -> Cells {
        let mut tiles = Cells::none(dimension);
        for index in (0..1u64 << halvings)
            .filter(|&index| scattered(index) % u64::from(self.count) + 1 == u64::from(self.number))
        {
            let mut sides = vec![[-1.0, 1.0]; dimension];
            for k in 0..halvings as usize {
                let side = &mut sides[k % dimension];
                side[1 - (index >> k & 1) as usize] = 0.5 * (side[0] + side[1]);
            }
            tiles.push((&sides, Paths::RELAXED));
        }
        tiles
    }
}

/// Any function would tile the cube. This one parts neighbours, which cost about the same.
fn scattered(index: u64) -> u64 {
    let mixed = index.wrapping_mul(0x9E37_79B9_7F4A_7C15);
    (mixed ^ mixed >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9) >> 32
}

impl fmt::Display for Piece {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "piece {} of {}", self.number, self.count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pieces_hold_each_point_once() {
        for (dimension, count) in [(0, 3), (1, 1), (1, 5), (2, 2), (3, 7), (7, 64)] {
            let pieces = (1..=count).map(|number| Piece::new(number, count).unwrap());
            let tiles: Vec<_> = pieces.map(|piece| piece.tiles(dimension, piece.halvings(dimension, 3))).collect();
            let all = || tiles.iter().flat_map(Cells::iter).map(|(sides, _)| sides);
            let volume = |sides: &[[f64; 2]]| sides.iter().map(|[low, high]| 0.5 * (high - low)).product::<f64>();
            assert_eq!(all().map(volume).sum::<f64>(), 1.0);
            for k in 0..500 {
                let point: Vec<_> = (0..dimension).map(|i| f64::from(k * 7 + 1 + i as u32 * 977).sin()).collect();
                let holds = |sides: &&[[f64; 2]]| sides.iter().zip(&point).all(|([low, high], x)| low < x && x < high);
                assert_eq!(all().filter(holds).count(), 1);
            }
        }
    }
}
