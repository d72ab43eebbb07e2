//! The truth, by MPFR, and the comparison of an enclosure with it.

use fearless_simd::prelude::*;
use roacert_verifier::enclosure::interval::Interval;
use roacert_verifier::enclosure::maximum::Maximiser;
use roacert_verifier::enclosure::model::Model;
use roacert_verifier::enclosure::smooth::Smooth;
use roacert_verifier::enclosure::{LANES, Lanes};
use roacert_verifier::graph::{Binary, Graph, Id, Node, Unary};
use roacert_verifier::network::{Head, Network};
use rug::Float;
use rug::float::Constant;

/// Enough to tell `TINY` apart beside `HUGE`.
pub const BITS: u32 = 768;

pub fn real(x: impl Into<f64>) -> Float {
    Float::with_val(BITS, x.into())
}

/// `constant + weights . values`.
pub fn affine<W: Into<f64> + Copy>(constant: W, weights: &[W], values: &[Float]) -> Float {
    weights.iter().zip(values).fold(real(constant), |sum, (&weight, value)| sum + real(weight) * value)
}

/// NaN for a pole, and for a value so large that no enclosure may call it bounded.
pub fn tamed(x: Float) -> Float {
    if x.as_abs().lt(&1e300) { x } else { real(f64::NAN) }
}

pub fn smooth(function: Smooth, x: Float) -> Float {
    tamed(match function {
        Smooth::Reciprocal => x.recip(),
        Smooth::Sqrt => x.sqrt(),
        Smooth::Exp => x.exp(),
        Smooth::Ln => x.ln(),
        Smooth::Sin => x.sin(),
        Smooth::Atan => x.atan(),
        Smooth::Tanh => x.tanh(),
        Smooth::Softplus => unary(Unary::Softplus, x),
    })
}

/// The values of `outputs`, with NaN for the undefined. The inputs are the states, the ranged parameters
/// and the held values, and the first state's precision is that of the whole evaluation.
pub fn evaluate(graph: &Graph, outputs: &[Id], [states, ranged, held]: [&[Float]; 3]) -> Vec<Float> {
    let (bits, mut values) = (states[0].prec(), vec![None::<Float>; graph.nodes().len()]);
    for id in graph.needed(outputs) {
        let operand = |id: Id| values[id as usize].clone().unwrap();
        let value = match graph.node(id) {
            Node::State(i) => states[usize::from(i)].clone(),
            Node::Ranged(i) => ranged[usize::from(i)].clone(),
            Node::Held(i) => held[usize::from(i)].clone(),
            Node::Decimal { digits, exponent } => {
                Float::with_val(bits, Float::parse(format!("{digits}e{exponent}")).unwrap())
            }
            Node::Pi => Float::with_val(bits, Constant::Pi),
            Node::Single(bytes) => Float::with_val(bits, f32::from_le_bytes(bytes)),
            Node::Unary(op, a) => unary(op, operand(a)),
            Node::Binary(op, a, b) => binary(op, operand(a), operand(b)),
        };
        values[id as usize] = Some(tamed(value));
    }
    outputs.iter().map(|&id| values[id as usize].clone().unwrap()).collect()
}

fn unary(op: Unary, a: Float) -> Float {
    match op {
        Unary::Neg => -a,
        Unary::Square => a.square(),
        Unary::Abs => a.abs(),
        Unary::Sqrt => a.sqrt(),
        Unary::Exp => a.exp(),
        Unary::Ln => a.ln(),
        Unary::Sin => a.sin(),
        Unary::Cos => a.cos(),
        Unary::Atan => a.atan(),
        Unary::Tanh => a.tanh(),
        Unary::Softplus => (-a.clone().abs()).exp().ln_1p() + (a.clone().abs() + a) / 2,
        Unary::Switch if a.is_nan() => a,
        Unary::Switch => real(a > 0),
        Unary::Floor => a.floor(),
        Unary::Step => unreachable!("the oracle differentiates by differences"),
    }
}

fn binary(op: Binary, a: Float, b: Float) -> Float {
    match op {
        Binary::Add => a + b,
        Binary::Sub => a - b,
        Binary::Mul => a * b,
        Binary::Div => a / b,
        Binary::Min | Binary::Max if a.is_nan() || b.is_nan() => a + b,
        Binary::Min => a.min(&b),
        Binary::Max => a.max(&b),
    }
}

/// The derivative of `function` at `point` along `direction`, by a central difference over a third of
/// the precision. At a corner that is the mean of the two sides.
pub fn derivative(function: impl Fn(&[Float]) -> Vec<Float>, point: &[Float], direction: &[Float]) -> Vec<Float> {
    let shift = point[0].prec() / 3;
    let moved = |sign: i32| -> Vec<_> {
        point.iter().zip(direction).map(|(x, d)| x.clone() + ((d.clone() * sign) >> shift)).collect()
    };
    function(&moved(1)).into_iter().zip(function(&moved(-1))).map(|(a, b)| (a - b) << (shift - 1)).collect()
}

/// V, as `docs/claims.md` defines it.
pub fn value(network: &Network, state: &[Float]) -> Float {
    let scaled = |i: usize| (state[i].clone() - network.centre[i]) * network.scale[i];
    let z: Vec<_> = (0..state.len()).map(scaled).collect();
    let hidden = network.layers.iter().fold(z.clone(), |inputs, layer| {
        layer.iter().map(|neuron| affine(neuron[0], &neuron[1..], &inputs).tanh()).collect()
    });
    let outputs = network.offsets.iter().zip(&network.output_weights).map(|(b, row)| affine(-b, row, &hidden));
    let head = outputs.map(|y| if network.head == Head::Linear { y } else { y.square() });
    head.chain(network.factor.iter().map(|row| affine(0.0, row, &z).square())).fold(real(0), |sum, term| sum + term)
}

pub fn within([low, high]: [f64; 2], truth: &Float) -> bool {
    *truth >= low && *truth <= high
}

pub fn ends<S: Simd>(range: Interval<S>, lane: usize) -> [f64; 2] {
    [range.low[lane], range.high[lane]]
}

/// All that a bounded model says of one box.
#[derive(Clone, Debug)]
pub struct Enclosure {
    terms: Vec<f64>,
    pub remainder: f64,
    /// Its range, and the bounds from `upper` and from `size`.
    bounds: [[f64; 2]; 3],
    centre: [f64; 2],
}

impl Enclosure {
    /// One for each lane; none where the model is unbounded, or `valid` has a zero bit.
    pub fn of<S: Simd>(simd: S, model: &Model<S>, valid: u64) -> Vec<Option<Self>> {
        let upper = {
            // Each call starts from the peak that the last one found, and any peak must do.
            let mut maximiser = Maximiser::new(simd, model.slopes().len());
            let mut bounds = Vec::from([(); 3].map(|()| maximiser.upper(simd, model)));
            for wild in [f64::NAN, f64::INFINITY, -1e200] {
                maximiser.peak.fill(Lanes::splat(simd, wild));
                bounds.push(maximiser.upper(simd, model));
            }
            bounds.iter().fold(bounds[0], |least, bound| bound.simd_lt(least).select(*bound, least))
        };
        let (valid, size) = (valid & model.is_bounded().to_bitmask(), model.size());
        let of_lane = |lane: usize| Self {
            terms: model.terms.iter().map(|term| term[lane]).collect(),
            remainder: model.remainder[lane],
            bounds: [ends(model.range(), lane), [f64::MIN, upper[lane]], [-1.000001, 1.000001].map(|s| s * size[lane])],
            centre: ends(model.at_centre(), lane),
        };
        (0..LANES).map(|lane| (valid >> lane & 1 == 1).then(|| of_lane(lane))).collect()
    }

    /// Its polynomial at `u`.
    pub fn at(&self, u: &[f64]) -> Float {
        let products = (0..u.len()).flat_map(|i| (i..u.len()).map(move |j| real(u[i]) * u[j]));
        let monomials: Vec<_> = u.iter().map(|&u| real(u)).chain(products).collect();
        affine(self.terms[0], &self.terms[1..], &monomials)
    }

    /// Whether all of it is true of a function that has the value `truth` at `u`.
    pub fn holds(&self, u: &[f64], truth: &Float) -> bool {
        (self.at(u) - truth).abs() <= self.remainder
            && self.bounds.iter().all(|&bounds| within(bounds, truth))
            && (u.iter().any(|&u| u != 0.0) || within(self.centre, truth))
    }
}

/// Counts the comparisons, since an enclosure that gave up everywhere would pass them all.
#[derive(Debug, Default)]
pub struct Tally {
    checked: usize,
    skipped: usize,
}

impl Tally {
    #[track_caller]
    pub fn check(&mut self, enclosure: &Option<Enclosure>, u: &[f64], truth: &Float, case: impl Fn() -> String) {
        if let Some(enclosure) = enclosure {
            assert!(enclosure.holds(u, truth), "{}: at {u:?}, {truth:.20} escapes {enclosure:?}", case());
        }
        self.count(enclosure.is_some());
    }

    pub fn count(&mut self, checked: bool) {
        *if checked { &mut self.checked } else { &mut self.skipped } += 1;
    }

    #[track_caller]
    pub fn checked_at_least(&self, share: f64) {
        println!("{self:?}");
        assert!(self.checked as f64 > share * (self.checked + self.skipped) as f64, "{self:?}");
    }
}
