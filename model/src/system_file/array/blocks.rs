//! Builds vectors and matrices from their parts.

use super::{Array, Lie, Shape};
use crate::graph::Id;
use crate::system_file::draft::Draft;
use crate::system_file::expression::RowKind;

/// Items side by side in square brackets. There is at least one.
pub fn row(draft: &mut Draft, items: &[Array], kind: RowKind) -> Result<Array, String> {
    let first = items[0].shape;
    if kind == RowKind::Nested {
        return match items.iter().find(|item| !matches!(item.shape, Shape::Vector(..))) {
            Some(_) => Err("an array has at most two dimensions".into()),
            None => rows(draft, items),
        };
    }
    let is_like_first = |item: &Array| item.ids.len() == first.count();
    if kind == RowKind::Listed && first.count() > 1 && items.iter().all(is_like_first) {
        return Err("NumPy would stack these arrays, and MATLAB put them side by side; write `concatenate([a, b])` \
                    to join vectors, or MATLAB's `[a b]` or `[a; b]`"
            .into());
    }
    let height = first.size().0;
    if let Some(item) = items.iter().find(|item| item.shape.size().0 != height) {
        let mend = "join vectors with `concatenate([a, b])`";
        return Err(format!("{first} and {} can't stand side by side, as their heights differ; {mend}", item.shape));
    }
    let width = items.iter().map(|item| item.shape.size().1).sum();
    let line = |row: usize| items.iter().flat_map(move |item| item.ids.chunks(item.shape.size().1).nth(row)).flatten();
    let shape = if height == 1 { Shape::Vector(width, Lie::Row) } else { Shape::Matrix(height, width) };
    collect(draft, shape, (0..height).flat_map(line))
}

/// Rows or blocks, one above another. There is at least one.
pub fn rows(draft: &mut Draft, items: &[Array]) -> Result<Array, String> {
    let width = items[0].shape.size().1;
    if let Some((index, item)) = items.iter().enumerate().find(|(_, item)| item.shape.size().1 != width) {
        let (place, other) = (index + 1, item.shape.size().1);
        return Err(format!("the rows differ in length: the first has {width} columns, and row {place} has {other}"));
    }
    let height = items.iter().map(|item| item.shape.size().0).sum();
    collect(draft, Shape::Matrix(height, width), items.iter().flat_map(|item| item.ids.iter()))
}

/// Vectors end to end. NumPy would stack rows, so they are refused.
pub fn concatenate(draft: &mut Draft, items: &[Array]) -> Result<Array, String> {
    if let Some(item) = items.iter().find(|item| matches!(item.shape, Shape::Matrix(_, 2..))) {
        return Err(format!("`concatenate` joins vectors, not {}; write `[a b]` or `[a; b]`", item.shape));
    }
    let length = items.iter().map(|item| item.ids.len()).sum();
    collect(draft, Shape::Vector(length, Lie::Column), items.iter().flat_map(|item| item.ids.iter()))
}

/// The matrix with this vector on its diagonal, or this matrix's diagonal.
pub fn diagonal(draft: &mut Draft, array: &Array) -> Result<Array, String> {
    let (rows, columns) = array.shape.size();
    if let Shape::Matrix(..) = array.shape {
        if array.shape.is_line() && rows != columns {
            return Err("NumPy and MATLAB differ on `diag` of a row or a column; write `diag(v(:))`".into());
        }
        let shape = Shape::Vector(rows.min(columns), Lie::Column);
        return Array::build(draft, shape, |_, i| Ok(array.ids[i * columns + i]));
    }
    let n = array.ids.len();
    Array::build(draft, Shape::Matrix(n, n), |draft, i| {
        Ok(if i / n == i % n { array.ids[i / n] } else { draft.integer(0) })
    })
}

fn collect<'a>(draft: &mut Draft, shape: Shape, mut ids: impl Iterator<Item = &'a Id>) -> Result<Array, String> {
    Array::build(draft, shape, |_, _| Ok(*ids.next().expect("the shape counts these elements")))
}
