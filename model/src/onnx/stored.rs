//! The tensors that a file stores: in its own fields, as raw bytes, or in a file beside it.

use super::arithmetic::Arithmetic;
use super::call::Call;
use super::messages::{DOUBLE, EXTERNAL, FLOAT, INT32, INT64, TensorProto};
use super::tensor::{Element, Tensor, shape_of, size};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Component, Path};

pub fn read(stored: &TensorProto, folder: &Path, arithmetic: &mut Arithmetic) -> Result<Tensor, String> {
    let shape = shape_of(&stored.dims)?;
    let count = size(&shape)?;
    arithmetic.admit(count)?;
    let raw = |width: usize| match stored.data_location {
        EXTERNAL => external(stored, folder, count * width),
        _ if stored.raw_data.len().is_multiple_of(width) => Ok(stored.raw_data.clone()),
        _ => Err("its bytes are cut short".into()),
    };
    let elements = match stored.data_type {
        FLOAT => either(&stored.float_data, &raw(4)?, f32::from_le_bytes, |x| Element::Number(x.into())),
        DOUBLE => either(&stored.double_data, &raw(8)?, f64::from_le_bytes, Element::Number),
        INT32 => either(&stored.int32_data, &raw(4)?, i32::from_le_bytes, |x| Element::Integer(x.into())),
        INT64 => either(&stored.int64_data, &raw(8)?, i64::from_le_bytes, Element::Integer),
        other => {
            return Err(format!(
                "its data type {other} is not supported; export 32-bit floats, not quantised or halved"
            ));
        }
    };
    if elements.len() != count {
        return Err(format!("it holds {} numbers, but has the shape {shape:?}", elements.len()));
    }
    Ok(Tensor { shape, elements })
}

fn either<T: Copy, const N: usize>(
    listed: &[T],
    raw: &[u8],
    decode: fn([u8; N]) -> T,
    element: fn(T) -> Element,
) -> Vec<Element> {
    listed.iter().copied().chain(raw.as_chunks().0.iter().copied().map(decode)).map(element).collect()
}

fn external(stored: &TensorProto, folder: &Path, length: usize) -> Result<Vec<u8>, String> {
    let entry = |key: &str| stored.external_data.iter().find(|entry| entry.key == key).map(|entry| &*entry.value);
    let location = entry("location").unwrap_or_default();
    // Or a network could copy any of the user's files into a certificate.
    if !Path::new(location).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
        return Err(format!("its data in {location:?} lies outside the network's folder"));
    }
    let offset = entry("offset").map_or(Ok(0), str::parse).map_err(|error| format!("its data's offset: {error}"))?;
    if entry("length").is_some_and(|stated| stated.parse() != Ok(length)) {
        return Err(format!("the length of its data is not the {length} bytes of its shape"));
    }
    let mut bytes = vec![0; length];
    File::open(folder.join(location))
        .and_then(|mut file| file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_exact(&mut bytes)))
        .map_err(|error| {
            format!("its data in {location:?}, which belongs beside the network, can't be read: {error}")
        })?;
    Ok(bytes)
}

pub fn constant(call: &Call, arithmetic: &mut Arithmetic) -> Result<Tensor, String> {
    let value = call.node.attribute.first().ok_or("it has no value")?;
    let number = |&value: &f32| Element::Number(value.into());
    match (&*value.name, &value.t) {
        ("value", Some(stored)) => read(stored, call.folder, arithmetic),
        ("value_float", _) => Ok(Tensor::scalar(number(&value.f))),
        ("value_int", _) => Ok(Tensor::scalar(Element::Integer(value.i))),
        ("value_floats", _) => Ok(Tensor::vector(value.floats.iter().map(number).collect())),
        ("value_ints", _) => Ok(Tensor::vector(value.ints.iter().copied().map(Element::Integer).collect())),
        (other, _) => Err(format!("its attribute {other:?} is not supported")),
    }
}

pub fn filled(call: &Call, arithmetic: &mut Arithmetic) -> Result<Tensor, String> {
    let value = match call.attribute("value") {
        Some(_) => constant(call, arithmetic)?.reshaped(Vec::new())?.elements[0],
        None => Element::Number(0.0),
    };
    Tensor::build(shape_of(&call.input(0)?.integers()?)?, |_| Ok(value))
}
