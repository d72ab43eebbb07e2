//! A stack of boxes within the cube `[-1, 1]^d`.

/// Which combinations of the sides of its corners a box still needs.
#[derive(Clone, Copy)]
pub struct Paths {
    /// The combination to try next. All before it are proved.
    pub next: u8,
    /// 2 to the most corners met so far. A corner shows up at the latest on the path that takes
    /// the sides leading to it and zeros after, so counting up to this tries every combination.
    pub count: u8,
}

impl Paths {
    /// Nothing is proved yet, and the next try relaxes the corners, which is often enough.
    pub const RELAXED: Self = Self { next: 0, count: 0 };
    /// Nothing is proved yet, and the next try picks sides.
    pub const ALL: Self = Self { next: 0, count: 1 };
}

/// A box: the ends of each side, and its paths.
pub type Cell<'a> = (&'a [[f64; 2]], Paths);

#[derive(Clone)]
pub struct Cells {
    dimension: usize,
    sides: Vec<[f64; 2]>,
    paths: Vec<Paths>,
}

impl Cells {
    pub fn none(dimension: usize) -> Self {
        Self { dimension, sides: Vec::new(), paths: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.paths.len()
    }

    pub fn is_empty(&self) -> bool {
        self.paths.is_empty()
    }

    pub fn get(&self, index: usize) -> Cell<'_> {
        (&self.sides[index * self.dimension..][..self.dimension], self.paths[index])
    }

    pub fn iter(&self) -> impl Iterator<Item = Cell<'_>> {
        (0..self.len()).map(|index| self.get(index))
    }

    pub fn push(&mut self, (sides, paths): Cell) {
        self.sides.extend_from_slice(sides);
        self.paths.push(paths);
    }

    pub fn clear(&mut self) {
        self.sides.clear();
        self.paths.clear();
    }

    /// Moves the top `count` boxes, or all if there are fewer, to `other` in place of its own.
    pub fn pop_into(&mut self, count: usize, other: &mut Self) {
        let kept = self.len().saturating_sub(count);
        other.sides.splice(.., self.sides.drain(kept * self.dimension..));
        other.paths.splice(.., self.paths.drain(kept..));
    }

    /// The boxes for which `is_second` is false, and those for which it is true.
    pub fn partition(&self, mut is_second: impl FnMut(usize) -> bool) -> [Self; 2] {
        let mut parts = [Self::none(self.dimension), Self::none(self.dimension)];
        self.iter().enumerate().for_each(|(index, cell)| parts[usize::from(is_second(index))].push(cell));
        parts
    }
}
