//! Operators that act element by element: arithmetic, activations and casts.

use super::arithmetic::{Arithmetic, JUMP};
use super::call::Call;
use super::messages::{DOUBLE, FLOAT, INT32, INT64};
use super::tensor::{Element, Tensor, broadcast};
use crate::graph::{Binary, Node, Unary};

const ZERO: Element = Element::Number(0.0);
const ONE: Element = Element::Number(1.0);
/// From here on, softplus is its argument to within the rounding of an f32.
const SOFTPLUS_IS_LINEAR: f64 = 15.0;

type Operator = fn(&Call, &mut Arithmetic, &[Element]) -> Result<Element, String>;

/// The result; none for another operator.
pub fn apply(call: &Call, arithmetic: &mut Arithmetic) -> Result<Option<Tensor>, String> {
    let name = &*call.node.op_type;
    let all = call.inputs.len().max(1);
    let (count, operator): (usize, Operator) = match name {
        "Add" | "Sub" | "Mul" | "Div" => (2, fold),
        "Sum" | "Min" | "Max" => (all, fold),
        _ if function(name).is_some() => {
            (1, |call, a, x| a.unary(function(&call.node.op_type).expect("it matched"), x[0]))
        }
        "Reciprocal" => (1, |_, a, x| a.binary(Binary::Div, ONE, x[0])),
        "Pow" => (2, power),
        "Relu" => (1, |_, a, x| a.binary(Binary::Max, x[0], ZERO)),
        "LeakyRelu" => (1, |call, a, x| leaky(a, x[0], call.float("alpha", 0.01))),
        "PRelu" => (2, |_, a, x| leaky(a, x[0], x[1])),
        "Elu" => (1, elu),
        "Sigmoid" => (1, |_, a, x| a.sigmoid(x[0])),
        "Swish" => (1, swish),
        "Clip" => (1, clip),
        "Cast" | "CastLike" => (1, cast),
        "Greater" => (2, exceeds),
        "Equal" => (2, equal),
        "Where" => (3, |_, a, x| match x[0] {
            Element::Integer(truth) => Ok(if truth != 0 { x[1] } else { x[2] }),
            _ => guarded_softplus(a, x),
        }),
        _ => return Ok(None),
    };
    if call.attribute("axis").is_some() {
        return Err("broadcasting along an `axis` is not supported; export the network with opset 7 or later".into());
    }
    let inputs: Vec<_> = (0..count).map(|index| call.input(index)).collect::<Result<_, _>>()?;
    let shape = broadcast(inputs.iter().map(|input| &input.shape[..]))?;
    let element = |index: &[usize]| {
        arithmetic.spend(count)?;
        operator(call, arithmetic, &inputs.iter().map(|input| input.at(index)).collect::<Vec<_>>())
    };
    Tensor::build(shape, element).map(Some)
}

fn function(name: &str) -> Option<Unary> {
    Some(match name {
        "Neg" => Unary::Neg,
        "Abs" => Unary::Abs,
        "Sqrt" => Unary::Sqrt,
        "Exp" => Unary::Exp,
        "Log" => Unary::Ln,
        "Sin" => Unary::Sin,
        "Cos" => Unary::Cos,
        "Atan" => Unary::Atan,
        "Tanh" => Unary::Tanh,
        "Softplus" => Unary::Softplus,
        _ => return None,
    })
}

fn fold(call: &Call, arithmetic: &mut Arithmetic, x: &[Element]) -> Result<Element, String> {
    let op = match &*call.node.op_type {
        "Sub" => Binary::Sub,
        "Mul" => Binary::Mul,
        "Div" => Binary::Div,
        "Min" => Binary::Min,
        "Max" => Binary::Max,
        _ => Binary::Add,
    };
    x[1..].iter().try_fold(x[0], |a, &b| arithmetic.binary(op, a, b))
}

fn power(_: &Call, arithmetic: &mut Arithmetic, x: &[Element]) -> Result<Element, String> {
    match x[1] {
        Element::Number(1.0) | Element::Integer(1) => Ok(x[0]),
        Element::Number(2.0) | Element::Integer(2) => arithmetic.unary(Unary::Square, x[0]),
        Element::Number(0.5) => arithmetic.unary(Unary::Sqrt, x[0]),
        _ => Err("only the powers 0.5, 1 and 2 are supported".into()),
    }
}

/// The two lines cross at zero, so one corner gives it.
fn leaky(arithmetic: &mut Arithmetic, x: Element, slope: Element) -> Result<Element, String> {
    let Element::Number(value) = slope else { return Err("its slope is not a stored number".into()) };
    let below = arithmetic.binary(Binary::Mul, slope, x)?;
    arithmetic.binary(if value <= 1.0 { Binary::Max } else { Binary::Min }, x, below)
}

/// `max(x, 0) + alpha * (exp(min(x, 0)) - 1)`.
fn elu(call: &Call, arithmetic: &mut Arithmetic, x: &[Element]) -> Result<Element, String> {
    let positive = arithmetic.binary(Binary::Max, x[0], ZERO)?;
    let negative = arithmetic.binary(Binary::Min, x[0], ZERO)?;
    let exponential = arithmetic.unary(Unary::Exp, negative)?;
    let below = arithmetic.binary(Binary::Sub, exponential, ONE)?;
    let scaled = arithmetic.binary(Binary::Mul, call.float("alpha", 1.0), below)?;
    arithmetic.binary(Binary::Add, positive, scaled)
}

fn swish(call: &Call, arithmetic: &mut Arithmetic, x: &[Element]) -> Result<Element, String> {
    let scaled = arithmetic.binary(Binary::Mul, call.float("alpha", 1.0), x[0])?;
    let gate = arithmetic.sigmoid(scaled)?;
    arithmetic.binary(Binary::Mul, x[0], gate)
}

fn clip(call: &Call, arithmetic: &mut Arithmetic, x: &[Element]) -> Result<Element, String> {
    let limit = |index, name, none| match call.optional(index) {
        Some(limit) => limit.reshaped(Vec::new()).map(|limit| limit.elements[0]),
        None => Ok(call.float(name, none)),
    };
    let raised = arithmetic.binary(Binary::Max, x[0], limit(1, "min", f32::NEG_INFINITY)?)?;
    arithmetic.binary(Binary::Min, raised, limit(2, "max", f32::INFINITY)?)
}

/// A stored number is rounded as the cast says. What is computed is a real number, of which every float is a rounding.
fn cast(call: &Call, _: &mut Arithmetic, x: &[Element]) -> Result<Element, String> {
    let like = |other: &Tensor| if other.integers().is_ok() { INT64 } else { DOUBLE };
    let to = call.optional(1).map_or(i32::try_from(call.integer("to", 0)).unwrap_or(0), like);
    match (x[0], to) {
        (Element::Integer(_), INT32 | INT64) | (Element::Node(_), FLOAT | DOUBLE) | (Element::Number(_), DOUBLE) => {
            Ok(x[0])
        }
        (Element::Number(value), FLOAT) => Ok(Element::Number((value as f32).into())),
        (Element::Integer(value), FLOAT) => Ok(Element::Number((value as f32).into())),
        (Element::Integer(value), DOUBLE) => Ok(Element::Number(value as f64)),
        (Element::Exceeds(..), _) => Err(JUMP.into()),
        _ => Err("only a cast to 32-bit or 64-bit floats is supported".into()),
    }
}

/// Only of integers, which is how PyTorch works out a shape.
fn equal(_: &Call, _: &mut Arithmetic, x: &[Element]) -> Result<Element, String> {
    if let [Element::Integer(a), Element::Integer(b)] = *x {
        Ok(Element::Integer((a == b).into()))
    } else {
        Err(JUMP.into())
    }
}

fn exceeds(_: &Call, _: &mut Arithmetic, x: &[Element]) -> Result<Element, String> {
    if let [Element::Node(id), Element::Number(limit)] = *x {
        Ok(Element::Exceeds(id, limit))
    } else {
        Err(JUMP.into())
    }
}

/// PyTorch writes softplus as `where(b x > 20, x, softplus(b x) / b)`, only to keep it from overflowing.
fn guarded_softplus(arithmetic: &Arithmetic, x: &[Element]) -> Result<Element, String> {
    let [Element::Exceeds(argument, SOFTPLUS_IS_LINEAR..), Element::Node(large), Element::Node(small)] = *x else {
        return Err(JUMP.into());
    };
    let node = |id| arithmetic.graph.node(id);
    let is_softplus = |id| node(id) == Node::Unary(Unary::Softplus, argument);
    let is_guard = match node(small) {
        Node::Binary(Binary::Div, softplus, b) if is_softplus(softplus) => {
            [Node::Binary(Binary::Mul, large, b), Node::Binary(Binary::Mul, b, large)].contains(&node(argument))
        }
        _ => is_softplus(small) && large == argument,
    };
    if is_guard { Ok(x[2]) } else { Err(JUMP.into()) }
}
