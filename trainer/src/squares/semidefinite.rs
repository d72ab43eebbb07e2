//! A primal-dual interior-point method for semidefinite programs, with Mehrotra's corrector and the HKM direction.
//!
//! Nothing that it returns is trusted.

use faer::linalg::matmul::matmul;
use faer::linalg::solvers::{DenseSolveCore, Solve};
use faer::{Accum, Mat, Par, Scale, Side};
use rayon::prelude::*;

const MOST_ITERATIONS: usize = 60;
/// A step goes this share of the way to the cone's boundary.
const TO_THE_BOUNDARY: f64 = 0.95;
/// The multiple of the identity that every matrix starts from: at least this, and so many times any constant.
const START: f64 = 300.0;
const BEYOND_THE_DATA: f64 = 10.0;
/// It has converged once the objective is this near its bound, and so little is left of the start's infeasibility.
const GAP: f64 = 0.03;
const INFEASIBILITY: [f64; 2] = [1e-5, 1e-10];

/// The sum of `value * (e_i e_j' + e_j e_i')` over its entries `(i, j, value)`.
pub type Symmetric = Vec<(usize, usize, f64)>;

/// Maximise the sum of `gain * y - curvature * y^2 / 2` over the variables, while each block is positive semidefinite.
#[derive(Default)]
pub struct Program {
    variables: Vec<(f64, f64)>,
    blocks: Vec<Block>,
}

/// The matrix `constant + sum of y[i] * columns[i]`.
pub struct Block {
    pub size: usize,
    pub constant: Symmetric,
    pub columns: Vec<(usize, Symmetric)>,
}

/// Where the method has got to.
pub struct Solution {
    pub values: Vec<f64>,
    /// Each block's matrix. It is positive definite, and follows from the values once `is_feasible`.
    pub blocks: Vec<Mat<f64>>,
    pub is_feasible: bool,
}

/// One block's share of an iteration.
struct Linearised {
    inverse: Mat<f64>,
    /// What the values give, less the block's matrix.
    residual: Mat<f64>,
}

/// A step in the values, the blocks' matrices and their multipliers.
struct Step {
    values: Vec<f64>,
    blocks: Vec<Mat<f64>>,
    multipliers: Vec<Mat<f64>>,
}

impl Program {
    /// Returns its index.
    pub fn variable(&mut self, gain: f64, curvature: f64) -> usize {
        self.variables.push((gain, curvature));
        self.variables.len() - 1
    }

    /// The number of variables, and the rows of the largest block.
    pub fn size(&self) -> (usize, usize) {
        (self.variables.len(), self.blocks.iter().map(|block| block.size).max().unwrap_or(0))
    }

    /// Returns its index.
    pub fn require(&mut self, mut block: Block) -> usize {
        // Each pair of columns then costs the entries of the sparser one.
        block.columns.sort_by_key(|(_, entries)| entries.len());
        self.blocks.push(block);
        self.blocks.len() - 1
    }

    /// Requires `constant + sum of weight * y[i] >= 0`.
    pub fn require_nonnegative(&mut self, constant: f64, weights: impl IntoIterator<Item = (usize, f64)>) -> usize {
        let columns = weights.into_iter().map(|(i, weight)| (i, vec![(0, 0, 0.5 * weight)])).collect();
        self.require(Block { size: 1, constant: vec![(0, 0, 0.5 * constant)], columns })
    }

    /// Iterates until it converges or stalls, or the solution `is_enough`. There is none once it `is_stopped`.
    pub fn solve(
        &self,
        is_enough: impl Fn(&Solution) -> bool,
        is_stopped: &(dyn Fn() -> bool + Sync),
    ) -> Option<Solution> {
        let entries = self.blocks.iter().flat_map(|block| &block.constant);
        let scale = Scale(entries.fold(START, |most, (_, _, value)| most.max(BEYOND_THE_DATA * value.abs())));
        let start =
            || Vec::from_iter(self.blocks.iter().map(|block| Mat::<f64>::identity(block.size, block.size) * scale));
        let mut at = Solution { values: vec![0.0; self.variables.len()], blocks: start(), is_feasible: false };
        let (mut multipliers, mut infeasibility) = (start(), [1.0; 2]);
        for _ in 0..MOST_ITERATIONS {
            let gap = inner(&multipliers, &at.blocks);
            if gap < GAP && infeasibility[0] < INFEASIBILITY[0] && at.is_feasible || is_enough(&at) {
                break;
            }
            let Some((step, lengths)) = self.step(&at, &multipliers, gap, is_stopped) else { break };
            multipliers = moved(&multipliers, &step.multipliers, lengths[0]);
            at.blocks = moved(&at.blocks, &step.blocks, lengths[1]);
            at.values.iter_mut().zip(step.values).for_each(|(value, change)| *value += lengths[1] * change);
            infeasibility = [0, 1].map(|side| infeasibility[side] * (1.0 - lengths[side]));
            // A proof has no room even for what is left then, since some columns are a million times the others.
            let exact = (infeasibility[1] < INFEASIBILITY[1])
                .then(|| Vec::from_iter(self.blocks.iter().map(|block| block.at(&at.values))));
            let exact = exact.filter(|blocks| blocks.iter().all(|block| block.llt(Side::Lower).is_ok()));
            at.is_feasible = exact.is_some();
            at.blocks = exact.unwrap_or(at.blocks);
        }
        (!is_stopped()).then_some(at)
    }

    /// The corrected Newton step, and how far the multipliers and the values may take it.
    fn step(
        &self,
        at: &Solution,
        multipliers: &[Mat<f64>],
        gap: f64,
        is_stopped: &(dyn Fn() -> bool + Sync),
    ) -> Option<(Step, [f64; 2])> {
        let linearise = |(block, matrix): (&Block, &Mat<f64>)| {
            let residual = block.at(&at.values) - matrix;
            Some(Linearised { inverse: matrix.llt(Side::Lower).ok()?.inverse(), residual })
        };
        let parts: Vec<_> = self.blocks.iter().zip(&at.blocks).map(linearise).collect::<Option<_>>()?;
        let schur = self.schur(multipliers, &parts, is_stopped)?.llt(Side::Lower).ok()?;
        // Towards `X Z = target * I`, less the second-order term of an `earlier` step.
        let towards = |target: f64, earlier: Option<&Step>| {
            let pull = |(k, part): (usize, &Linearised)| {
                let second =
                    earlier.map_or_else(|| &part.inverse * Scale(0.0), |step| &step.multipliers[k] * &step.blocks[k]);
                &part.inverse * Scale(target) - (&multipliers[k] * &part.residual + second) * &part.inverse
            };
            let pulls = Vec::from_iter(parts.iter().enumerate().map(pull));
            let mut right =
                Mat::from_fn(at.values.len(), 1, |i, _| self.variables[i].0 - self.variables[i].1 * at.values[i]);
            for (block, pull) in self.blocks.iter().zip(&pulls) {
                block.columns.iter().for_each(|(i, entries)| right[(*i, 0)] += paired(entries, pull));
            }
            let values = schur.solve(right).col_as_slice(0).to_vec();
            let mut step = Step { values, blocks: Vec::new(), multipliers: Vec::new() };
            for (((block, part), pull), x) in self.blocks.iter().zip(&parts).zip(pulls).zip(multipliers) {
                let change = block.combined(&step.values);
                let lopsided = pull - x - x * &change * &part.inverse;
                step.multipliers.push((&lopsided + lopsided.transpose()) * Scale(0.5));
                step.blocks.push(change + &part.residual);
            }
            let lengths = [longest(multipliers, &step.multipliers)?, longest(&at.blocks, &step.blocks)?];
            Some((step, lengths))
        };
        let (predictor, [primal, dual]) = towards(0.0, None)?;
        let reached =
            inner(&moved(multipliers, &predictor.multipliers, primal), &moved(&at.blocks, &predictor.blocks, dual));
        let order: usize = self.blocks.iter().map(|block| block.size).sum();
        towards((reached / gap).powi(3).min(1.0) * gap / order as f64, Some(&predictor))
    }

    /// The lower triangle of the matrix of `trace(A_i X A_j Z^-1)`, summed over the blocks, with the curvatures.
    fn schur(
        &self,
        multipliers: &[Mat<f64>],
        parts: &[Linearised],
        is_stopped: &(dyn Fn() -> bool + Sync),
    ) -> Option<Mat<f64>> {
        let mut schur = Mat::<f64>::zeros(self.variables.len(), self.variables.len());
        self.variables.iter().enumerate().for_each(|(i, (_, curvature))| schur[(i, i)] = *curvature);
        for ((block, x), Linearised { inverse, .. }) in self.blocks.iter().zip(multipliers).zip(parts) {
            let column = |scratch: &mut Mat<f64>, (j, (_, entries)): (usize, &(usize, Symmetric))| {
                (!is_stopped()).then(|| {
                    sandwich(scratch, x, entries, inverse);
                    Vec::from_iter(block.columns[..=j].iter().map(|(_, other)| paired(other, scratch)))
                })
            };
            let each = block.columns.par_iter().enumerate().with_min_len(8);
            let columns: Vec<_> =
                each.map_init(|| Mat::<f64>::zeros(block.size, block.size), column).collect::<Option<_>>()?;
            for ((j, _), column) in block.columns.iter().zip(columns) {
                block.columns.iter().zip(column).for_each(|((i, _), entry)| schur[(*i.max(j), *i.min(j))] += entry);
            }
        }
        Some(schur)
    }
}

impl Block {
    fn at(&self, values: &[f64]) -> Mat<f64> {
        self.combined(values) + dense(self.size, [(1.0, &self.constant)])
    }

    fn combined(&self, values: &[f64]) -> Mat<f64> {
        dense(self.size, self.columns.iter().map(|(i, entries)| (values[*i], entries)))
    }
}

pub fn dense<'a>(size: usize, terms: impl IntoIterator<Item = (f64, &'a Symmetric)>) -> Mat<f64> {
    let mut half = Mat::<f64>::zeros(size, size);
    for (weight, entries) in terms {
        entries.iter().for_each(|&(i, j, value)| half[(i, j)] += weight * value);
    }
    &half + half.transpose()
}

/// The same matrix, with each place once.
pub fn merged(mut entries: Symmetric) -> Symmetric {
    entries.sort_by_key(|&(i, j, _)| (j, i));
    let sum = |run: &[(usize, usize, f64)]| (run[0].0, run[0].1, run.iter().map(|entry| entry.2).sum());
    entries.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)).map(sum).collect()
}

/// Sets `product` to `left * middle * right`, using only the rows that `middle` has. `right` is symmetric.
fn sandwich(product: &mut Mat<f64>, left: &Mat<f64>, middle: &Symmetric, right: &Mat<f64>) {
    let (size, mut rows, mut places) = (left.nrows(), Vec::new(), vec![usize::MAX; left.nrows()]);
    for row in middle.iter().flat_map(|&(i, j, _)| [i, j]) {
        if places[row] == usize::MAX {
            places[row] = rows.len();
            rows.push(row);
        }
    }
    let packed =
        dense(rows.len(), [(1.0, &middle.iter().map(|&(i, j, value)| (places[i], places[j], value)).collect())]);
    let [left, right] = [left, right].map(|whole| Mat::from_fn(size, rows.len(), |i, k| whole[(i, rows[k])]));
    let mut half = Mat::<f64>::zeros(size, rows.len());
    matmul(&mut half, Accum::Replace, left, packed, 1.0, Par::Seq);
    matmul(product, Accum::Replace, half, right.transpose(), 1.0, Par::Seq);
}

/// The trace of their product.
fn paired(entries: &Symmetric, matrix: &Mat<f64>) -> f64 {
    entries.iter().map(|&(i, j, value)| value * (matrix[(i, j)] + matrix[(j, i)])).sum()
}

fn inner(a: &[Mat<f64>], b: &[Mat<f64>]) -> f64 {
    let trace =
        |(a, b): (&Mat<f64>, &Mat<f64>)| a.col_iter().zip(b.col_iter()).map(|(a, b)| a.transpose() * b).sum::<f64>();
    a.iter().zip(b).map(trace).sum()
}

fn moved(from: &[Mat<f64>], by: &[Mat<f64>], length: f64) -> Vec<Mat<f64>> {
    from.iter().zip(by).map(|(from, by)| from + by * Scale(length)).collect()
}

/// The share of a step, up to all of it, that keeps every matrix well within the cone.
fn longest(from: &[Mat<f64>], by: &[Mat<f64>]) -> Option<f64> {
    let least = |(from, by): (&Mat<f64>, &Mat<f64>)| {
        let (factor, mut scaled) = (from.llt(Side::Lower).ok()?, by.clone());
        factor.L().solve_lower_triangular_in_place(&mut scaled);
        factor.L().solve_lower_triangular_in_place(scaled.as_mut().transpose_mut());
        scaled.self_adjoint_eigenvalues(Side::Lower).ok()?.first().copied().filter(|least| least.is_finite())
    };
    from.iter().zip(by).try_fold(1f64, |length, pair| Some(length.min(TO_THE_BOUNDARY / (-least(pair)?).max(1e-9))))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The greatest y for which `[[2 - y, 1], [1, 4 - y]]` is positive semidefinite is its least eigenvalue.
    fn least_eigenvalue() -> Program {
        let mut program = Program::default();
        let y = program.variable(1e4, 0.0);
        let constant = vec![(0, 0, 1.0), (1, 0, 1.0), (1, 1, 2.0)];
        program.require(Block { size: 2, constant, columns: vec![(y, vec![(0, 0, -0.5), (1, 1, -0.5)])] });
        program
    }

    #[test]
    fn it_finds_an_eigenvalue() {
        let solution = least_eigenvalue().solve(|_| false, &|| false).unwrap();
        assert!(solution.is_feasible && (solution.values[0] - (3.0 - 2f64.sqrt())).abs() < 1e-5);
    }

    #[test]
    fn a_stop_abandons_it() {
        assert!(least_eigenvalue().solve(|_| false, &|| true).is_none());
    }
}
