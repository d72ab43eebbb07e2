//! Bounds the terms that a polynomial in the states has too many of, by quadratics.

use super::polynomial::{Key, Monomial, Polynomial};
use super::span::{Matrix, Span, dot, inverse, matrix, product, row_norm, transposed};
use super::sublevel::Sublevel;
use crate::enclosure::SLACK;
use std::collections::BTreeSet;

/// Terms in up to this many states are bounded together. The search over their sphere grows exponentially with it.
const MOST_STATES: usize = 5;
/// A term below this share of the largest is not worth that.
const SLIGHT: f64 = 1e-3;
/// That bound is this many times the largest value found.
const ROOM: f64 = 1.04;
/// The best quadratic on the rim alone is too large further in, so this share of it is taken.
const SHARE_OF_THE_RIM: f64 = 0.7;
/// The search gives up after so many cells.
const MOST_CELLS: usize = 1 << 19;

type Term = (Monomial, Span);

/// Quadratics below and above the sum of `terms`, each of degree two or more in the offsets, on the set.
pub fn term_by_term(set: &Sublevel, terms: &[Term]) -> [Polynomial; 2] {
    let mut bounds = [Vec::new(), Vec::new()];
    for (monomial, coefficient) in terms {
        // The term is `share * Y`.
        let (peak, weights) = set.peak(monomial);
        let is_even = monomial.powers().all(|(_, exponent)| exponent % 2 == 0);
        let share = *coefficient * if is_even { peak.hull(Span::ZERO) } else { peak.either_sign() };
        for (bound, end) in bounds.iter_mut().zip([share.low(), share.high()]) {
            bound.extend(weights.iter().map(|&(key, weight)| (Monomial::of([key; 2]), weight * end.into())));
        }
    }
    bounds.map(Polynomial::from_iter)
}

/// The same, with the largest terms bounded together, since they peak in different places. None if that would gain nothing.
pub fn together(set: &Sublevel, terms: &[Term]) -> Option<[Polynomial; 2]> {
    let size = |(monomial, coefficient): &Term| (set.peak(monomial).0.high() * coefficient.middle()).abs();
    let mut ranked = Vec::from_iter(terms.iter().map(|term| (size(term), *term)));
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (mut states, mut joint, mut others) = (BTreeSet::new(), Vec::new(), Vec::new());
    for &(size, (monomial, coefficient)) in &ranked {
        let wider = &states | &BTreeSet::from_iter(monomial.factors().iter().copied());
        let joins = size > SLIGHT * ranked[0].0
            && wider.len() <= MOST_STATES
            && coefficient.radius() < coefficient.middle().abs();
        let own = if joins { coefficient.middle() } else { 0.0 };
        if joins {
            states = wider;
            joint.push((monomial, own));
        }
        others.push((monomial, coefficient - own.into()));
    }
    (joint.len() > 1 || joint.first()?.0.degree() == 4).then_some(())?;

    // For any regular W, let `u = W p` on these states. Then `|p|^2 <= reach`, which this W makes about 1.
    let states = Vec::from_iter(states);
    let axes = Vec::from_iter(states.iter().map(|&key| set.axis(key).to_vec()));
    let w = root(&axes);
    let to_sphere = transposed(&inverse(&matrix(states.len(), states.len(), |i, j| w[j][i].into())));
    let whitened = product(&to_sphere, &axes);
    let reach = row_norm(&product(&whitened, &transposed(&whitened)));
    let place = |key: &Key| states.partition_point(|state| state < key);
    let peak = |terms: &mut dyn Iterator<Item = (Monomial, f64)>, degree| {
        let form = Vec::from_iter(terms.map(|(monomial, c)| (Vec::from_iter(monomial.factors().iter().map(place)), c)));
        if form.is_empty() { Some(Span::ZERO) } else { on_the_sphere(&form, degree, &w) }
    };
    let of_degree = |degree| joint.iter().copied().filter(move |(monomial, _)| monomial.degree() == degree);
    // Take any quadratic C from the quartic terms. With r and c for their values on the unit sphere, and t for `|p|^2`, that
    // leaves `t (t r - c)`. The bracket is linear in t, so it is largest at 0, or at `reach`.
    let middle = nearest_quadratic(set, of_degree(4), states.len());
    let [inner, outer] = [
        peak(&mut middle.iter().copied(), 2)?,
        peak(&mut of_degree(4).chain(middle.iter().map(|&(monomial, c)| (monomial, -c))), 4)?,
    ];
    let mut factor = inner.larger(outer + (reach - Span::ONE).abs() * (inner + outer));
    for degree in BTreeSet::from_iter(joint.iter().map(|(monomial, _)| monomial.degree()).filter(|&degree| degree != 4))
    {
        factor = factor + peak(&mut of_degree(degree), degree)? * reach.sqrt().power(degree - 2);
    }
    let offsets = Vec::from_iter(states.iter().copied().map(Polynomial::variable));
    let coordinates = to_sphere.iter().map(|row| Polynomial::combination(row.iter().copied().zip(&offsets)));
    let bound = &coordinates.map(|p| &p * &p).sum::<Polynomial>() * Span::from(factor.high());
    let [below, above] = term_by_term(set, &others);
    let middle = Polynomial::from_iter(middle.into_iter().map(|(monomial, c)| (monomial, c.into())));
    Some([&(&middle + &below) - &bound, &(&middle + &above) + &bound])
}

/// Roughly that to a quartic form in so many `states`, over the ellipsoid. It is a multiple of the form's Laplacian in radii.
fn nearest_quadratic(
    set: &Sublevel,
    form: impl Iterator<Item = (Monomial, f64)>,
    states: usize,
) -> Vec<(Monomial, f64)> {
    let share = Span::from(SHARE_OF_THE_RIM / (states + 4) as f64);
    let mut terms = Vec::new();
    for (monomial, c) in form {
        for (i, j) in (0..4).flat_map(|i| (0..i).map(move |j| (i, j))) {
            let [a, b] = [i, j].map(|place| set.axis(monomial.factors()[place]));
            terms.push((monomial.without(i).without(j), dot(a, b) * share * c.into()));
        }
    }
    Polynomial::from_iter(terms)
        .terms()
        .iter()
        .map(|(monomial, c)| (*monomial, c.middle()))
        .filter(|(_, c)| *c != 0.0)
        .collect()
}

/// Roughly, the lower triangular W for which `W W'` is `axes axes'`.
fn root(axes: &Matrix) -> Vec<[f64; MOST_STATES]> {
    let mut w = vec![[0.0; MOST_STATES]; axes.len()];
    for (i, j) in (0..axes.len()).flat_map(|i| (0..=i).map(move |j| (i, j))) {
        let left = dot(&axes[i], &axes[j]).middle() - (0..j).map(|k| w[i][k] * w[j][k]).sum::<f64>();
        w[i][j] = if i == j { left.sqrt() } else { left / w[j][j] };
    }
    w
}

/// A bound on the size of a form of this degree in `W p`, where `|p| = 1`. Each term has its factors' indices, and its coefficient.
/// One with two factors fewer is made up to the degree by `|p|^2`.
///
/// Let the greatest size be M. Along a great circle the form is a trigonometric polynomial, whose second derivative is at most
/// `degree^2 M` by Bernstein's inequality. So at an angle a from the peak its size is at least `M (1 - (degree a)^2 / 2)`.
/// The peak or its opposite points through a face of the cube where some coordinate is 1, and those faces are covered by cells.
fn on_the_sphere(form: &[(Vec<usize>, f64)], degree: usize, w: &[[f64; MOST_STATES]]) -> Option<Span> {
    let at = |u: [f64; MOST_STATES], square: f64, sign: fn(f64) -> f64| -> f64 {
        let first = |factors: &[usize], c: f64| if factors.len() < degree { sign(c) * square } else { sign(c) };
        form.iter().map(|(factors, c)| factors.iter().fold(first(factors, *c), |term, &i| term * u[i])).sum()
    };
    let image = |row: &dyn Fn(&[f64; MOST_STATES]) -> f64| std::array::from_fn(|i| w.get(i).map_or(0.0, row));
    // The rounding at any point of the cube is relative to this. With moderate numbers, what underflows is far less than that.
    let scale = at(image(&|row| row.iter().map(|x| x.abs()).sum()), w.len() as f64, f64::abs);
    let is_moderate = |x: f64| (1e-40..1e40).contains(&x.abs());
    (is_moderate(scale) && (0..w.len()).all(|i| is_moderate(w[i][i]) && w[i].iter().all(|x| x.abs() < 1e40)))
        .then_some(())?;
    let face = |axis: usize| (axis, std::array::from_fn::<f64, MOST_STATES, _>(|i| f64::from(i == axis)));
    let (mut cells, mut half, mut largest, mut examined) = (Vec::from_iter((0..w.len()).map(face)), 1.0, 0f64, 0);
    while !cells.is_empty() {
        examined += cells.len();
        (examined <= MOST_CELLS).then_some(())?;
        let (diagonal, mut bounds) = (half * half * (w.len() - 1) as f64, Vec::new());
        for (_, p) in &cells {
            let (u, square) =
                (image(&|row| row.iter().zip(p).map(|(a, b)| a * b).sum()), p.iter().map(|x| x * x).sum::<f64>());
            let size =
                (at(u, square, |c| c).abs() + scale * SLACK) / (0..degree).fold(1.0, |power, _| power * square).sqrt();
            // An angle is at most its tangent.
            let share = 1.0 - 0.5 * (degree * degree) as f64 * diagonal / (square - diagonal).max(0.0);
            largest = largest.max(size);
            bounds.push(if share > 0.1 { size / share } else { f64::INFINITY });
        }
        half /= 2.0;
        let open = cells.iter().zip(bounds).filter(|(_, bound)| *bound > ROOM * largest);
        let parts = |(&(axis, p), _): (&(usize, [f64; MOST_STATES]), f64)| {
            let corners = (0..1usize << w.len()).filter(move |bits| bits >> axis & 1 == 0);
            let offset =
                move |bits: usize, i: usize| if i == axis || i >= w.len() { 0.0 } else { [-half, half][bits >> i & 1] };
            corners.map(move |bits| (axis, std::array::from_fn(|i| p[i] + offset(bits, i))))
        };
        cells = open.flat_map(parts).collect();
    }
    Some((ROOM * largest * (1.0 + SLACK)).into())
}
