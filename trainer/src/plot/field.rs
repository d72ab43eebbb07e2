//! Values on a grid over a plane of the state space, and their contours.

use super::axis::Axis;
use super::error::PlotError;
use crate::simulate::Plant;
use contour::ContourBuilder;
use rayon::prelude::*;
use roacert_verifier::system::System;

/// A position in a panel: both coordinates run from 0 to 1, with y upward.
pub(super) type Point = [f64; 2];

/// The pieces of a set: each a closed rim, then its holes.
pub(super) type Region = Vec<Vec<Vec<Point>>>;

/// The most nodes along a side of a grid: more than a panel has pixels.
const MOST_NODES: usize = 2048;

/// The plane of two states, with the others fixed.
#[derive(Clone, Debug)]
pub struct Slice {
    /// The indices of the horizontal and the vertical state.
    pub states: [usize; 2],
    /// Their axes.
    pub axes: [Axis; 2],
    /// A whole state in the plane.
    pub through: Vec<f64>,
}

impl Slice {
    /// The plane of `states` that holds the state `through`, over their ranges.
    pub fn new(system: &System, states: [usize; 2], through: &[f64]) -> Self {
        Self { states, axes: states.map(|index| Axis::of_state(system, index)), through: through.into() }
    }

    /// The states of a grid of `size` by `size`, corners included, as one flat list in the
    /// order that [`Field::new`] takes. It is empty for an unusable slice or size.
    pub fn grid(&self, size: usize) -> Vec<f64> {
        let nodes = self.check(size).map_or(0, |()| size * size);
        (0..nodes).flat_map(|node| self.state(node_point(node, size))).collect()
    }

    /// `value` on a grid of `size` by `size`; NaN where it is undefined.
    pub fn field(&self, size: usize, value: impl Fn(&[f64]) -> f64 + Sync) -> Field {
        if let Err(flaw) = self.check(size) {
            return Field::flawed(flaw);
        }
        Field::new(size, (0..size * size).into_par_iter().map(|i| value(&self.state(node_point(i, size)))).collect())
    }

    fn check(&self, size: usize) -> Result<(), PlotError> {
        check_plane(self.states, self.through.len()).and(check_size(size))
    }

    /// The set where `holds` says yes, of each state in a flat list. The test may be costly, so it runs
    /// on a grid of `size` by `size`, and then only to bisect the grid's edges that the rim crosses.
    pub(super) fn region(&self, size: usize, holds: impl Fn(&[f64]) -> Vec<bool>) -> Region {
        const HALVINGS: usize = 6;
        let inside = holds(&self.grid(size));
        let mut region = Field::new(size, inside.iter().map(|&inside| f64::from(inside)).collect()).at_least(0.5);
        // Each vertex is in the middle of an edge, or on a node where the set meets the panel's side.
        let ends = |vertex: &Point| {
            let [a, b] = [-0.25, 0.25].map(|shift| vertex.map(|x| (x * (size - 1) as f64 + shift).round() as usize));
            let [a, b] = [a, b].map(|[column, row]| row * size + column);
            if inside[a] { [a, b] } else { [b, a] }.map(|node| node_point(node, size))
        };
        let mut brackets: Vec<[Point; 2]> = region.iter().flatten().flatten().map(ends).collect();
        let middle = |[inner, outer]: [Point; 2]| [0, 1].map(|i| (inner[i] + outer[i]) / 2.0);
        for _ in 0..HALVINGS {
            let answers = holds(&brackets.iter().flat_map(|&bracket| self.state(middle(bracket))).collect::<Vec<_>>());
            for (bracket, inside) in brackets.iter_mut().zip(answers) {
                bracket[usize::from(!inside)] = middle(*bracket);
            }
        }
        region.iter_mut().flatten().flatten().zip(brackets).for_each(|(vertex, bracket)| *vertex = middle(bracket));
        region
    }

    fn state(&self, point: Point) -> Vec<f64> {
        let mut state = self.through.clone();
        for ((&index, axis), fraction) in self.states.iter().zip(&self.axes).zip(point) {
            state[index] = axis.at(fraction);
        }
        state
    }
}

impl Plant {
    /// The rates (or steps) of a slice's two states, in the middle of the parameter ranges, for
    /// [`Panel::flow`](super::Panel::flow).
    pub fn rate_fields(&self, slice: &Slice, size: usize) -> [Field; 2] {
        if let Err(flaw) = check_length(slice.through.len(), self.states()).and(slice.check(size)) {
            return [flaw.clone(), flaw].map(Field::flawed);
        }
        let motions = self.motions(&self.points(&slice.grid(size), &self.middle_parameters())).values;
        slice.states.map(|state| Field::new(size, motions.chunks(self.states()).map(|motion| motion[state]).collect()))
    }
}

pub(super) fn check_plane(states @ [x, y]: [usize; 2], count: usize) -> Result<(), PlotError> {
    if x != y && x.max(y) < count { Ok(()) } else { Err(PlotError::Plane { states, count }) }
}

pub(super) fn check_length(given: usize, wanted: usize) -> Result<(), PlotError> {
    if given == wanted { Ok(()) } else { Err(PlotError::StateLength { given, wanted }) }
}

fn check_size(size: usize) -> Result<(), PlotError> {
    if (2..=MOST_NODES).contains(&size) { Ok(()) } else { Err(PlotError::GridSize { size, most: MOST_NODES }) }
}

fn node_point(node: usize, size: usize) -> Point {
    [node % size, node / size].map(|i| i as f64 / (size - 1) as f64)
}

/// A function's values on a square grid over a panel.
#[derive(Clone, Debug)]
pub struct Field {
    size: usize,
    values: Vec<f64>,
    /// Why it has no values, and can't be drawn.
    pub(super) flaw: Option<PlotError>,
}

impl Field {
    /// `values` holds `size` rows of `size`, from the lower left corner, with x varying fastest.
    /// `size` is from 2 to 2,048. Otherwise the field is empty, and a figure that draws it is refused.
    pub fn new(size: usize, values: Vec<f64>) -> Self {
        match check_size(size) {
            Err(flaw) => Self::flawed(flaw),
            Ok(()) if values.len() != size * size => {
                Self::flawed(PlotError::FieldLength { size, values: values.len() })
            }
            Ok(()) => Self { size, values, flaw: None },
        }
    }

    fn flawed(flaw: PlotError) -> Self {
        Self { size: 0, values: Vec::new(), flaw: Some(flaw) }
    }

    /// The values in the order of [`new`](Self::new).
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The value that this `share` of the finite values lie below; NaN if there is none.
    pub fn quantile(&self, share: f64) -> f64 {
        let mut finite: Vec<f64> = self.values.iter().copied().filter(|value| value.is_finite()).collect();
        let Some(last) = finite.len().checked_sub(1) else { return f64::NAN };
        *finite.select_nth_unstable_by(((share * last as f64) as usize).min(last), f64::total_cmp).1
    }

    /// The field with `change` applied to each value.
    pub fn map(&self, change: impl Fn(f64) -> f64) -> Self {
        Self {
            size: self.size,
            values: self.values.iter().map(|&value| change(value)).collect(),
            flaw: self.flaw.clone(),
        }
    }

    /// Interpolates bilinearly.
    pub(super) fn at(&self, point: Point) -> f64 {
        let [(column, s), (row, t)] = point.map(|fraction| {
            let position = fraction * (self.size - 1) as f64;
            let cell = (position as usize).min(self.size - 2);
            (cell, position - cell as f64)
        });
        let along = |row: usize| {
            let left = row * self.size + column;
            (1.0 - s) * self.values[left] + s * self.values[left + 1]
        };
        (1.0 - t) * along(row) + t * along(row + 1)
    }

    /// The set where the field is at least `level`.
    pub(super) fn at_least(&self, level: f64) -> Region {
        // The library interpolates between neighbours, so an undefined value must be a finite one outside the set.
        const FAR: f64 = 1e150;
        let finite = self.map(|value| if value.is_nan() { -FAR } else { value.clamp(-FAR, FAR) });
        let builder = ContourBuilder::new(self.size, self.size, true);
        let contours = builder.contours(&finite.values, &[level.clamp(-FAR / 2.0, FAR)]).unwrap_or_default();
        // It puts node i at i + 0.5, and closes a set half a cell beyond the grid.
        let fraction = |position: f64| ((position - 0.5) / (self.size - 1) as f64).clamp(0.0, 1.0);
        let polygons = contours.iter().flat_map(|contour| contour.geometry());
        let pieces = polygons.map(|polygon| {
            let rings = [polygon.exterior()].into_iter().chain(polygon.interiors());
            rings.map(|ring| ring.coords().map(|c| [fraction(c.x), fraction(c.y)]).collect()).collect()
        });
        pieces.collect()
    }
}
