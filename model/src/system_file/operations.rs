//! What each operator and function does to its operands.

use super::array::{self, Array, Lie, Origin, Shape, elementwise, whole_number};
use super::draft::Draft;
use super::expression::{Operation, PowerSign, Step, Subscript};
use super::functions::Function;
use super::tables::{Beyond, table_1d, table_2d};
use super::{networks, parser, switches};
use crate::graph::{Binary, Unary};

/// Replaces the operands on top of `stack` by the result.
pub(super) fn apply(draft: &mut Draft, operation: &Operation, stack: &mut Vec<Array>) -> Result<(), String> {
    let start = stack.len() - operand_count(operation);
    let result = result(draft, operation, &stack[start..])?;
    stack.truncate(start);
    stack.push(result);
    draft.spend(1)
}

fn operand_count(operation: &Operation) -> usize {
    let bounds = |subscript: &Subscript| match *subscript {
        Subscript::At => 1,
        Subscript::Last => 0,
        Subscript::Slice { from, to } => usize::from(from) + usize::from(to),
    };
    match operation {
        Operation::Constant(_) => 0,
        Operation::Negative | Operation::Transpose | Operation::Prime => 1,
        Operation::Elementwise(_) | Operation::Scaling(_) | Operation::MatrixProduct | Operation::Power(_) => 2,
        Operation::Call(_, count)
        | Operation::Network(_, count)
        | Operation::Row(count, _)
        | Operation::Rows(count) => *count,
        Operation::IndexFromZero(subscripts) => 1 + subscripts.iter().map(bounds).sum::<usize>(),
        Operation::IndexFromOne(_, subscripts) => 1 + subscripts.iter().map(bounds).sum::<usize>(),
    }
}

fn result(draft: &mut Draft, operation: &Operation, operands: &[Array]) -> Result<Array, String> {
    match operation {
        Operation::Constant(node) => Ok(Array::number(draft.push(*node))),
        Operation::Negative => call(draft, Function::Unary(Unary::Neg), operands),
        Operation::Elementwise(op) => fold(draft, *op, operands),
        Operation::Scaling(op) => scale(draft, *op, operands),
        Operation::MatrixProduct => array::matrix_product(draft, &operands[0], &operands[1]),
        Operation::Power(sign) => power(draft, *sign, operands),
        Operation::Transpose if !matches!(operands[0].shape, Shape::Matrix(..)) => Ok(operands[0].clone()),
        Operation::Prime if operands[0].shape == Shape::Number => {
            Err("`'` transposes a vector or a matrix; a derivative can't be read, so name it as a state or a signal"
                .into())
        }
        Operation::Transpose | Operation::Prime => operands[0].turned(draft),
        Operation::Call(function, _) => call(draft, *function, operands),
        Operation::Network(net, _) => networks::apply(draft, net, operands),
        Operation::IndexFromZero(subscripts) => {
            array::index(draft, &operands[0], Origin::Zero, subscripts, &operands[1..])
        }
        Operation::IndexFromOne(name, _) if operands[0].shape == Shape::Number => {
            Err(format!("`{name}` is a number, not a function or a vector; a product is written `{name}*(...)`"))
        }
        Operation::IndexFromOne(_, subscripts) => {
            array::index(draft, &operands[0], Origin::One, subscripts, &operands[1..])
        }
        Operation::Row(_, kind) => array::row(draft, operands, *kind),
        Operation::Rows(_) => array::rows(draft, operands),
    }
}

fn fold(draft: &mut Draft, op: Binary, operands: &[Array]) -> Result<Array, String> {
    elementwise(draft, operands, |draft, ids| Ok(ids[1..].iter().fold(ids[0], |a, &b| draft.binary(op, a, b))))
}

fn scale(draft: &mut Draft, op: Binary, operands: &[Array]) -> Result<Array, String> {
    let numbers = operands.iter().filter(|operand| operand.single().is_some()).count();
    if numbers == 1 && op == Binary::Mul {
        // `B*u` is a product of matrices too.
        return elementwise(draft, operands, |draft, ids| Ok(draft.sum_of_products([(ids[0], ids[1])].into_iter())));
    } else if numbers > 0 {
        return fold(draft, op, operands);
    }
    let (sign, mend) = if op == Binary::Mul {
        ('*', "`@` for the matrix product, or `.*` to multiply element by element")
    } else {
        ('/', "`./` to divide element by element; there is no division by a matrix")
    };
    let [a, b] = [operands[0].shape, operands[1].shape];
    Err(format!("`{sign}` between {a} and {b} means one thing in NumPy and another in MATLAB; write {mend}"))
}

fn power(draft: &mut Draft, sign: PowerSign, operands: &[Array]) -> Result<Array, String> {
    let is_square = |operand: &Array| matches!(operand.shape, Shape::Matrix(rows @ 2.., columns) if rows == columns);
    if sign == PowerSign::PlainT && operands[0].shape != Shape::Number {
        Err("write a transpose as `x.T`, and each element to the power T as `x.^T`".into())
    } else if sign != PowerSign::Dotted && operands.iter().any(is_square) {
        Err("a power of a square matrix is ambiguous; write `A @ A`, or `A.^2` to square each element".into())
    } else {
        elementwise(draft, operands, |draft, ids| draft.power(ids[0], ids[1]))
    }
}

/// The parser has checked the number of arguments.
fn call(draft: &mut Draft, function: Function, arguments: &[Array]) -> Result<Array, String> {
    let first = &arguments[0];
    match function {
        Function::Unary(op) => elementwise(draft, arguments, |draft, ids| Ok(draft.unary(op, ids[0]))),
        Function::Formula(text) => formula(draft, text, arguments),
        Function::FoldNumbers(_) if arguments.iter().any(|argument| argument.single().is_none()) => {
            Err("NumPy takes the second argument of `min` or `max` for an axis; write `minimum` or `maximum`".into())
        }
        Function::Fold(op) | Function::FoldNumbers(op) => fold(draft, op, arguments),
        Function::Reduce(_) if first.shape == Shape::Number => {
            Err("with one argument, this function takes a vector, not a number".into())
        }
        Function::Reduce(op) => {
            let ids = first.line("the argument")?;
            Ok(Array::number(ids[1..].iter().fold(ids[0], |a, &b| draft.binary(op, a, b))))
        }
        Function::Clamp => elementwise(draft, arguments, |draft, ids| draft.clamp(ids[0], ids[1], ids[2])),
        Function::Above => elementwise(draft, arguments, |draft, ids| Ok(switches::above(draft, ids[0], ids[1]))),
        Function::Not => elementwise(draft, arguments, |draft, ids| switches::not(draft, ids[0])),
        Function::All => elementwise(draft, arguments, switches::all),
        Function::Where => {
            elementwise(draft, arguments, |draft, ids| switches::select(draft, ids[0], [ids[1], ids[2]]))
        }
        Function::Piecewise => elementwise(draft, arguments, switches::piecewise),
        Function::TransposeMatrix if matches!(first.shape, Shape::Vector(2.., _)) => {
            Err("`transpose` turns a vector in MATLAB, and leaves it in NumPy; write `x'` or `x.T`".into())
        }
        Function::Transpose | Function::TransposeMatrix => result(draft, &Operation::Transpose, arguments),
        Function::Dot => array::dot(draft, first, &arguments[1]),
        Function::Cross => array::cross(draft, first, &arguments[1]),
        Function::Outer => array::outer(draft, first, &arguments[1]),
        Function::Diagonal => array::diagonal(draft, first),
        Function::Identity => filled(draft, 1, arguments).and_then(|ones| array::diagonal(draft, &ones)),
        Function::Filled(value) => filled(draft, value, arguments),
        Function::Matrix if matches!(first.shape, Shape::Matrix(..)) => Ok(first.clone()),
        Function::Matrix => Ok(first.reshaped(Shape::Matrix(first.ids.len(), 1))),
        Function::Concatenate => array::concatenate(draft, arguments),
        Function::Interp => match arguments {
            [x, y, xs, ys, values] => table_2d(draft, &[x.clone(), y.clone()], [xs, ys], values, Beyond::Held),
            _ => table_1d(draft, first, &arguments[1], &arguments[2], Beyond::Held),
        },
        Function::Interp1(beyond) => table_1d(draft, &arguments[2], first, &arguments[1], beyond),
        Function::Interp2 => {
            // MATLAB's rows go with y.
            let at = [arguments[4].clone(), arguments[3].clone()];
            table_2d(draft, &at, [&arguments[1], first], &arguments[2], Beyond::Undefined)
        }
    }
}

fn formula(draft: &mut Draft, text: &str, arguments: &[Array]) -> Result<Array, String> {
    let expression = parser::expression(text, &|span| span).expect("the tests parse every formula");
    let mut stack = Vec::new();
    for (step, _) in &expression.steps {
        match step {
            Step::Name(letter, _) => stack.push(arguments[usize::from(letter.as_bytes()[0] - b'a')].clone()),
            Step::Operation(operation) => apply(draft, operation, &mut stack)?,
        }
    }
    Ok(stack.swap_remove(0))
}

fn filled(draft: &mut Draft, value: i64, sizes: &[Array]) -> Result<Array, String> {
    let mut size = |size| match whole_number(draft, size, "a size")? {
        size @ 1.. => Ok(size as usize),
        _ => Err(String::from("a size must be at least 1")),
    };
    let shape = match sizes {
        [rows, columns] => Shape::Matrix(size(rows)?, size(columns)?),
        _ => Shape::Vector(size(&sizes[0])?, Lie::Column),
    };
    Array::build(draft, shape, |draft, _| Ok(draft.integer(value)))
}
