//! Dense layers, and normalisations.

use super::arithmetic::Arithmetic;
use super::call::Call;
use super::tensor::{Element, Tensor, broadcast, size};
use crate::graph::{Binary, Unary};

pub fn gemm(call: &Call, arithmetic: &mut Arithmetic) -> Result<Tensor, String> {
    let matrix = |index, turned| {
        let (x, is_turned) = (call.input(index)?, call.integer(turned, 0) != 0);
        match x.shape[..] {
            [rows, columns] if is_turned => Tensor::build(vec![columns, rows], |at| Ok(x.at(&[at[1], at[0]]))),
            // Some exporters pass an image with one row.
            [rows, ref rest @ ..] if !is_turned && !rest.is_empty() => x.reshaped(vec![rows, size(rest)?]),
            _ => Err(format!("its input of the shape {:?} is no matrix", x.shape)),
        }
    };
    let product = product(&matrix(0, "transA")?, &matrix(1, "transB")?, arithmetic)?;
    let none = Tensor::scalar(Element::Number(0.0));
    let bias = call.optional(2).unwrap_or(&none);
    Tensor::build(broadcast([&product.shape[..], &bias.shape])?, |index| {
        let scaled = arithmetic.binary(Binary::Mul, call.float("alpha", 1.0), product.at(index))?;
        let shift = arithmetic.binary(Binary::Mul, call.float("beta", 1.0), bias.at(index))?;
        arithmetic.binary(Binary::Add, scaled, shift)
    })
}

/// As NumPy's: a vector is a row on the left and a column on the right.
pub fn matmul(call: &Call, arithmetic: &mut Arithmetic) -> Result<Tensor, String> {
    let (a, b) = (call.input(0)?, call.input(1)?);
    let left = if let [length] = a.shape[..] { &a.reshaped(vec![1, length])? } else { a };
    let right = if let [length] = b.shape[..] { &b.reshaped(vec![length, 1])? } else { b };
    let mut product = product(left, right, arithmetic)?;
    if a.shape.len() == 1 {
        product.shape.remove(product.shape.len() - 2);
    }
    product.shape.truncate(product.shape.len() - usize::from(b.shape.len() == 1));
    Ok(product)
}

fn product(a: &Tensor, b: &Tensor, arithmetic: &mut Arithmetic) -> Result<Tensor, String> {
    match (a.shape.split_last_chunk(), b.shape.split_last_chunk()) {
        (Some((outer_a, &[rows, inner])), Some((outer_b, &[other, columns]))) if inner == other => {
            Tensor::build([&broadcast([outer_a, outer_b])?[..], &[rows, columns]].concat(), |index| {
                let (outer, &[row, column]) = index.split_last_chunk().expect("the product is of matrices");
                let at = |x: &Tensor, i, j| x.at(&[outer, &[i, j]].concat());
                arithmetic.dot((0..inner).map(|k| (at(b, k, column), at(a, row, k))))
            })
        }
        _ => Err(format!("the shapes {:?} and {:?} can't be multiplied", a.shape, b.shape)),
    }
}

/// Only a kernel as large as its input, which is how MATLAB writes a dense layer.
pub fn conv(call: &Call, arithmetic: &mut Arithmetic) -> Result<Tensor, String> {
    let (x, kernel) = (call.input(0)?, call.input(1)?);
    let is_all = |name, value| call.attribute(name).is_none_or(|list| list.ints.iter().all(|&entry| entry == value));
    let is_unpadded = is_all("pads", 0) && call.attribute("auto_pad").is_none_or(|mode| !mode.s.starts_with(b"SAME"));
    let is_whole = x.shape.len() > 2 && x.shape.get(1..) == kernel.shape.get(1..);
    if !(is_whole && is_unpadded && is_all("dilations", 1) && call.integer("group", 1) == 1) {
        return Err(
            "a convolution is supported only as a dense layer, with a kernel of its input's size and no padding".into(),
        );
    }
    let (inner, bias) =
        (size(&x.shape[1..])?, call.optional(2).map(|bias| bias.reshaped(vec![kernel.shape[0]])).transpose()?);
    Tensor::build([&[x.shape[0], kernel.shape[0]][..], &vec![1; x.shape.len() - 2]].concat(), |index| {
        let pair = |k| (kernel.elements[index[1] * inner + k], x.elements[index[0] * inner + k]);
        let sum = arithmetic.dot((0..inner).map(pair))?;
        bias.iter().try_fold(sum, |sum, bias| arithmetic.binary(Binary::Add, sum, bias.elements[index[1]]))
    })
}

pub fn batch_normalization(call: &Call, arithmetic: &mut Arithmetic) -> Result<Tensor, String> {
    let x = call.input(0)?;
    if call.integer("training_mode", 0) != 0
        || call.node.output.len() > 1
        || call.opset == 6 && call.integer("is_test", 0) == 0
    {
        return Err("it is in training mode; export the network for inference".into());
    }
    let channels = x.shape[x.axis(1)?];
    let parts: Vec<_> = (1..=4).map(|index| call.input(index)?.reshaped(vec![channels])).collect::<Result<_, _>>()?;
    Tensor::build(x.shape.clone(), |index| {
        let [scale, bias, mean, variance] = [0, 1, 2, 3].map(|k| parts[k].elements[index[1]]);
        let offset = arithmetic.binary(Binary::Sub, x.at(index), mean)?;
        normalised(call, arithmetic, [offset, variance, scale, bias])
    })
}

pub fn layer_normalization(call: &Call, arithmetic: &mut Arithmetic) -> Result<Tensor, String> {
    let (x, none) = (call.input(0)?, Tensor::scalar(Element::Number(0.0)));
    let (scale, bias) = (call.input(1)?, call.optional(2).unwrap_or(&none));
    if size(&x.shape[..x.axis(call.integer("axis", -1))?])? != 1 {
        return Err("it is supported only over a whole tensor".into());
    }
    let mean = |arithmetic: &mut Arithmetic, terms: &[Element]| {
        let sum =
            terms.iter().try_fold(Element::Number(0.0), |sum, &term| arithmetic.binary(Binary::Add, sum, term))?;
        arithmetic.binary(Binary::Div, sum, Element::Number(terms.len() as f64))
    };
    let centre = mean(arithmetic, &x.elements)?;
    let offsets = Tensor::build(x.shape.clone(), |index| arithmetic.binary(Binary::Sub, x.at(index), centre))?;
    let squares = Tensor::build(x.shape.clone(), |index| arithmetic.unary(Unary::Square, offsets.at(index)))?;
    let variance = mean(arithmetic, &squares.elements)?;
    Tensor::build(broadcast([&x.shape[..], &scale.shape, &bias.shape])?, |index| {
        normalised(call, arithmetic, [offsets.at(index), variance, scale.at(index), bias.at(index)])
    })
}

/// `scale * offset / sqrt(variance + epsilon) + bias`.
fn normalised(
    call: &Call,
    arithmetic: &mut Arithmetic,
    [offset, variance, scale, bias]: [Element; 4],
) -> Result<Element, String> {
    let padded = arithmetic.binary(Binary::Add, variance, call.float("epsilon", 1e-5))?;
    let deviation = arithmetic.unary(Unary::Sqrt, padded)?;
    let gain = arithmetic.binary(Binary::Div, scale, deviation)?;
    let scaled = arithmetic.binary(Binary::Mul, gain, offset)?;
    arithmetic.binary(Binary::Add, scaled, bias)
}
