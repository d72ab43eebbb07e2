//! Tensors of numbers and expressions, in row-major order.

use crate::graph::Id;
use crate::limits::MAX_WEIGHTS;

const MOST_DIMENSIONS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Element {
    /// An index or a length.
    Integer(i64),
    /// A float of the file.
    Number(f64),
    Node(Id),
    /// Whether a node exceeds a number.
    Exceeds(Id, f64),
}

#[derive(Clone, Debug)]
pub struct Tensor {
    pub shape: Vec<usize>,
    pub elements: Vec<Element>,
}

impl Tensor {
    pub fn scalar(element: Element) -> Self {
        Self { shape: Vec::new(), elements: vec![element] }
    }

    pub fn vector(elements: Vec<Element>) -> Self {
        Self { shape: vec![elements.len()], elements }
    }

    /// The tensor of this shape that has `element(index)` at each index.
    pub fn build(
        shape: Vec<usize>,
        mut element: impl FnMut(&[usize]) -> Result<Element, String>,
    ) -> Result<Self, String> {
        let (mut index, mut elements) = (vec![0; shape.len()], Vec::new());
        for mut place in 0..size(&shape)? {
            for (i, length) in index.iter_mut().zip(&shape).rev() {
                (*i, place) = (place % length, place / length);
            }
            elements.push(element(&index)?);
        }
        Ok(Self { shape, elements })
    }

    /// The element at the last entries of `index`. A dimension of length one is repeated, as broadcasting has it.
    pub fn at(&self, index: &[usize]) -> Element {
        let own = self.shape.iter().zip(&index[index.len() - self.shape.len()..]);
        self.elements[own.fold(0, |place, (&length, &i)| place * length + if length == 1 { 0 } else { i })]
    }

    pub fn reshaped(&self, shape: Vec<usize>) -> Result<Self, String> {
        if size(&shape)? != self.elements.len() {
            return Err(format!("a tensor of the shape {:?} can't take the shape {shape:?}", self.shape));
        }
        Ok(Self { shape, elements: self.elements.clone() })
    }

    pub fn integers(&self) -> Result<Vec<i64>, String> {
        let integer = |element: &Element| if let Element::Integer(value) = *element { Some(value) } else { None };
        self.elements
            .iter()
            .map(integer)
            .collect::<Option<_>>()
            .ok_or("an index or a shape is not of constant integers".into())
    }

    /// The dimension `axis`, which counts from the end if it is negative.
    pub fn axis(&self, axis: i64) -> Result<usize, String> {
        place(axis, self.shape.len())
    }
}

/// One of `count` places, counted from the end if `index` is negative.
pub fn place(index: i64, count: usize) -> Result<usize, String> {
    let from_start = if index < 0 { index + count as i64 } else { index };
    usize::try_from(from_start)
        .ok()
        .filter(|&place| place < count)
        .ok_or(format!("there is no place {index} among {count}"))
}

/// The number of elements. No product of some of the lengths is beyond the limit either.
pub fn size(shape: &[usize]) -> Result<usize, String> {
    let most = shape.iter().fold(1usize, |most, &length| most.saturating_mul(length.max(1)));
    if shape.len() > MOST_DIMENSIONS {
        Err(format!("a tensor may have at most {MOST_DIMENSIONS} dimensions"))
    } else if most > MAX_WEIGHTS {
        Err(format!("the shape {shape:?} is too large: a network may have at most {MAX_WEIGHTS} weights"))
    } else {
        Ok(shape.iter().product())
    }
}

pub fn shape_of(lengths: &[i64]) -> Result<Vec<usize>, String> {
    let shape: Result<Vec<_>, _> = lengths.iter().map(|&length| usize::try_from(length)).collect();
    shape.map_err(|_| "a shape has a negative length".into())
}

/// The shape that all of `shapes` broadcast to.
pub fn broadcast<'a>(shapes: impl IntoIterator<Item = &'a [usize]>) -> Result<Vec<usize>, String> {
    shapes.into_iter().try_fold(Vec::new(), |whole: Vec<usize>, shape| {
        let mut joined = [&vec![1; shape.len().saturating_sub(whole.len())][..], &whole].concat();
        for (joined, &own) in joined.iter_mut().rev().zip(shape.iter().rev()) {
            match (*joined, own) {
                (1, _) => *joined = own,
                (length, _) if own == 1 || own == length => {}
                _ => return Err(format!("the shapes {whole:?} and {shape:?} don't fit each other")),
            }
        }
        Ok(joined)
    })
}
