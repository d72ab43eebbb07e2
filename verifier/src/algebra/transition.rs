//! How a linear system whose matrix varies within an interval carries its state over a time.

use super::span::{Matrix, Span, matrix, product, row_norm};

/// With `|A| h <= 1/2`, the terms beyond this many add up to under twice `2^-15 / 15!`.
const TERMS: usize = 14;
const TAIL: f64 = 5e-17;
/// A time that needs more halvings than this is too long.
const MOST_HALVINGS: usize = 40;

/// For `e' = A(t) e + b` with any A(t) in an interval matrix, `e(t) = state * e(0) + input * b`.
pub struct Transition {
    pub state: Matrix,
    pub input: Matrix,
}

impl Transition {
    /// For any time in `times`. `units` are rough sizes of the states, in which A is measured.
    ///
    /// Each term of the Peano-Baker series is a mean of products of k matrices, so it lies in the k-th interval power. Two halves of
    /// the time then follow each other.
    pub fn new(a: &Matrix, times: Span, units: &[Span]) -> Option<Self> {
        let (n, half) = (a.len(), Span::from(0.5f64));
        let norm = row_norm(&matrix(n, n, |i, j| a[i][j] * units[j] * units[i].recip()));
        let halvings = (0..MOST_HALVINGS).find(|&k| (norm * times * half.power(k)).high() <= 0.5)?;
        let (h, mut power) = (times * half.power(halvings), matrix(n, n, |i, j| f64::from(i == j).into()));
        let mut state = matrix(n, n, |i, j| Span::new(-TAIL, TAIL) * units[i] * units[j].recip());
        let mut input = matrix(n, n, |i, j| state[i][j] * h);
        for k in 0..=TERMS {
            let next = h * Span::from(k as f64 + 1.0).recip();
            let scaled = matrix(n, n, |i, j| power[i][j] * next);
            (state, input) = (sum(&state, &power), sum(&input, &scaled));
            power = product(a, &scaled);
        }
        for _ in 0..halvings {
            (input, state) = (sum(&input, &product(&state, &input)), product(&state, &state));
        }
        Some(Self { state, input })
    }
}

fn sum(a: &Matrix, b: &Matrix) -> Matrix {
    matrix(a.len(), a.len(), |i, j| a[i][j] + b[i][j])
}
