//! Picks elements and slices: NumPy's way in square brackets, and MATLAB's in round ones.

use super::{Array, Lie, Shape};
use crate::system_file::draft::Draft;
use crate::system_file::expression::Subscript;
use num_traits::ToPrimitive;
use std::ops::Range;

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// A slice leaves out its end, and a negative index counts from the back.
    Zero,
    /// A slice includes its end.
    One,
}

/// The value of an index or a size.
pub fn whole_number(draft: &mut Draft, array: &Array, what: &str) -> Result<i64, String> {
    let value = array.single().and_then(|id| draft.exact(id)).filter(|value| value.is_integer());
    value.and_then(ToPrimitive::to_i32).map(i64::from).ok_or_else(|| format!("{what} must be a constant whole number"))
}

/// `bounds` are the numbers that the subscripts have, in order.
pub fn index(
    draft: &mut Draft,
    array: &Array,
    origin: Origin,
    subscripts: &[Subscript],
    bounds: &[Array],
) -> Result<Array, String> {
    let bounds = bounds.iter().map(|bound| whole_number(draft, bound, "an index")).collect::<Result<Vec<_>, _>>()?;
    let mut bounds = bounds.into_iter();
    let (height, width) = array.shape.size();
    let all = Subscript::Slice { from: false, to: false };
    let [of_rows, of_columns] = match (array.shape, origin, subscripts) {
        (Shape::Number, ..) => return Err("this is a number, so it has no elements to index".into()),
        // MATLAB's `v(:)` is always a column.
        (shape, Origin::One, [Subscript::Slice { from: false, to: false }]) if shape.is_line() => {
            return Ok(array.reshaped(Shape::Vector(shape.count(), Lie::Column)));
        }
        (Shape::Matrix(..), Origin::Zero, &[only]) => [only, all],
        (Shape::Matrix(..), _, &[first, second]) | (_, Origin::One, &[first, second]) => [first, second],
        (_, _, &[only]) if width == 1 => [only, Subscript::Last],
        (_, _, &[only]) if height == 1 => [Subscript::Last, only],
        (Shape::Vector(..), ..) => return Err(format!("{} takes one index", array.shape)),
        (Shape::Matrix(..), ..) => return Err(format!("{} takes two indices: a row and a column", array.shape)),
    };
    let rows = places(of_rows, origin, height, &mut bounds)?;
    let columns = places(of_columns, origin, width, &mut bounds)?;
    let shape = match [of_rows, of_columns].map(|subscript| matches!(subscript, Subscript::Slice { .. })) {
        [false, false] => Shape::Number,
        [false, true] => Shape::Vector(columns.len(), Lie::Row),
        [true, false] => Shape::Vector(rows.len(), Lie::Column),
        [true, true] => Shape::Matrix(rows.len(), columns.len()),
    };
    let element = |i: usize| array.ids[(rows.start + i / columns.len()) * width + columns.start + i % columns.len()];
    Array::build(draft, shape, |_, i| Ok(element(i)))
}

/// NumPy would cut a slice that goes too far, but that is how an index from 1 shows itself.
fn places(
    subscript: Subscript,
    origin: Origin,
    length: usize,
    bounds: &mut impl Iterator<Item = i64>,
) -> Result<Range<usize>, String> {
    let end = length as i64;
    let mut next = |is_start: bool| {
        bounds.next().map(|written| match origin {
            Origin::Zero if written < 0 => written + end,
            Origin::Zero => written,
            Origin::One => written - i64::from(is_start),
        })
    };
    let (start, stop) = match subscript {
        Subscript::Last => (end - 1, end),
        Subscript::At => next(true).map_or((0, 0), |start| (start, start + 1)),
        Subscript::Slice { from, to } => {
            (from.then(|| next(true)).flatten().unwrap_or(0), to.then(|| next(false)).flatten().unwrap_or(end))
        }
    };
    if start < 0 || start >= end || stop > end {
        Err(match origin {
            Origin::Zero => format!("this index is out of range: in square brackets it runs from 0 to {}", end - 1),
            Origin::One => format!("this index is out of range: in round brackets it runs from 1 to {end}"),
        })
    } else if start >= stop {
        Err("this slice is empty".into())
    } else {
        Ok(start as usize..stop as usize)
    }
}
