//! Turns and shears the axes of boxes, so that neurons see little of each box.
//!
//! A neuron's sum reaches as far over a box as its slopes along the box's sides add up to, and its remainder goes as
//! the cube of that. Boxes that are equally round differ in this by a factor of two or more.

use crate::region::Axes;

/// The sizes of the moves that are tried, and how often they are gone through. More passes found nothing better.
const STEPS: [f64; 6] = [0.8, 0.4, 0.2, 0.1, 0.05, 0.025];
const PASSES: usize = 3;

/// The axes whose coordinates are the rows of an upper triangular `factor`.
pub fn along(factor: Vec<Vec<f64>>) -> Axes {
    let n = factor.len();
    let solve = |j: usize| {
        let mut edge = vec![0.0; n];
        for (i, row) in factor.iter().enumerate().rev() {
            edge[i] = (f64::from(i == j) - dot(row, &edge)) / row[i];
        }
        edge
    };
    Axes { edges: (0..n).map(solve).collect(), coordinates: factor }
}

/// Lowers the sum of the cubed reaches of some functions with these `slopes`, by moves of two edges that keep a box's
/// volume. It uses only operations that every platform rounds alike, since the pieces of a proof must share their axes.
pub fn turned(mut axes: Axes, slopes: &[Vec<f64>]) -> Axes {
    let n = axes.edges.len();
    let mut seen: Vec<Vec<f64>> =
        axes.edges.iter().map(|edge| slopes.iter().map(|slope| dot(slope, edge)).collect()).collect();
    let pairs = (0..n).flat_map(|i| (0..n).filter(move |&j| j != i).map(move |j| [i, j]));
    for step in STEPS.repeat(PASSES) {
        let cosine = 1.0 / (1.0 + step * step).sqrt();
        let turn = [cosine, cosine * step, -cosine * step, cosine];
        let moves = [turn, [1.0, step, 0.0, 1.0], [1.0, -step, 0.0, 1.0], [1.0 + step, 0.0, 0.0, 1.0 / (1.0 + step)]];
        for [i, j] in pairs.clone() {
            let of_others = |k: usize| (0..n).filter(|&l| l != i && l != j).map(|l| seen[l][k].abs()).sum::<f64>();
            let others: Vec<_> = (0..slopes.len()).map(of_others).collect();
            let cost = |[a, b, c, d]: [f64; 4]| {
                let terms = seen[i].iter().zip(&seen[j]).zip(&others);
                let reaches = terms.map(|((x, y), rest)| rest + (a * x + b * y).abs() + (c * x + d * y).abs());
                reaches.map(|reach| reach * reach * reach).sum::<f64>()
            };
            let costs = [[1.0, 0.0, 0.0, 1.0]].into_iter().chain(moves).map(|each| (cost(each), each));
            if let Some((_, [a, b, c, d])) = costs.min_by(|x, y| x.0.total_cmp(&y.0)) {
                mix(&mut seen, [i, j], [a, b, c, d]);
                mix(&mut axes.edges, [i, j], [a, b, c, d]);
                mix(&mut axes.coordinates, [i, j], [d, -c, -b, a]);
            }
        }
    }
    axes
}

fn mix(vectors: &mut [Vec<f64>], pair: [usize; 2], [a, b, c, d]: [f64; 4]) {
    let [first, second] = vectors.get_disjoint_mut(pair).expect("the two edges differ");
    for (x, y) in first.iter_mut().zip(second) {
        (*x, *y) = (a * *x + b * *y, c * *x + d * *y);
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
