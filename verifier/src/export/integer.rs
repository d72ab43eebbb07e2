//! V and the hand-over rule in integers, with levels that allow for all of their rounding.
//!
//! With y for the outputs that are squared, over the root of the level, the set is `|y| <= 1`. Each computed output is within
//! a known distance of the true one. So a computed `|y|` of at most 1, less the norm of those distances, proves it.

use super::ExportError;
use crate::certificate::Certificate;
use crate::network::{Head, Network};
use crate::system::Uncertainty;
use roacert_runtime::format::CRC;
use roacert_runtime::integer::arithmetic::{
    MAX_WIDTH, PRODUCT_SHIFT, ROOT_BITS, TOTAL_BITS, UNIT_BITS, WEIGHT_PADDING,
};
use roacert_runtime::integer::{MAGIC, tanh};

/// More than the relative rounding of any f64 sum here.
const SLACK: f64 = 1e-12;
/// A sum has at most so many bits after the point.
const MOST_BITS: i32 = 30;
/// With a larger exponent, a subnormal f32 could saturate.
const MOST_EXPONENT: i32 = 140;

/// The words that [`Monitor::load`](roacert_runtime::integer::Monitor::load) takes.
pub fn words(certificate: &Certificate) -> Result<Vec<i32>, ExportError> {
    let Certificate { system, network, inner_ranges, c_max, rule, .. } = certificate;
    let exponents: Vec<_> = inner_ranges.iter().map(|&[low, high]| exponent(low.abs().max(high.abs()))).collect();
    let v = Function::new(network, inner_ranges, &exponents, *c_max)?;
    let switch =
        rule.as_ref().map(|rule| Function::new(&rule.network, &rule.ranges, &exponents, rule.level)).transpose()?;
    let share = |level: f32| f64::from(level) / f64::from(*c_max);
    let (inner, near) = (certificate.c_min().map(share), rule.as_ref().map_or(0.0, |rule| share(rule.near)));
    // Half way out from the inner set, and well below what the squares can count.
    let [near, calm] = [near.min(3.0), (0.5 + 0.5 * inner.unwrap_or(0.0).max(0.0).sqrt()).powi(2)];
    let [near, calm] = [near, calm].map(|share| (share * two_to(TOTAL_BITS)) as i32);
    let (reached, passed) =
        (inner.map_or(0, |inner| v.level(inner)), switch.as_ref().map_or(0, |switch| switch.level(1.0)));

    let (fingerprint, count) = (system.fingerprint(), exponents.len() as i32);
    let mut words = vec![MAGIC, 0, fingerprint as i32, (fingerprint >> 32) as i32, count, inner.is_some().into()];
    words.extend([v.level(1.0), reached, near, calm, passed]);
    for (state, &exponent) in (0..).zip(&exponents) {
        let ranged = system.ranged.iter().zip(system.parameter_ranges());
        let error = ranged
            .filter(|(ranged, _)| ranged.kind == Uncertainty::Error(state))
            .map(|(_, [low, high])| high.max(-low));
        // In f32, so that the last digits of a platform's sine change no word.
        words.extend([exponent, (f64::from(error.sum::<f64>() as f32) * two_to(exponent) + 2.0) as i32]);
    }
    words.extend(v.words.into_iter().chain(switch.into_iter().flat_map(|switch| switch.words)));
    words[1] = words.len() as i32 + 1;
    words.push(CRC.checksum(&bytes(&words)).cast_signed());
    Ok(words)
}

/// The words as a file holds them.
pub fn bytes(words: &[i32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// Exactly.
fn two_to(exponent: i32) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}

/// The greatest e with `size * 2^e < 2^30`.
fn exponent(size: f32) -> i32 {
    (-100..=MOST_EXPONENT).rev().find(|&exponent| f64::from(size) * two_to(exponent) < two_to(30)).unwrap_or(-100)
}

/// A real quantity is `gain * (unit + e) + offset`, where the unit is the computed integer and `|e| <= error`.
#[derive(Clone, Copy)]
struct Unit {
    gain: f64,
    offset: f64,
    error: f64,
}

struct Function {
    words: Vec<i32>,
    /// For each output that is squared, how far its size is off at most.
    errors: Vec<f64>,
}

impl Function {
    /// `network / level`, on `ranges`.
    fn new(network: &Network, ranges: &[[f32; 2]], exponents: &[i32], level: f32) -> Result<Self, ExportError> {
        if network.head == Head::Linear || level <= 0.0 || network.layers.iter().any(|layer| layer.len() > MAX_WIDTH) {
            return Err(ExportError::NoIntegerForm);
        }
        let mut function = Self { words: Vec::new(), errors: Vec::new() };
        let sides = ranges.iter().zip(exponents).zip(network.centre.iter().zip(&network.scale));
        let inputs: Vec<_> = sides
            .map(|((&range, &exponent), (&centre, &scale))| function.input(range, exponent, [centre, scale]))
            .collect();
        function.words.push(network.layers.len() as i32);
        let (mut units, wide) = (inputs.clone(), |row: &[f32]| Vec::from_iter(row.iter().copied().map(f64::from)));
        for layer in &network.layers {
            let mut rows: Vec<_> = layer.iter().map(|neuron| wide(neuron)).collect();
            rows.resize(rows.len().next_multiple_of(2), vec![0.0]);
            // tanh has a slope of at most 1. Its result then loses one bit.
            let unit = |error: f64| Unit {
                gain: two_to(-UNIT_BITS),
                offset: 0.0,
                error: (error * two_to(tanh::BITS) + tanh::ERROR + 1.0) / 2.0,
            };
            units = function.block(&rows, &units, tanh::BITS)?.into_iter().map(unit).collect();
        }
        let gain = f64::from(level).sqrt().recip();
        let row = |bias: f32, weights: &[f32]| {
            Vec::from_iter(wide(&[&[bias], weights].concat()).into_iter().map(|x| x * gain))
        };
        let head = network.offsets.iter().zip(&network.output_weights).map(|(offset, weights)| row(-offset, weights));
        for (rows, units) in
            [(head.collect(), units), (Vec::from_iter(network.factor.iter().map(|weights| row(0.0, weights))), inputs)]
        {
            let errors = function.block(&rows, &units, ROOT_BITS)?;
            function.errors.extend(errors.into_iter().map(|error| error + two_to(-ROOT_BITS)));
        }
        Ok(function)
    }

    /// Adds a state, and returns its scaled value. The ends are even, so a float is within them if its integer is.
    fn input(&mut self, range: [f32; 2], exponent: i32, stored: [f32; 2]) -> Unit {
        let ([low, high], [centre, scale]) =
            (range.map(|end| f64::from(end) * two_to(exponent - 1)), stored.map(f64::from));
        let [low, high] = [low.ceil(), high.floor()].map(|half| (half as i32).clamp(-1 << 29, (1 << 29) - 1) * 2);
        let middle = low.midpoint(high);
        let shift = (high - middle).max(1).leading_zeros() as i32 - 1;
        self.words.extend([low, high, middle, shift]);
        // A step of the integer moves the unit by this, and a float is within one step of its integer. The unit is rounded down.
        let step = two_to(shift + UNIT_BITS - 31);
        let (gain, start) = (scale * two_to(-exponent) / step, f64::from(middle) * two_to(-exponent));
        let rounding = SLACK * (start.abs() + centre.abs()) * scale / gain;
        Unit { gain, offset: (start - centre) * scale + 0.5 * gain, error: 0.5 + step + rounding }
    }

    /// Adds rows of a bias and weights, and returns how far each sum is off at most. The next step reads `least` bits after the point.
    fn block(&mut self, rows: &[Vec<f64>], units: &[Unit], least: i32) -> Result<Vec<f64>, ExportError> {
        // The bias, each weight of a unit, and the error that the units and f64 bring.
        let folded = |row: &Vec<f64>| {
            let terms = || row[1..].iter().zip(units);
            let mut weights: Vec<_> = terms().map(|(weight, unit)| weight * unit.gain).collect();
            weights.resize(units.len().next_multiple_of(2), 0.0);
            let size: f64 =
                terms().map(|(weight, unit)| weight.abs() * (unit.offset.abs() + unit.gain * two_to(UNIT_BITS))).sum();
            let error: f64 = terms().map(|(weight, unit)| weight.abs() * unit.gain * unit.error).sum();
            (
                row[0] + terms().map(|(weight, unit)| weight * unit.offset).sum::<f64>(),
                weights,
                error + SLACK * (size + row[0].abs()),
            )
        };
        let rows: Vec<_> = rows.iter().map(folded).collect();
        // No sum reaches 2^31, even on the way and with its rounding. A weight's word is twice its product with a unit of 1.
        let fits = |&bits: &i32| {
            rows.iter().all(|(bias, weights, _)| {
                let sizes = weights.iter().map(|weight| weight.abs() * two_to(UNIT_BITS));
                let most = (bias.abs() + sizes.clone().sum::<f64>()).max(2.0 * sizes.fold(0.0, f64::max));
                most * two_to(bits) < 0.999 * two_to(31)
            })
        };
        let bits = (least..=MOST_BITS).rev().find(fits).ok_or(ExportError::NoIntegerForm)?;
        self.words.extend([rows.len() as i32, bits - least]);
        self.words.extend(rows.iter().map(|(bias, ..)| (bias * two_to(bits)).round() as i32));
        let error = |(_, weights, inherited): (f64, Vec<f64>, f64)| {
            // In the sum's last bit: the bias is rounded, each product is rounded down, and each weight's error meets a unit of at most 1.
            let mut error = 0.5;
            for exact in weights.into_iter().map(|weight| weight * two_to(bits + PRODUCT_SHIFT)) {
                self.words.push((exact.round() as i32) << WEIGHT_PADDING);
                error += 1.0 + (exact - exact.round()).abs() * two_to(UNIT_BITS - PRODUCT_SHIFT);
            }
            (inherited + error * two_to(-bits)) * (1.0 + SLACK)
        };
        Ok(rows.into_iter().map(error).collect())
    }

    /// A computed value below this proves that the function is at most `share`, which is at most 1. Each square was rounded down.
    fn level(&self, share: f64) -> i32 {
        let root = share.sqrt() - self.errors.iter().map(|error| error * error).sum::<f64>().sqrt() - SLACK;
        if root > 0.0 { ((root * root * two_to(TOTAL_BITS)) as i32 - self.errors.len() as i32).max(0) } else { 0 }
    }
}
