//! Operators that only move elements.

use super::call::Call;
use super::tensor::{Element, Tensor, broadcast, place, shape_of, size};

/// The result; none for another operator.
pub fn apply(call: &Call) -> Result<Option<Tensor>, String> {
    let operator = match &*call.node.op_type {
        "Identity" => |_: &Call, x: &Tensor| Ok(x.clone()),
        "Dropout" => dropout,
        "Flatten" => flatten,
        "Reshape" => reshape,
        "Squeeze" => squeeze,
        "Unsqueeze" => unsqueeze,
        "Transpose" => transpose,
        "Expand" => expand,
        "Concat" => concat,
        "Slice" => slice,
        "Gather" => gather,
        "Shape" => shape,
        _ => return Ok(None),
    };
    operator(call, call.input(0)?).map(Some)
}

fn dropout(call: &Call, x: &Tensor) -> Result<Tensor, String> {
    let is_inference = call.optional(2).is_none() && (call.opset > 6 || call.integer("is_test", 0) != 0);
    if is_inference {
        Ok(x.clone())
    } else {
        Err("it may be in training mode; export the network for inference".into())
    }
}

fn flatten(call: &Call, x: &Tensor) -> Result<Tensor, String> {
    let axis = call.integer("axis", 1);
    let (outer, inner) = x.shape.split_at(if axis == x.shape.len() as i64 { x.shape.len() } else { x.axis(axis)? });
    x.reshaped(vec![size(outer)?, size(inner)?])
}

fn reshape(call: &Call, x: &Tensor) -> Result<Tensor, String> {
    let mut lengths = call.input(1)?.integers()?;
    for (length, &kept) in lengths.iter_mut().zip(&x.shape).filter(|_| call.integer("allowzero", 0) == 0) {
        *length = if *length == 0 { kept as i64 } else { *length };
    }
    if let Some(free) = lengths.iter().position(|&length| length == -1) {
        lengths[free] = 1;
        lengths[free] = (x.elements.len() / size(&shape_of(&lengths)?)?.max(1)) as i64;
    }
    x.reshaped(shape_of(&lengths)?)
}

fn squeeze(call: &Call, x: &Tensor) -> Result<Tensor, String> {
    let axes = call
        .list("axes", 1)?
        .map(|axes| axes.iter().map(|&axis| x.axis(axis)).collect::<Result<Vec<_>, _>>())
        .transpose()?;
    let stays = |&(axis, &length): &(usize, &usize)| axes.as_ref().map_or(length != 1, |axes| !axes.contains(&axis));
    x.reshaped(x.shape.iter().enumerate().filter(stays).map(|(_, &length)| length).collect())
}

fn unsqueeze(call: &Call, x: &Tensor) -> Result<Tensor, String> {
    let axes = call.list("axes", 1)?.ok_or("it has no axes")?;
    let (mut shape, mut own) = (vec![None; x.shape.len() + axes.len()], x.shape.iter().copied());
    for &axis in &axes {
        let axis = place(axis, shape.len())?;
        shape[axis] = Some(1);
    }
    x.reshaped(
        shape
            .into_iter()
            .map(|length| length.or_else(|| own.next()))
            .collect::<Option<_>>()
            .ok_or("it repeats an axis")?,
    )
}

fn transpose(call: &Call, x: &Tensor) -> Result<Tensor, String> {
    let reversed = || (0..x.shape.len() as i64).rev().collect();
    let order = shape_of(&call.attribute("perm").map_or_else(reversed, |perm| perm.ints.clone()))?;
    let sources: Option<Vec<_>> = (0..x.shape.len()).map(|axis| order.iter().position(|&from| from == axis)).collect();
    let sources =
        sources.filter(|sources| sources.len() == order.len()).ok_or("`perm` does not list each axis once")?;
    let source = |index: &[usize]| Ok(x.at(&sources.iter().map(|&axis| index[axis]).collect::<Vec<_>>()));
    Tensor::build(order.iter().map(|&axis| x.shape[axis]).collect(), source)
}

fn expand(call: &Call, x: &Tensor) -> Result<Tensor, String> {
    Tensor::build(broadcast([&x.shape[..], &shape_of(&call.input(1)?.integers()?)?])?, |index| Ok(x.at(index)))
}

fn concat(call: &Call, first: &Tensor) -> Result<Tensor, String> {
    let (parts, axis) = (call.every_input()?, first.axis(call.integer("axis", 1))?);
    let mut shape = first.shape.clone();
    let fits = |part: &&Tensor| {
        part.shape.len() == shape.len() && (0..shape.len()).all(|i| i == axis || part.shape[i] == shape[i])
    };
    if !parts.iter().all(fits) {
        return Err("the shapes of its inputs don't fit each other".into());
    }
    shape[axis] = parts.iter().map(|part| part.shape[axis]).sum();
    size(&shape)?;
    let owners: Vec<_> = parts.iter().flat_map(|part| (0..part.shape[axis]).map(move |i| (part, i))).collect();
    Tensor::build(shape, |index| {
        let (part, i) = owners[index[axis]];
        Ok(part.at(&[&index[..axis], &[i], &index[axis + 1..]].concat()))
    })
}

/// The elements at these `places` along one axis.
fn picked(x: &Tensor, axis: usize, places: &[usize]) -> Result<Tensor, String> {
    let shape = [&x.shape[..axis], &[places.len()], &x.shape[axis + 1..]].concat();
    Tensor::build(shape, |index| Ok(x.at(&[&index[..axis], &[places[index[axis]]], &index[axis + 1..]].concat())))
}

/// The places of a Python slice with a positive step.
fn between(start: i64, end: i64, length: usize) -> std::ops::Range<usize> {
    let [start, end] = [start, end].map(|i| if i < 0 { i + length as i64 } else { i }.clamp(0, length as i64) as usize);
    start..end.max(start)
}

fn slice(call: &Call, x: &Tensor) -> Result<Tensor, String> {
    let (starts, ends) = call.list("starts", 1)?.zip(call.list("ends", 2)?).ok_or("it has no starts or no ends")?;
    let axes = call.list("axes", 3)?.unwrap_or((0..starts.len() as i64).collect());
    let steps = call.list("steps", 4)?.unwrap_or(vec![1; starts.len()]);
    if [&ends, &axes, &steps].iter().any(|list| list.len() != starts.len()) || starts.len() > x.shape.len() {
        return Err("its starts, ends, axes and steps don't fit each other".into());
    }
    (0..starts.len()).try_fold(x.clone(), |x, k| {
        let (axis, step) = (x.axis(axes[k])?, usize::try_from(steps[k]).ok().filter(|&step| step > 0));
        let places =
            between(starts[k], ends[k], x.shape[axis]).step_by(step.ok_or("only positive steps are supported")?);
        picked(&x, axis, &places.collect::<Vec<_>>())
    })
}

fn gather(call: &Call, x: &Tensor) -> Result<Tensor, String> {
    let (indices, axis) = (call.input(1)?, x.axis(call.integer("axis", 0))?);
    let places: Vec<_> =
        indices.integers()?.iter().map(|&index| place(index, x.shape[axis])).collect::<Result<_, _>>()?;
    picked(x, axis, &places)?.reshaped([&x.shape[..axis], &indices.shape, &x.shape[axis + 1..]].concat())
}

fn shape(call: &Call, x: &Tensor) -> Result<Tensor, String> {
    let lengths = &x.shape[between(call.integer("start", 0), call.integer("end", i64::MAX), x.shape.len())];
    Ok(Tensor::vector(lengths.iter().map(|&length| Element::Integer(length as i64)).collect()))
}

pub fn split(call: &Call) -> Result<Vec<Tensor>, String> {
    let x = call.input(0)?;
    let (axis, count) = (x.axis(call.integer("axis", 0))?, call.node.output.len());
    let (whole, mut start) = (x.shape[axis], 0usize);
    let even =
        || (0..count).map(|k| whole.div_ceil(count).min(whole.saturating_sub(k * whole.div_ceil(count)))).collect();
    let lengths = call.list("split", 1)?.map_or_else(|| Ok(even()), |lengths| shape_of(&lengths))?;
    if lengths.len() != count || lengths.iter().try_fold(0usize, |sum, &length| sum.checked_add(length)) != Some(whole)
    {
        return Err("its parts don't add up to its input".into());
    }
    let part = |length| {
        start += length;
        picked(x, axis, &(start - length..start).collect::<Vec<_>>())
    };
    lengths.into_iter().map(part).collect()
}
