//! Numbers, vectors and matrices of nodes. Where NumPy and MATLAB would give different results, an
//! operation is refused.

mod blocks;
mod broadcast;
mod index;
mod products;

pub(super) use blocks::{concatenate, diagonal, row, rows};
pub(super) use broadcast::elementwise;
pub(super) use index::{Origin, index, whole_number};
pub(super) use products::{cross, dot, matrix_product, outer};

use super::draft::Draft;
use crate::graph::Id;
use crate::limits::MAX_NODES;
use std::fmt;
use std::rc::Rc;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Shape {
    Number,
    /// NumPy's one-dimensional array. MATLAB has none, and would make it a row or a column.
    Vector(usize, Lie),
    /// Rows and columns.
    Matrix(usize, usize),
}

/// How MATLAB would hold a vector: `[1, 2]` is a row, and a state or `A @ x` a column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Lie {
    Row,
    Column,
}

impl Shape {
    /// A declared variable's: a vector if it has a size.
    pub fn declared(size: Option<usize>) -> Self {
        size.map_or(Self::Number, |size| Self::Vector(size, Lie::Column))
    }

    /// Rows and columns, as MATLAB counts them.
    pub fn size(self) -> (usize, usize) {
        match self {
            Self::Number => (1, 1),
            Self::Vector(length, Lie::Row) => (1, length),
            Self::Vector(length, Lie::Column) => (length, 1),
            Self::Matrix(rows, columns) => (rows, columns),
        }
    }

    pub fn count(self) -> usize {
        let (rows, columns) = self.size();
        rows.saturating_mul(columns)
    }

    /// Whether it has one row or one column.
    pub fn is_line(self) -> bool {
        matches!(self.size(), (1, _) | (_, 1))
    }

    /// An element's name outside the file. Letters, digits and `_` are what logs, C and SMT-LIB all take.
    pub fn element_name(self, name: &str, index: usize) -> String {
        match self.size() {
            (1, 1) => name.into(),
            (1, _) | (_, 1) => format!("{name}_{index}"),
            (_, columns) => format!("{name}_{}_{}", index / columns, index % columns),
        }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Number => write!(f, "a number"),
            Self::Vector(length, _) => write!(f, "a vector of {length}"),
            Self::Matrix(rows, columns) => write!(f, "a {rows} by {columns} matrix"),
        }
    }
}

/// Never empty.
#[derive(Clone, Debug)]
pub(super) struct Array {
    pub shape: Shape,
    /// Row by row.
    pub ids: Rc<[Id]>,
}

impl Array {
    pub fn number(id: Id) -> Self {
        Self { shape: Shape::Number, ids: Rc::new([id]) }
    }

    /// Makes each element from its index, row by row, within the limits of size.
    pub fn build(
        draft: &mut Draft,
        shape: Shape,
        mut element: impl FnMut(&mut Draft, usize) -> Result<Id, String>,
    ) -> Result<Self, String> {
        if shape.count() > MAX_NODES {
            return Err(format!("this is {shape}, and an array may have at most {MAX_NODES} elements"));
        }
        let ids = (0..shape.count()).map(|index| element(draft, index).and_then(|id| draft.spend(1).map(|()| id)));
        Ok(Self { shape, ids: ids.collect::<Result<_, _>>()? })
    }

    /// The same elements in another shape of that many.
    pub fn reshaped(&self, shape: Shape) -> Self {
        Self { shape, ids: self.ids.clone() }
    }

    /// The only element, if there is just one.
    pub fn single(&self) -> Option<Id> {
        (self.ids.len() == 1).then(|| self.ids[0])
    }

    /// The elements of a vector, a row or a column.
    pub fn line(&self, what: &str) -> Result<&[Id], String> {
        if self.shape.is_line() { Ok(&self.ids) } else { Err(format!("{what} must be a vector, not {}", self.shape)) }
    }

    /// MATLAB's transpose.
    pub fn turned(&self, draft: &mut Draft) -> Result<Self, String> {
        let (rows, columns) = self.shape.size();
        Self::build(draft, Shape::Matrix(columns, rows), |_, i| Ok(self.ids[i % rows * columns + i / rows]))
    }
}
