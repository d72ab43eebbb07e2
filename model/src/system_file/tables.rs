//! Lookup tables with linear interpolation, as one line and a hinge for each breakpoint at which the slope changes.

use super::array::{Array, elementwise};
use super::draft::Draft;
use crate::graph::{Binary, Id, Unary};
use num_rational::BigRational;
use num_traits::Zero;

/// Irrational breakpoints are compared as floats, and must differ by this share, which is far above their rounding.
const LEAST_SPACING: f64 = 1e-9;
/// Exact arithmetic on an entry takes about as long as making this many nodes.
const WORK_PER_ENTRY: usize = 64;

/// What a table gives beyond its first and last breakpoints.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Beyond {
    /// The value at the nearer end.
    Held,
    /// The line of the nearer segment.
    Extended,
    Undefined,
}

pub(super) fn table_1d(
    draft: &mut Draft,
    at: &Array,
    breakpoints: &Array,
    values: &Array,
    beyond: Beyond,
) -> Result<Array, String> {
    let (breakpoints, values) = (checked(draft, breakpoints)?, values.line("the values of this table")?);
    if values.len() != breakpoints.len() {
        return Err(format!("this table has {} breakpoints, but {} values", breakpoints.len(), values.len()));
    }
    draft.spend(WORK_PER_ENTRY * values.len())?;
    let axis = Axis::new(draft, breakpoints, beyond, 1, |_, i| values[i]);
    elementwise(draft, std::slice::from_ref(at), |draft, at| Ok(axis.interpolate(draft, at[0], |_, i| values[i])))
}

/// `values` has a row for each of the first breakpoints, and a column for each of the second.
pub(super) fn table_2d(
    draft: &mut Draft,
    at: &[Array; 2],
    breakpoints: [&Array; 2],
    values: &Array,
    beyond: Beyond,
) -> Result<Array, String> {
    let (down, across) = (checked(draft, breakpoints[0])?, checked(draft, breakpoints[1])?);
    let (rows, columns) = (down.len(), across.len());
    if values.shape.size() != (rows, columns) {
        let found = values.shape;
        return Err(format!("these breakpoints need a {rows} by {columns} matrix of values, not {found}"));
    }
    draft.spend(WORK_PER_ENTRY * values.ids.len())?;
    let value = |row: usize, column: usize| values.ids[row * columns + column];
    let down = Axis::new(draft, down, beyond, columns, |column, row| value(row, column));
    let across = Axis::new(draft, across, beyond, rows, value);
    elementwise(draft, at, |draft, at| {
        let along_row = |draft: &mut Draft, row| across.interpolate(draft, at[1], |_, column| value(row, column));
        Ok(down.interpolate(draft, at[0], along_row))
    })
}

fn checked<'a>(draft: &mut Draft, breakpoints: &'a Array) -> Result<&'a [Id], String> {
    let ids = breakpoints.line("the breakpoints of a table")?;
    if ids.len() < 2 {
        return Err("a table needs at least two breakpoints; check the order of the arguments".into());
    } else if ids.iter().any(|&id| !draft.approximate(id).is_finite()) {
        return Err("the breakpoints of a table must be finite constants; check the order of the arguments".into());
    }
    for pair in ids.windows(2) {
        let [low, high] = [pair[0], pair[1]].map(|id| draft.approximate(id));
        let increases = match (draft.exact(pair[0]).cloned(), draft.exact(pair[1])) {
            (Some(low), Some(high)) => low < *high,
            _ => high - low > LEAST_SPACING * low.abs().max(high.abs()),
        };
        if !increases {
            return Err(format!("the breakpoints of a table must increase, but {low} is followed by {high}"));
        }
    }
    Ok(ids)
}

/// One dimension of a table.
struct Axis<'a> {
    breakpoints: &'a [Id],
    /// The breakpoints that matter: at least two.
    kept: Vec<usize>,
    beyond: Beyond,
}

impl<'a> Axis<'a> {
    /// Each corner costs the proof, so a breakpoint goes where exact arithmetic shows that none of the
    /// `lines` bends at it. `value` takes a line and a breakpoint.
    fn new(
        draft: &mut Draft,
        breakpoints: &'a [Id],
        beyond: Beyond,
        lines: usize,
        value: impl Fn(usize, usize) -> Id,
    ) -> Self {
        let last = breakpoints.len() - 1;
        let mut bends = vec![false; last + 1];
        for line in 0..lines {
            let mut rise = |low: Id, high: Id| Some(-(draft.exact(low)?.clone() - draft.exact(high)?));
            let slope = |i: usize| match rise(value(line, i), value(line, i + 1))? {
                flat if flat.is_zero() => Some(flat),
                height => Some(height / rise(breakpoints[i], breakpoints[i + 1])?),
            };
            // Any other end always stays, as does a breakpoint beside an unknown slope.
            let outside = (beyond == Beyond::Held).then(BigRational::zero);
            let slopes: Vec<_> = [outside.clone()].into_iter().chain((0..last).map(slope)).chain([outside]).collect();
            for (bends, pair) in bends.iter_mut().zip(slopes.windows(2)) {
                *bends |= pair[0].is_none() || pair[0] != pair[1];
            }
        }
        let kept: Vec<usize> = (0..=last).filter(|&i| bends[i]).collect();
        Self { breakpoints, kept: if kept.len() < 2 { vec![0, last] } else { kept }, beyond }
    }

    /// Starts from the line of the segment at 0, where a loop usually rests, so that every hinge is exactly 0 there.
    /// Beyond each further breakpoint, a hinge adds the change of slope.
    fn interpolate(&self, draft: &mut Draft, at: Id, mut value: impl FnMut(&mut Draft, usize) -> Id) -> Id {
        let xs: Vec<Id> = self.kept.iter().map(|&i| self.breakpoints[i]).collect();
        let ys: Vec<Id> = self.kept.iter().map(|&i| value(draft, i)).collect();
        let last = xs.len() - 1;
        let slope = |i: usize| {
            let [rise, run] = [&ys, &xs].map(|all| draft.binary(Binary::Sub, all[i + 1], all[i]));
            draft.binary(Binary::Div, rise, run)
        };
        let slopes: Vec<Id> = (0..last).map(slope).collect();
        let x = if self.beyond == Beyond::Held {
            let raised = draft.binary(Binary::Max, at, xs[0]);
            draft.binary(Binary::Min, raised, xs[last])
        } else {
            at
        };
        let anchor = xs[1..last].iter().take_while(|&&id| draft.approximate(id) <= 0.0).count();
        let offset = draft.binary(Binary::Sub, x, xs[anchor]);
        let mut terms = vec![(slopes[anchor], offset)];
        for i in 1..last {
            let [from, to] = if i > anchor { [xs[i], x] } else { [x, xs[i]] };
            let (past, zero) = (draft.binary(Binary::Sub, to, from), draft.integer(0));
            terms.push((draft.binary(Binary::Sub, slopes[i], slopes[i - 1]), draft.binary(Binary::Max, past, zero)));
        }
        let change = draft.sum_of_products(terms.into_iter());
        let sum = draft.binary(Binary::Add, ys[anchor], change);
        if self.beyond != Beyond::Undefined {
            return sum;
        }
        let [above, below] = [[at, xs[0]], [xs[last], at]].map(|[high, low]| draft.binary(Binary::Sub, high, low));
        let within = draft.binary(Binary::Mul, above, below);
        let root = draft.unary(Unary::Sqrt, within);
        draft.where_defined(sum, root)
    }
}
