//! Pairs the elements of arrays of different shapes.

use super::{Array, Lie, Shape};
use crate::graph::Id;
use crate::system_file::draft::Draft;

/// Applies `operation` to each set of the operands' elements. There is at least one operand.
pub fn elementwise(
    draft: &mut Draft,
    operands: &[Array],
    mut operation: impl FnMut(&mut Draft, &[Id]) -> Result<Id, String>,
) -> Result<Array, String> {
    let shape = operands.iter().try_fold(Shape::Number, |shape, operand| common(shape, operand.shape))?;
    // A third operand can make a square of a shape that the first two agreed on.
    operands.iter().try_for_each(|operand| common(shape, operand.shape).map(drop))?;
    let mut elements = Vec::new();
    Array::build(draft, shape, |draft, index| {
        elements.clear();
        elements.extend(operands.iter().map(|operand| operand.ids[source(operand.shape, shape, index)]));
        operation(draft, &elements)
    })
}

fn common(a: Shape, b: Shape) -> Result<Shape, String> {
    let stretched = |a: usize, b: usize| (a == b || a == 1 || b == 1).then(|| a.max(b));
    let shape = match (a, b) {
        (Shape::Number, other) | (other, Shape::Number) => Some(other),
        (one, other) | (other, one) if one.count() == 1 && other.count() > 1 => Some(other),
        (Shape::Vector(n, lie), Shape::Vector(m, other)) => {
            (n == m).then_some(Shape::Vector(n, if lie == other { lie } else { Lie::Column }))
        }
        (Shape::Matrix(r, c), Shape::Matrix(s, d)) => {
            stretched(r, s).zip(stretched(c, d)).map(|(rows, columns)| Shape::Matrix(rows, columns))
        }
        (Shape::Vector(n, lie), matrix @ Shape::Matrix(rows, columns))
        | (matrix @ Shape::Matrix(rows, columns), Shape::Vector(n, lie)) => match lie {
            Lie::Row if n == columns => Some(matrix),
            // As in `A @ x + B*u`.
            Lie::Column if (rows, columns) == (n, 1) => Some(Shape::Vector(n, lie)),
            Lie::Column if rows > 1 && columns > 1 && (n == rows) != (n == columns) => Some(matrix),
            _ if n == rows || n == columns => {
                let mend = "write the vector as a row, `[[a, b]]`, or as a column, `[a; b]`, or turn one with `'`";
                return Err(format!("{a} and {b} could be paired by rows or by columns; {mend}"));
            }
            _ => None,
        },
    };
    shape.ok_or_else(|| format!("the shapes don't match: {a} and {b}"))
}

/// The element of an operand that goes into the element `index` of the result.
fn source(operand: Shape, result: Shape, index: usize) -> usize {
    let width = result.size().1;
    let (rows, columns) = match operand {
        _ if operand.count() == result.count() => return index,
        Shape::Vector(length, _) if length == width => (1, length),
        _ => operand.size(),
    };
    index / width % rows * columns + index % width % columns
}
