//! Sums of products of Taylor models. Their cubic terms largely cancel, so they are summed before they are bounded.

use super::Lanes;
use super::model::Model;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

impl<S: Simd> Model<S> {
    /// Becomes the sum of `a[k] * b[k]`. `cubic` is scratch space.
    ///
    /// Each Q is its bias plus a part within its swing. Of a product's terms, only swing times swing is left out.
    #[simd]
    pub fn set_dot(&mut self, simd: S, a: &[Self], b: &[Self], cubic: &mut Vec<Lanes<S>>) {
        let (n, zero) = (self.slopes().len(), Lanes::splat(simd, 0.0));
        let (mut error, mut size) = (zero, zero);
        self.terms.fill(zero);
        cubic.clear();
        for (a, b) in a.iter().zip(b) {
            let (a0, b0) = (a.terms[0] + a.bias, b.terms[0] + b.bias);
            let (head, curvatures) = self.terms.split_at_mut(1 + n);
            head[0] += a.terms[0] * b.terms[0] - a.bias * b.bias;
            let mut rest = &mut curvatures[..];
            for (i, (ai, bi)) in a.slopes().iter().zip(b.slopes()).enumerate() {
                head[1 + i] = a.terms[0].mul_add(*bi, b.terms[0].mul_add(*ai, head[1 + i]));
                let row;
                (row, rest) = rest.split_at_mut(n - i);
                row[0] = ai.mul_add(*bi, row[0]);
                for (term, (aj, bj)) in row[1..].iter_mut().zip(a.slopes()[i + 1..].iter().zip(&b.slopes()[i + 1..])) {
                    *term = ai.mul_add(*bj, bi.mul_add(*aj, *term));
                }
            }
            for (curved, other, other0) in [(a, b, b0), (b, a, a0)] {
                if !curved.swing.simd_eq(0.0).all_true() {
                    add_multiple(curvatures, curved.curvatures(), other0);
                    cubic.resize(n * curvatures.len(), zero);
                    for (terms, slope) in cubic.chunks_exact_mut(curvatures.len().max(1)).zip(other.slopes()) {
                        add_multiple(terms, curved.curvatures(), *slope);
                    }
                }
            }
            error += a.swing.mul_add(b.swing, a.carried_by_product(b));
            size = a.size().mul_add(b.size(), size);
        }
        if !cubic.is_empty() {
            error += economise(&mut self.terms[1..=n], cubic);
        }
        self.measure();
        self.finish(error, size);
    }
}

#[inline(always)]
fn add_multiple<S: Simd>(sums: &mut [Lanes<S>], terms: &[Lanes<S>], factor: Lanes<S>) {
    for (sum, term) in sums.iter_mut().zip(terms) {
        *sum = term.mul_add(factor, *sum);
    }
}

/// Adds the best linear stand-in for a cubic form to `slopes`, and bounds what is left. For each variable,
/// `cubic` has the coefficients of the Q that it multiplies.
///
/// On [-1, 1], `u^3` is within 1/4 of `3u/4`, and `u^2 v` is within 1/2 of `v/2`.
#[inline(always)]
fn economise<S: Simd>(slopes: &mut [Lanes<S>], cubic: &[Lanes<S>]) -> Lanes<S> {
    let (n, zero) = (slopes.len(), Lanes::splat(cubic[0].simd, 0.0));
    let at = |i: usize, j: usize, k: usize| (i * n * (n + 1) + j * (2 * n - 1 - j)) / 2 + k;
    let mut left = zero;
    for i in 0..n {
        let cube = cubic[at(i, i, i)];
        slopes[i] = cube.mul_add(0.75, slopes[i]);
        // Summed by rows, so that no sum is longer than a model.
        let mut row = cube.abs() * 0.25;
        for j in i + 1..n {
            let (iij, ijj) = (cubic[at(i, i, j)] + cubic[at(j, i, i)], cubic[at(i, j, j)] + cubic[at(j, i, j)]);
            slopes[j] = iij.mul_add(0.5, slopes[j]);
            slopes[i] = ijj.mul_add(0.5, slopes[i]);
            row = (iij.abs() + ijj.abs()).mul_add(0.5, row);
            for k in j + 1..n {
                row += (cubic[at(i, j, k)] + cubic[at(j, i, k)] + cubic[at(k, i, j)]).abs();
            }
        }
        left += row;
    }
    left
}
