//! The ellipsoid on which an algebraic proof holds, and how large polynomials in the states get there.

use super::polynomial::{Key, Monomial, Polynomial};
use super::span::{Matrix, Span, dot, inverse, matrix, product, row_norm, transposed};
use crate::enclosure::interval::Ball;
use crate::network::Network;
use crate::region::{Ellipsoid, Ranges};

/// A correlation's size is bounded by its hypotenuse with this, which a search can differentiate.
const SMOOTHING: f64 = 0.05;

/// The states at which `|factor * u|^2 <= level`, for the offset `u = x - centre - shifts * t`. Here t is how far each
/// setpoint and parameter is from the middle of its span.
#[derive(Clone, Debug)]
pub struct Sublevel {
    pub centre: Vec<Span>,
    /// A row for each state. Any columns that it lacks are zero.
    pub shifts: Matrix,
    pub parameters: Vec<Ball>,
    /// Upper triangular.
    factor: Matrix,
    pub level: f64,
    /// V exceeds `|factor * u|^2` by at most this, which depends on the setpoints alone.
    pub along_setpoints: Span,
    /// The offsets are `axes * s`, for `|s| <= 1`.
    axes: Matrix,
    /// The most that each offset reaches.
    pub extents: Vec<Span>,
    /// At least the size of the cosine between each two rows of `axes`.
    correlations: Matrix,
}

impl Sublevel {
    /// It holds all states at which `V <= level`. None unless V is a quadratic.
    pub fn of_v(network: &Network, ranges: &Ranges, level: f32) -> Option<Self> {
        let (n, all) = (ranges.states.len(), network.centre.len());
        if !network.layers.is_empty() || network.factor.len() != all || all != n + ranges.setpoints.len() {
            return None;
        }
        let entry = |i: usize, j: usize| Span::from(network.factor[i][j]) * network.scale[j].into();
        let from_centre = |j: usize, span: Span| span - network.centre[j].into();
        // The first n rows are `factor * (x - centre - shifts * (r - its centre))`. The others read only the setpoints r.
        let factor = matrix(n, n, entry);
        let shifts = product(&inverse(&factor), &matrix(n, all - n, |i, j| -entry(i, n + j)));
        let middles = Vec::from_iter((n..all).map(|j| from_centre(j, ranges.parameters[j - n].middle.into())));
        let centre = (0..n).map(|i| Span::from(network.centre[i]) + dot(&shifts[i], &middles)).collect();
        let row = |i| (n..all).map(|j| entry(i, j) * from_centre(j, ranges.parameters[j - n].into())).sum::<Span>();
        let along_setpoints = (n..all).map(|i| row(i).power(2)).sum();
        Some(Self { along_setpoints, ..Self::new(centre, shifts, ranges.parameters.clone(), factor, level.into()) })
    }

    /// A sublevel set of a core's squared norm.
    pub fn of_core(core: &Ellipsoid, level: f32) -> Self {
        let n = core.centre.len();
        let shift = |i: usize, j: usize| Span::from(core.shifts[j][i]) * Span::from(core.parameters[j].radius).recip();
        let (centre, shifts) = (core.centre.iter().map(|&x| x.into()).collect(), matrix(n, core.shifts.len(), shift));
        Self::new(centre, shifts, core.parameters.clone(), matrix(n, n, |i, j| core.factor[i][j].into()), level.into())
    }

    /// The unit ball of another upper triangular factor, about the same centre.
    pub fn reshaped(&self, factor: impl Fn(usize, usize) -> f64) -> Self {
        let factor = matrix(self.centre.len(), self.centre.len(), |i, j| if j < i { 0.0 } else { factor(i, j) }.into());
        Self::new(self.centre.clone(), self.shifts.clone(), self.parameters.clone(), factor, 1.0)
    }

    fn new(centre: Vec<Span>, shifts: Matrix, parameters: Vec<Ball>, factor: Matrix, level: f64) -> Self {
        let (n, unit, radius) = (centre.len(), inverse(&factor), Span::from(level).sqrt());
        let axes = matrix(n, n, |i, j| unit[i][j] * radius);
        let extents = Vec::from_iter(axes.iter().map(|row| Span::from(length(row.iter().copied()).high())));
        let cosine = |i: usize, j: usize| dot(&axes[i], &axes[j]) * (extents[i] * extents[j]).recip();
        let size = |i, j| if i == j { Span::ONE } else { length([cosine(i, j), SMOOTHING.into()].into_iter()) };
        let correlations = matrix(n, n, |i, j| size(i, j).high().into());
        Self { centre, shifts, parameters, factor, level, along_setpoints: Span::ZERO, axes, extents, correlations }
    }

    /// Holds the states of this set at which state `i` is in `values`. Its centre is an interval, and it has no factor, so only
    /// its ranges mean anything.
    ///
    /// Write `s = t a + r`, for the unit vector a along the state's axis and an r across it. The values bound t, and `|r|^2 <= 1 - t^2`.
    pub fn slab(&self, i: usize, values: Span) -> Self {
        let (n, across) = (self.states(), length(self.axes[i].iter().copied()).recip());
        let unit = Vec::from_iter(self.axes[i].iter().map(|&entry| entry * across));
        let t = ((values - self.centres(i)) * across).meet(Span::ONE.either_sign());
        let radius = Span::from((Span::ONE - t.power(2)).larger(Span::ZERO).sqrt().high());
        let along = Vec::from_iter(self.axes.iter().map(|axis| dot(axis, &unit)));
        let axes = matrix(n, n, |j, k| (self.axes[j][k] - along[j] * unit[k]) * radius);
        Self {
            centre: self.centre.iter().zip(&along).map(|(&centre, &along)| centre + along * t).collect(),
            extents: axes.iter().map(|row| Span::from(length(row.iter().copied()).high())).collect(),
            axes,
            factor: matrix(n, n, |_, _| Span::UNKNOWN),
            correlations: matrix(n, n, |_, _| Span::ONE),
            ..self.clone()
        }
    }

    pub fn states(&self) -> usize {
        self.centre.len()
    }

    /// `factor' factor`.
    pub fn metric(&self) -> Matrix {
        product(&transposed(&self.factor), &self.factor)
    }

    /// Whether a variable is a state's offset, or none.
    pub fn is_offset(&self, key: Key) -> bool {
        usize::from(key) <= self.states()
    }

    /// An offset is the product of this with some vector of at most unit length.
    pub fn axis(&self, key: Key) -> &[Span] {
        &self.axes[usize::from(key) - 1]
    }

    /// The values of state `i`.
    pub fn span(&self, i: usize) -> Span {
        self.centres(i) + self.extents[i].either_sign()
    }

    /// Its values where its offset is zero.
    fn centres(&self, i: usize) -> Span {
        let moves = self.shifts[i].iter().zip(&self.parameters).map(|(&shift, span)| shift * span.radius.into());
        self.centre[i] + moves.map(Span::either_sign).sum()
    }

    /// The values of the terms of `polynomial` that are linear in the offsets, by Cauchy and Schwarz.
    pub fn linear_range(&self, polynomial: &Polynomial) -> Span {
        let terms = polynomial.terms().iter().filter(|(term, _)| term.degree() == 1 && self.is_offset(term.newest()));
        let along = |j: usize| terms.clone().map(|(term, c)| *c * self.axis(term.newest())[j]).sum();
        length((0..self.states()).map(along)).either_sign()
    }

    /// For a monomial of degree d >= 2 in the offsets: a factor K, and a weight for the square of each of its
    /// variables. The weighted sum Y of those squares is at most 1, and the monomial's size is at most K Y.
    ///
    /// Let g be the sum of a variable's correlations with the monomial's variables. By Gershgorin, the matrix of
    /// those correlations is at most diag(g), so the terms `y = u^2 / (g extent^2)` add up to at most 1. With exponents a,
    /// the inequality of the means bounds the product of `y^(a/2)` by that of `(a Y / d)^(a/2)`, and `Y^(d/2) <= Y`.
    pub fn peak(&self, monomial: &Monomial) -> (Span, Vec<(Key, Span)>) {
        let (mut factor, mut weights) = (Span::ONE, Vec::new());
        for (key, exponent) in monomial.powers() {
            let row = &self.correlations[usize::from(key) - 1];
            let g: Span = monomial.powers().map(|(other, _)| row[usize::from(other) - 1]).sum();
            let square = g * self.extents[usize::from(key) - 1].power(2);
            let share = Span::from(exponent as f64) * Span::from(monomial.degree() as f64).recip();
            factor = factor * (square * share).sqrt().power(exponent);
            weights.push((key, square.recip()));
        }
        (factor, weights)
    }

    /// The values of `|factor * vector|`.
    pub fn norm(&self, vector: &[Span]) -> Span {
        length(self.factor.iter().map(|row| dot(row, vector)))
    }

    /// At least a core's norm anywhere in this set, for the core's parameters.
    pub fn reach_in_core(&self, core: &Ellipsoid) -> Span {
        self.reach_in(&Self::of_core(core, 1.0), &core.parameters)
    }

    /// At least the norm of `other` anywhere in this set, with the parameters in these spans.
    pub fn reach_in(&self, other: &Self, parameters: &[Ball]) -> Span {
        // `|M|^2` is at most the row norm of `M'M`.
        let stretch = product(&other.factor, &self.axes);
        let widest = row_norm(&product(&transposed(&stretch), &stretch)).sqrt();
        // The centres differ by their gap in the middle of the spans, and by a slope for each parameter.
        let shift = |set: &Self, i: usize, j: usize| set.shifts[i].get(j).copied().unwrap_or(Span::ZERO);
        let (n, p) = (self.states(), parameters.len());
        let centre = |set: &Self, i: usize| {
            let moved =
                |j: usize| shift(set, i, j) * (Span::from(parameters[j].middle) - set.parameters[j].middle.into());
            set.centre[i] + (0..p).map(moved).sum()
        };
        let part = |i: usize, j: usize| match parameters.get(j) {
            Some(span) => (shift(self, i, j) - shift(other, i, j)) * span.radius.into(),
            None => centre(self, i) - centre(other, i),
        };
        let parts = product(&other.factor, &matrix(n, p + 1, part));
        widest + length(parts.iter().map(|row| row.iter().map(|part| part.abs()).sum()))
    }
}

fn length(vector: impl Iterator<Item = Span>) -> Span {
    vector.map(|entry| entry.power(2)).sum::<Span>().sqrt()
}
