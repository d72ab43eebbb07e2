//! The device's section: all that a verdict needs, and what firmware checks at start-up.

use super::decode::{Decode, Floats, List, Reader};

/// How the outputs `y = W h - offset` of the last hidden layer `h` enter V.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Head {
    /// The sum of their squares.
    Squares,
    /// The single output itself, with its sign.
    Linear,
}

/// `V(x) = head(y) + z'Pz`, with `z = (x - centre) * scale` and `P = R'R`.
#[derive(Clone, Copy, Debug)]
pub struct Network<'a> {
    /// For each state: its range's low and high ends rounded inward, its centre, its scale.
    pub inputs: Floats<'a>,
    /// The tanh layers. For each neuron: its bias, then one weight for each input of the layer.
    pub layers: List<'a, Floats<'a>>,
    /// The kind of head.
    pub head: Head,
    /// One for each output; none without a hidden layer.
    pub offsets: Floats<'a>,
    /// For each neuron of the last layer, its weight in each output.
    pub output_weights: Floats<'a>,
    /// The rows of the upper triangle of R, each from the diagonal on; empty for no quadratic term.
    pub factor: Floats<'a>,
}

/// A state's name in the system file, and its unit or nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Label<'a> {
    pub name: &'a str,
    pub unit: &'a str,
}

/// The states' labels, in order.
#[derive(Clone, Copy, Debug)]
pub struct Labels<'a> {
    pub(super) list: List<'a, Label<'a>>,
    /// Version 1 has them in the model, where four varints follow each.
    pub(super) skipped: u8,
}

impl Labels<'_> {
    pub(crate) fn is_done(&self) -> bool {
        self.list.is_done()
    }
}

impl<'a> Iterator for Labels<'a> {
    type Item = Label<'a>;

    #[inline(never)]
    fn next(&mut self) -> Option<Label<'a>> {
        self.list.next_by(|r| {
            let label = Label { name: r.text(), unit: r.text() };
            crate::loops::rolled(0..self.skipped).for_each(|_| _ = r.u32());
            label
        })
    }
}

/// A digital controller's timing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Timing {
    /// In seconds. Version 1 has it only in the model.
    pub period: Option<f32>,
    /// Ticks between reading the state and applying the output.
    pub delay: u8,
}

/// The device's section.
#[derive(Clone, Copy, Debug)]
pub struct Device<'a> {
    /// The system's name.
    pub name: &'a str,
    /// The model's [`fingerprint`](super::fingerprint), little-endian. Version 1 does not store it.
    pub fingerprint: Option<&'a [u8; 8]>,
    /// The states in firmware order.
    pub labels: Labels<'a>,
    /// Present for a digital controller.
    pub timing: Option<Timing>,
    /// The function V.
    pub network: Network<'a>,
    /// The level of the proved set.
    pub c_max: f32,
    /// A bound on |f32 evaluation of V - V| over the whole ranges.
    pub error_bound: f32,
    /// A trap's inner level; none for a basin.
    pub c_min: Option<f32>,
    /// How many of the last states are setpoints.
    pub setpoints: u8,
    /// How often the widest piece of a box is halved.
    pub box_halvings: u8,
}

impl<'a> Decode<'a> for Network<'a> {
    #[inline(never)]
    fn decode(r: &mut Reader<'a>) -> Self {
        Self {
            inputs: r.floats(),
            layers: r.list(),
            head: if r.is_second() { Head::Linear } else { Head::Squares },
            offsets: r.floats(),
            output_weights: r.floats(),
            factor: r.floats(),
        }
    }
}

impl<'a> Decode<'a> for Device<'a> {
    #[inline(always)]
    fn decode(r: &mut Reader<'a>) -> Self {
        Self {
            name: r.text(),
            fingerprint: Some(r.array()),
            labels: Labels { list: r.list(), skipped: 0 },
            timing: r.is_second().then(|| Timing { period: Some(r.float()), delay: r.byte() }),
            network: Network::decode(r),
            c_max: r.float(),
            error_bound: r.float(),
            c_min: r.is_second().then(|| r.float()),
            setpoints: r.last_count(),
            box_halvings: r.last_count(),
        }
    }
}
