//! Products of vectors and matrices.

use super::{Array, Lie, Shape};
use crate::graph::Binary;
use crate::system_file::draft::Draft;

/// NumPy's `@`. Shapes that NumPy refuses and MATLAB multiplies, such as a column and `[1, 2]`, go MATLAB's way.
pub fn matrix_product(draft: &mut Draft, a: &Array, b: &Array) -> Result<Array, String> {
    let (inner, shape) = match (a.shape, b.shape, a.shape.size(), b.shape.size()) {
        (Shape::Vector(n, _), Shape::Vector(m, _), ..) if n == m => (n, Shape::Number),
        (Shape::Vector(n, _), Shape::Matrix(m, columns), ..) if n == m => (n, Shape::Vector(columns, Lie::Row)),
        (Shape::Matrix(rows, n), Shape::Vector(m, _), ..) if n == m => (n, Shape::Vector(rows, Lie::Column)),
        (.., (rows, n), (m, columns)) if n == m => (n, Shape::Matrix(rows, columns)),
        (left, right, ..) if left.count() == 1 || right.count() == 1 => {
            return Err(format!("can't multiply {left} by {right} with `@`; scale by a number with `*`"));
        }
        (left, right, ..) => return Err(format!("can't multiply {left} by {right}: the inner sizes differ")),
    };
    let columns = b.ids.len() / inner;
    Array::build(draft, shape, |draft, index| {
        let (row, column) = (index / columns, index % columns);
        Ok(draft.sum_of_products((0..inner).map(|k| (a.ids[row * inner + k], b.ids[k * columns + column]))))
    })
}

/// NumPy's `dot` of two matrices is their product, and MATLAB's is taken column by column.
pub fn dot(draft: &mut Draft, a: &Array, b: &Array) -> Result<Array, String> {
    match (a.shape, b.shape) {
        (Shape::Matrix(_, n), Shape::Matrix(m, _)) if n == m && a.ids.len() > 1 => {}
        (left, right) if left.is_line() && right.is_line() && left.count() == right.count() => {
            return Ok(Array::number(draft.sum_of_products(a.ids.iter().copied().zip(b.ids.iter().copied()))));
        }
        (Shape::Matrix(..), Shape::Vector(..)) | (Shape::Vector(..), Shape::Matrix(..)) => {
            return matrix_product(draft, a, b);
        }
        _ => {}
    }
    Err(format!("`dot` takes two vectors of one length, not {} and {}; multiply matrices with `@`", a.shape, b.shape))
}

pub fn outer(draft: &mut Draft, a: &Array, b: &Array) -> Result<Array, String> {
    let (rows, columns) = (a.line("an argument of `outer`")?.len(), b.line("an argument of `outer`")?.len());
    matrix_product(draft, &a.reshaped(Shape::Matrix(rows, 1)), &b.reshaped(Shape::Matrix(1, columns)))
}

pub fn cross(draft: &mut Draft, a: &Array, b: &Array) -> Result<Array, String> {
    if a.ids.len() != 3 || b.ids.len() != 3 {
        return Err(format!("`cross` takes two vectors of 3, not {} and {}", a.shape, b.shape));
    }
    let shape = if a.shape == b.shape { a.shape } else { Shape::Vector(3, Lie::Column) };
    Array::build(draft, shape, |draft, i| {
        let (j, k) = ((i + 1) % 3, (i + 2) % 3);
        let [plus, minus] = [(j, k), (k, j)].map(|(j, k)| draft.binary(Binary::Mul, a.ids[j], b.ids[k]));
        Ok(draft.binary(Binary::Sub, plus, minus))
    })
}
