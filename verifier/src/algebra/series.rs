//! Taylor polynomials of a smooth function, whose last coefficient is an interval that makes them exact.

use super::span::{Span, dot};
use crate::graph::{Binary, Graph, Node, Unary};

/// Each side of the argument's range is cut into this many cells.
const CELLS: usize = 96;

/// A smooth function of one argument.
#[derive(Clone, Copy)]
pub enum Function {
    Reciprocal,
    Other(Unary),
}

impl Function {
    pub fn of(self, x: Span) -> Span {
        match self {
            Self::Reciprocal => x.recip(),
            Self::Other(operation) => x.unary(operation),
        }
    }

    /// For each degree p from 1 to `most`, the coefficients c of `f(centre + d) = c[0] + ... + c[p] d^p`, for every d in
    /// `offsets`. Where f is not that smooth, `c[p]` is unknown.
    pub fn series(self, centre: f64, offsets: Span, most: usize) -> Vec<Vec<Span>> {
        let mut graph = Graph::default();
        let (x, one) = (graph.push(Node::State(0)), graph.integer(1));
        let mut orders = vec![match self {
            Self::Reciprocal => graph.binary(Binary::Div, one, x),
            Self::Other(operation) => graph.unary(operation, x),
        }];
        for order in 0..most {
            orders.extend(graph.derivatives(&[orders[order]], |_| Some(one)));
        }
        let derivatives = |offset: Span| {
            let values = Span::of_graph(&graph, &orders, |_| Span::from(centre) + offset);
            let scaled = values.iter().zip([1.0, 1.0, 2.0, 6.0]);
            // A derivative's formula may have a value where the function has none.
            Vec::from_iter(
                scaled.map(|(&value, factorial)| value * Span::from(factorial).recip() + values[0] * Span::ZERO),
            )
        };
        let at_centre = derivatives(Span::ZERO);
        let sides = [offsets.low(), offsets.high()].map(|end| {
            let step = Span::from(end) * Span::from(CELLS as f64).recip();
            Vec::from_iter((0..CELLS).map(|cell| derivatives(step * Span::new(cell as f64, cell as f64 + 1.0))))
        });
        let last = |p: usize| sides.iter().map(|cells| means(cells, p)).fold(at_centre[p], Span::hull);
        (1..=most).map(|p| [&at_centre[..p], &[last(p)]].concat()).collect()
    }
}

/// By Taylor's theorem, `c[p]` is the mean of `f^(p)(centre + t d) / p!` over t from 0 to 1, with weight `p (1 - t)^(p - 1)`.
///
/// For d in cell m - 1, and t from i / m to (i + 1) / m, the point `t d` is in cell i or the one before.
fn means(cells: &[Vec<Span>], p: usize) -> Span {
    // With k = m - 1 - i, the weight of such a stretch is `((k + 1)^p - k^p) / m^p`. These are the sums with weights 1, k and k^2.
    let (mut sums, mut all) = ([Span::ZERO; 3], cells[0][p]);
    for m in 1..=CELLS {
        let [plain, once, twice] = sums;
        sums = [plain + cells[m - 1][p].hull(cells[m.max(2) - 2][p]), once + plain, twice + once + once + plain];
        let binomials = [[1.0, 0.0, 0.0], [1.0, 2.0, 0.0], [1.0, 3.0, 3.0f64]][p - 1].map(Span::from);
        all = all.hull(dot(&sums, &binomials) * Span::from(m as f64).power(p).recip());
    }
    all
}
