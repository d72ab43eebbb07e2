//! One inequality as blocks of a semidefinite program, and the terms of its proof from the solution.

use super::basis::{Basis, largest};
use super::semidefinite::{Block, Program, Solution, Symmetric, dense, merged};
use crate::tuning::squares::{FOR_ROUNDING, MARGIN, MOST_PAIRED_CORNERS, PENALTY, STIFFNESS};
use faer::Mat;
use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;
use roacert_verifier::algebra::inequality::{IN_THE_SET, Inequality};
use roacert_verifier::algebra::polynomial::{Key, Monomial, Polynomial};
use roacert_verifier::algebra::span::Span;
use roacert_verifier::certificate::Term;
use std::collections::BTreeMap;

/// What a solution multiplies the facts by.
#[derive(Clone, Default)]
pub struct Multipliers {
    pub terms: Vec<Term>,
    /// For each ramp d, the t and g of the product `d (t - g's)`, where s is the state in radii. `|g| <= t`.
    slopes: BTreeMap<Key, (f64, DVector<f64>)>,
    /// The rate at which V falls, if that is the goal.
    pub rate: f64,
    /// How many of its yardstick the goal has to spare.
    pub spare: f64,
}

impl Multipliers {
    /// The goal less these multiples of its facts. A ramp's own product is left out, since no set changes it,
    /// and so is the set's, which has a matrix of its own.
    pub fn rest(&self, inequality: &Inequality) -> Polynomial {
        let terms = self.terms.iter().filter(|term| !is_kronecker(term)).filter_map(|term| inequality.product(term));
        &inequality.goal - &terms.chain([&yardstick(inequality) * Span::from(self.spare)]).sum()
    }
}

/// What a goal's margin is measured by: the squared norm if that is to fall, so that the margin is a rate, and otherwise the level.
fn yardstick(inequality: &Inequality) -> Polynomial {
    let is_falling = !inequality.height.terms().is_empty();
    let terms =
        inequality.facts[&IN_THE_SET].terms().iter().filter(|(monomial, _)| (monomial.degree() > 0) == is_falling);
    terms.map(|&(monomial, coefficient)| (monomial, if is_falling { -coefficient } else { coefficient })).collect()
}

/// How the goal, less the last multipliers' terms, and the ellipsoid's metric in radii change with one variable of the program.
pub struct Sensitivity {
    pub variable: usize,
    pub rest: Polynomial,
    pub metric: Symmetric,
}

/// An inequality's place in a program.
pub struct Posed {
    basis: Basis,
    unit: f64,
    /// Gives the state in radii.
    factor: DMatrix<f64>,
    level: f64,
    /// Facts with a sum of squares for a multiplier: its term without the squares, the block of its Gram matrix, and that matrix's unit.
    products: Vec<(Term, usize, f64)>,
    /// For each ramp, the block of its t and g, and their unit.
    slopes: Vec<(Key, usize, f64)>,
    /// For each equality, its two facts, the variable for its multiplier's weight of the first state, and the weights' unit.
    equalities: Vec<([Key; 2], usize, f64)>,
    /// The block that holds the rate, in the goal's unit.
    rate: Option<usize>,
    /// The variable for how many of the yardstick the goal has to spare, and the block of the Gram matrix less that.
    margin: usize,
    yardstick: Symmetric,
    gram: usize,
}

/// An inequality, with all else that posing it takes.
pub struct Task<'a> {
    pub inequality: &'a Inequality,
    pub basis: Basis,
    /// The size of the goal's slowest part.
    pub unit: f64,
    pub factor: DMatrix<f64>,
    pub level: f64,
    /// For a goal that has a rate, the most that it may be. The inequality has that of `last`.
    pub fastest: Option<f64>,
    /// What a rate of one decay is worth.
    pub gain: f64,
    /// The most variables that only move entries of the Gram matrix.
    pub spare_variables: usize,
    pub last: Multipliers,
    pub sensitivities: Vec<Sensitivity>,
}

impl Task<'_> {
    /// Requires that the goal, less a multiple of each fact, is a sum of squares. Each unit that its margin lacks has a price.
    pub fn pose(self, program: &mut Program) -> Posed {
        let (basis, unit) = (&self.basis, self.unit);
        let margin = program.variable(PENALTY, 0.0);
        program.require_nonnegative(if self.gain > 0.0 { FOR_ROUNDING } else { MARGIN }, [(margin, -1.0)]);
        let yardstick = basis.matrix(&yardstick(self.inequality), self.level.recip());
        let mut columns = vec![(margin, yardstick.iter().map(|&(i, j, value)| (i, j, -value)).collect())];
        columns.par_extend(self.sensitivities.par_iter().map(|each| (each.variable, self.sensitivity(each))));
        columns.extend(
            basis
                .exchanges(self.spare_variables)
                .into_iter()
                .map(|exchange| (program.variable(0.0, STIFFNESS), exchange)),
        );
        let rate = self.fastest.map(|fastest| {
            let (change, last) = (program.variable(self.gain, STIFFNESS), self.last.rate * self.level / unit);
            columns.push((change, basis.matrix(&self.inequality.height, -self.level.recip())));
            if fastest.is_finite() {
                program.require_nonnegative(fastest * self.level / unit - last, [(change, -1.0)]);
            }
            program.require_nonnegative(last, [(change, 1.0)])
        });
        let products = self.products().into_iter().map(|term| self.pose_product(term, program, &mut columns)).collect();
        let slopes = self.corners().map(|&[ramp, ..]| self.pose_slope(ramp, program, &mut columns)).collect();
        let equalities =
            self.inequality.equalities.iter().filter_map(|&facts| self.pose_equality(facts, program, &mut columns));
        let equalities = equalities.collect();
        let mut constant = basis.matrix(&self.inequality.goal, unit.recip());
        constant.extend(basis.rounding(&self.inequality.goal, unit.recip()));
        let gram = program.require(Block { size: basis.monomials.len(), constant, columns });
        Posed {
            basis: self.basis,
            unit,
            factor: self.factor,
            level: self.level,
            products,
            slopes,
            equalities,
            rate,
            margin,
            yardstick,
            gram,
        }
    }

    fn sensitivity(&self, Sensitivity { rest, metric, .. }: &Sensitivity) -> Symmetric {
        let (n, mut entries) = (self.factor.nrows(), self.basis.matrix(rest, self.unit.recip()));
        if let Some(Term { monomials, squares, .. }) = self.last.terms.iter().find(|term| is_kronecker(term)) {
            let change = self.factor.tr_mul(&unscaled(&dense(n, [(self.level, metric)]), &vec![1.0; n])) * &self.factor;
            let entry =
                |i: usize, j: usize| squares.iter().filter(|row| i < row.len()).map(|row| row[i] * row[j]).sum::<f64>();
            let pairs = (0..monomials.len()).flat_map(|i| (0..=i).map(move |j| (i, j)));
            let last = pairs.map(|(i, j)| (i, j, entry(i, j) / self.unit * if i == j { 0.5 } else { 1.0 })).collect();
            entries.extend(self.basis.product(&Vec::from_iter(monomials.iter().map(|[key, _]| *key)), &last, &change));
        }
        merged(entries)
    }

    fn corners(&self) -> impl Iterator<Item = &[Key; 3]> {
        self.inequality.corners.iter().filter(|[ramp, ..]| self.basis.facts.contains(ramp))
    }

    /// The set's own fact, every other quadratic one, and each ramp times the linear facts of the others.
    fn products(&self) -> Vec<Term> {
        let (corners, mut facts) = (Vec::from_iter(self.corners()), Vec::new());
        let Inequality { sides, equalities, .. } = self.inequality;
        let is_linear = |key: &Key| {
            corners.iter().any(|corner| corner[..2].contains(key))
                || sides.iter().chain(equalities).any(|pair| pair.contains(key))
        };
        facts.extend(self.basis.facts.iter().filter(|key| !is_linear(key)).map(|&key| vec![key]));
        for &&[ramp, ..] in corners.iter().filter(|_| corners.len() <= MOST_PAIRED_CORNERS) {
            facts.extend(corners.iter().filter(|other| other[0] < ramp).map(|other| vec![ramp, other[0]]));
            facts.extend(corners.iter().filter(|other| other[0] != ramp).map(|other| vec![ramp, other[1]]));
        }
        // A parameter or noise in a ramp's argument moves its limit, which these products pay for.
        for &&[ramp, gap, _] in &corners {
            let reads = |side: &&Key| {
                let variable = Monomial::of([self.inequality.facts[side].newest(), 0]);
                self.basis.facts.contains(side)
                    && self.inequality.facts[&gap].terms().iter().any(|(term, _)| *term == variable)
            };
            facts.extend(sides.as_flattened().iter().filter(reads).map(|&side| vec![ramp, side]));
        }
        let scalars = facts.into_iter().map(|facts| Term { facts, monomials: vec![[0, 0]], squares: Vec::new() });
        let of_the_set = |keys: &[Key]| Term {
            facts: vec![IN_THE_SET],
            monomials: keys.iter().map(|&key| [key, 0]).collect(),
            squares: Vec::new(),
        };
        // Where quartic entries can't be exchanged, only a term whose entries are shared out as the goal's are can cancel those.
        let shared_out = self.basis.has_fixed_quartics().then(|| of_the_set(&self.basis.nonlinear));
        scalars.chain([of_the_set(&[&[0], &self.basis.nonlinear[..]].concat())]).chain(shared_out).collect()
    }

    fn pose_product(
        &self,
        term: Term,
        program: &mut Program,
        columns: &mut Vec<(usize, Symmetric)>,
    ) -> (Term, usize, f64) {
        let one = Polynomial::constant(1f64.into());
        let fact = term.facts.iter().fold(one, |product, key| &product * &self.inequality.facts[key]);
        let (scale, size) = (largest(self.inequality, &fact).recip(), term.monomials.len());
        let scaled = |k: usize| {
            let monomial = Monomial::of(term.monomials[k]);
            Polynomial::from_iter([(monomial, weight(self.inequality, term.monomials[k]).into())])
        };
        let mut own = Vec::new();
        for (i, j) in (0..size).flat_map(|i| (0..=i).map(move |j| (i, j))) {
            let variable = program.variable(0.0, STIFFNESS);
            own.push((variable, vec![(i, j, 0.5)]));
            let multiplier = &scaled(i) * &scaled(j);
            let column = if is_kronecker(&term) {
                let (variables, weight) =
                    ([term.monomials[i][0], term.monomials[j][0]], multiplier.terms()[0].1.middle());
                let metric = self.factor.tr_mul(&self.factor) * self.level;
                let product = self.basis.product(&variables, &vec![(0, 1, 0.5 * scale * weight)], &metric);
                [self.basis.matrix(&multiplier, -scale * self.level), product].concat()
            } else {
                self.basis.matrix(&(&fact * &multiplier), -scale)
            };
            columns.push((variable, column));
        }
        (term, program.require(Block { size, constant: Vec::new(), columns: own }), scale * self.unit)
    }

    /// An equality takes any multiplier. One that is linear in the states is all that the basis has room for.
    fn pose_equality(
        &self,
        facts: [Key; 2],
        program: &mut Program,
        columns: &mut Vec<(usize, Symmetric)>,
    ) -> Option<([Key; 2], usize, f64)> {
        let gap = self.basis.facts.contains(&facts[0]).then(|| &self.inequality.facts[&facts[0]])?;
        let products = Vec::from_iter((0..self.factor.nrows()).map(|i| gap * &radius(&self.factor, i)));
        products.iter().all(|product| self.basis.holds(self.inequality, product)).then_some(())?;
        let (scale, first) = (largest(self.inequality, gap).recip(), columns.len());
        columns.extend(
            products.iter().map(|product| (program.variable(0.0, STIFFNESS), self.basis.matrix(product, -scale))),
        );
        Some((facts, columns[first].0, scale * self.unit))
    }

    /// `t - g's` is not negative where `s'(I + D) s <= 1` if `[[t, g'], [g, t (I + D)]]` is positive semidefinite.
    fn pose_slope(&self, ramp: Key, program: &mut Program, columns: &mut Vec<(usize, Symmetric)>) -> (Key, usize, f64) {
        let (n, d) = (self.factor.nrows(), &self.inequality.facts[&ramp]);
        let (scale, t) = (largest(self.inequality, d).recip(), program.variable(0.0, STIFFNESS));
        columns.push((t, self.basis.matrix(d, -scale)));
        let mut own = vec![(t, (0..=n).map(|i| (i, i, 0.5)).collect())];
        for i in 0..n {
            let g = program.variable(0.0, STIFFNESS);
            columns.push((g, self.basis.matrix(&(d * &radius(&self.factor, i)), scale)));
            own.push((g, vec![(i + 1, 0, 1.0)]));
        }
        let last = self.last.slopes.get(&ramp).map_or(0.0, |(t, _)| t / (scale * self.unit));
        let change = |each: &Sensitivity| {
            (each.variable, each.metric.iter().map(|&(i, j, x)| (i + 1, j + 1, last * x)).collect())
        };
        own.extend(self.sensitivities.iter().filter(|each| !each.metric.is_empty()).map(change));
        (ramp, program.require(Block { size: n + 1, constant: Vec::new(), columns: own }), scale * self.unit)
    }
}

/// Whether it is the set's own term, whose Gram matrix is [`Basis::product`].
fn is_kronecker(term: &Term) -> bool {
    term.facts == [IN_THE_SET] && term.monomials[0] == [0, 0]
}

/// One coordinate of the state in radii.
fn radius(factor: &DMatrix<f64>, i: usize) -> Polynomial {
    (1..).zip(&factor.row(i)).map(|(key, &weight)| (Monomial::of([key, 0]), weight.into())).collect()
}

/// What scales a monomial of a multiplier to about 1.
fn weight(inequality: &Inequality, pair: [Key; 2]) -> f64 {
    if pair == [0, 0] { 1.0 } else { inequality.size(&Monomial::of(pair)).recip() }
}

impl Posed {
    pub fn margin(&self, solution: &Solution) -> f64 {
        solution.values[self.margin]
    }

    pub fn multipliers(&self, inequality: &Inequality, solution: &Solution) -> Multipliers {
        let product = |(term, block, unit): &(Term, usize, f64)| {
            let weights = Vec::from_iter(term.monomials.iter().map(|&pair| weight(inequality, pair)));
            Some(Term { squares: squares(unscaled(&solution.blocks[*block], &weights) * *unit)?, ..term.clone() })
        };
        let slope = |&(ramp, block, unit): &(Key, usize, f64)| {
            let column = DVector::from_column_slice(solution.blocks[block].col_as_slice(0)) * unit;
            (ramp, (column[0], column.remove_row(0)))
        };
        let n = self.factor.nrows();
        // `h'u = (r + h'u / 4r)^2 - (r - h'u / 4r)^2`.
        let equality = |&(facts, first, unit): &([Key; 2], usize, f64)| {
            let g = DVector::from_column_slice(&solution.values[first..first + n]) * unit;
            let (r, h) = (g.norm().sqrt().max(1e-30), self.factor.tr_mul(&g));
            [(facts[0], 0.25 / r), (facts[1], -0.25 / r)].map(|(fact, scale)| Term {
                facts: vec![fact],
                monomials: (0..=n as Key).map(|key| [key, 0]).collect(),
                squares: vec![[r].into_iter().chain(h.iter().map(|h| h * scale)).collect()],
            })
        };
        Multipliers {
            terms: self.products.iter().filter_map(product).chain(self.equalities.iter().flat_map(equality)).collect(),
            slopes: self.slopes.iter().map(slope).collect(),
            spare: self.margin(solution) * self.unit / self.level,
            rate: self.rate.map_or(0.0, |block| solution.blocks[block][(0, 0)] * self.unit / self.level),
        }
    }

    /// The whole proof. What the Gram matrix has held back absorbs the rounding.
    pub fn terms(&self, multipliers: Multipliers, solution: &Solution) -> Option<Vec<Term>> {
        let (mut terms, n) = (multipliers.terms, self.factor.nrows());
        for (ramp, (t, g)) in multipliers.slopes {
            // `t - g's = t (1 - |s|^2) / 2 + (t - 2 g's + t |s|^2) / 2`.
            let (mut arrow, mut to_radii) = (DMatrix::identity(n + 1, n + 1) * t, DMatrix::identity(n + 1, n + 1));
            (0..n).for_each(|i| (arrow[(i + 1, 0)], arrow[(0, i + 1)]) = (-g[i], -g[i]));
            to_radii.view_mut((1, 1), (n, n)).copy_from(&self.factor);
            let monomials = (0..=n as Key).map(|key| [key, 0]).collect();
            terms.push(Term {
                facts: vec![ramp],
                monomials,
                squares: squares(to_radii.tr_mul(&arrow) * to_radii * 0.5)?,
            });
            let squares = vec![vec![(0.5 * t / self.level).sqrt()]];
            terms.push(Term { facts: vec![ramp, IN_THE_SET], monomials: vec![[0, 0]], squares });
        }
        let (size, weights) =
            (self.basis.sizes.len(), Vec::from_iter(self.basis.sizes.iter().map(|size| size.recip())));
        let gram = &solution.blocks[self.gram] + dense(size, [(self.margin(solution), &self.yardstick)]);
        let squares = squares(unscaled(&gram, &weights) * self.unit)?;
        terms.push(Term { facts: Vec::new(), monomials: self.basis.monomials.clone(), squares });
        Some(terms)
    }
}

fn unscaled(matrix: &Mat<f64>, weights: &[f64]) -> DMatrix<f64> {
    DMatrix::from_fn(weights.len(), weights.len(), |i, j| matrix[(i, j)] * weights[i] * weights[j])
}

/// The squares that add up to a positive definite form. A Cholesky factor, taken from the last row up, makes each shorter than the last.
fn squares(form: DMatrix<f64>) -> Option<Vec<Vec<f64>>> {
    let last = form.nrows() - 1;
    let factor = DMatrix::from_fn(last + 1, last + 1, |i, j| form[(last - i, last - j)]).cholesky()?.l();
    Some((0..=last).map(|k| (k..=last).rev().map(|i| factor[(i, k)]).collect()).collect())
}
