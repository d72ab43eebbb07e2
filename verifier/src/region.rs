//! The regions that obligations range over: the ranges, their faces, and ellipsoids.

use crate::certificate::Core;
use crate::enclosure::chart::{Chart, Form, widened};
use crate::enclosure::interval::Ball;
use crate::enclosure::tape::Tape;
use crate::graph::Id;
use crate::system::System;

/// A system's exact range ends and period, enclosed.
#[derive(Clone, Debug)]
pub struct Ranges {
    /// The low and high end for each state.
    pub states: Vec<[Ball; 2]>,
    /// For each ranged parameter, a span that covers its range.
    pub parameters: Vec<Ball>,
    /// The sampling period.
    pub period: Option<Ball>,
}

impl Ranges {
    /// None unless every range is certainly a proper one, and the period positive.
    pub fn new(system: &System) -> Option<Self> {
        let ends = |range: [Id; 2]| {
            let [low, high] = range.map(|end| Tape::constant(&system.graph, end));
            low.zip(high).filter(|(low, high)| low.high() < high.low()).map(<[Ball; 2]>::from)
        };
        Some(Self {
            states: system.states.iter().map(|state| ends(state.range)).collect::<Option<_>>()?,
            parameters: system.ranged.iter().map(|ranged| ends(ranged.range).map(span)).collect::<Option<_>>()?,
            period: match &system.sampling {
                Some(sampling) => {
                    Some(Tape::constant(&system.graph, sampling.period).filter(|period| period.low() > 0.0)?)
                }
                None => None,
            },
        })
    }

    /// The widest f32 ranges that certainly lie within the exact ones.
    pub fn inner(&self) -> Vec<[f32; 2]> {
        self.states.iter().map(|[low, high]| [round_up(low.high()), -round_up(-high.low())]).collect()
    }

    /// Spans that cover part `index` of the parameter ranges, when each is cut into `parts`.
    pub fn part(&self, parts: &[u8], mut index: usize) -> Vec<Ball> {
        let cut = |(whole, &count): (&Ball, &u8)| {
            let (place, count) = (index % usize::from(count), usize::from(count));
            index /= count;
            // Neighbours compute their common end alike, so no value falls between them.
            let end = |k: usize| whole.low() + (whole.high() - whole.low()) * (k as f64 / count as f64);
            Ball::spanning(end(place), if place + 1 == count { whole.high() } else { end(place + 1) })
        };
        self.parameters.iter().zip(parts).map(cut).collect()
    }

    /// The ranges, or their face where one state is at an end (0 low, 1 high), for `parameters`.
    ///
    /// With a `shear`, a matrix over the other states of which only the upper triangle is read, boxes lie
    /// along its rows. The cube then overshoots the ranges, which become the chart's limits.
    pub fn chart(&self, parameters: &[Ball], face: Option<(usize, usize)>, shear: Option<&[Vec<f64>]>) -> Chart {
        let free: Vec<_> = (0..self.states.len()).filter(|&i| face.is_none_or(|(fixed, _)| fixed != i)).collect();
        let dimension = free.len() + parameters.len();
        let spans: Vec<_> = free.iter().map(|&i| span(self.states[i])).collect();
        let entry = |i: usize, j: usize| shear.filter(|_| j >= i).map_or(f64::from(i == j), |shear| shear[i][j]);
        let rows: Vec<Vec<f64>> = (0..free.len()).map(|i| (0..free.len()).map(|j| entry(i, j)).collect()).collect();

        // Each row times (x - middle) is within its reach, so the cube's image covers the ranges.
        let offsets: Vec<_> =
            spans.iter().enumerate().map(|(i, s)| Form::spanning(dimension, i, Ball { middle: 0.0, ..*s })).collect();
        let reach = |row: &Vec<f64>| Ball { middle: 0.0, radius: Form::dot(0.0, row, &offsets).reach() };
        let sheared = rows.iter().enumerate().map(|(i, row)| Form::spanning(dimension, i, reach(row))).collect();
        let placed = Form::solve(&rows, sheared).into_iter().zip(&spans);
        let mut states: Vec<_> = placed.map(|(offset, span)| offset.scaled(1.0, Ball::exact(span.middle))).collect();

        let limited = free.iter().zip(&states).filter(|_| shear.is_some());
        let limits = limited.flat_map(|(&i, state)| self.excesses(i, state)).collect();
        if let Some((fixed, end)) = face {
            states.insert(fixed, Form::constant(dimension, self.states[fixed][end]));
        }
        Chart { dimension, states, parameters: parameter_forms(dimension, parameters), limits }
    }

    /// How far `value` is below state `i`'s range, and how far above it.
    pub fn excesses(&self, i: usize, value: &Form) -> [Form; 2] {
        let [low, high] = self.states[i];
        [value.scaled(-1.0, low), value.scaled(1.0, Ball { middle: -high.middle, ..high })]
    }
}

/// The least f32 that is at least `value`.
pub fn round_up(value: f64) -> f32 {
    let nearest = value as f32;
    if f64::from(nearest) < value { nearest.next_up() } else { nearest }
}

fn span([low, high]: [Ball; 2]) -> Ball {
    Ball::spanning(low.low(), high.high())
}

/// Parameters take the cube's last coordinates.
fn parameter_forms(dimension: usize, spans: &[Ball]) -> Vec<Form> {
    spans.iter().enumerate().map(|(j, &span)| Form::spanning(dimension, dimension - spans.len() + j, span)).collect()
}

/// The set `|factor * (x - centre - sum of t[j] * shifts[j])| <= radius`, where `t[j]` runs from -1 to
/// 1 over `parameters[j]`.
#[derive(Clone, Debug)]
pub struct Ellipsoid {
    /// The centre in the middle of the parameters' spans.
    pub centre: Vec<f64>,
    /// How far it moves with each parameter.
    pub shifts: Vec<Vec<f64>>,
    /// Upper triangular. A zero on its diagonal makes its chart unbounded, so nothing is proved.
    pub factor: Vec<Vec<f64>>,
    /// The radius in the factor's norm.
    pub radius: f64,
    /// The parameters' spans.
    pub parameters: Vec<Ball>,
}

impl Ellipsoid {
    /// A core, for its part of the parameter ranges.
    pub fn of_core(core: &Core, parameters: Vec<Ball>) -> Self {
        let centre = core.centre.iter().copied().map(f64::from).collect();
        Self { centre, shifts: widened(&core.shifts), factor: widened(&core.factor), radius: 1.0, parameters }
    }

    /// The centre, on a cube whose last coordinates are the `t[j]`.
    fn centre_forms(&self, dimension: usize) -> Vec<Form> {
        let centre = |(i, &middle): (usize, &f64)| {
            let still = std::iter::repeat_n(0.0, dimension - self.shifts.len());
            Form {
                constant: Ball::exact(middle),
                weights: still.chain(self.shifts.iter().map(|shift| shift[i])).collect(),
            }
        };
        self.centre.iter().enumerate().map(centre).collect()
    }

    /// The centre alone, over the parameters.
    pub fn centre_chart(&self) -> Chart {
        let dimension = self.parameters.len();
        let parameters = parameter_forms(dimension, &self.parameters);
        Chart { dimension, states: self.centre_forms(dimension), parameters, limits: Vec::new() }
    }

    /// A chart whose first coordinates are `factor * (x - centre) / radius`: the ellipsoid is their unit ball.
    pub fn chart(&self) -> Chart {
        let (n, dimension) = (self.centre.len(), self.centre.len() + self.parameters.len());
        let axes = (0..n).map(|i| Form::spanning(dimension, i, Ball { middle: 0.0, radius: self.radius })).collect();
        let terms = Form::solve(&self.factor, axes).into_iter().zip(self.centre_forms(dimension));
        let states = terms.map(|(offset, centre)| Form::dot(0.0, &[1.0, 1.0], &[offset, centre])).collect();
        Chart { dimension, states, parameters: parameter_forms(dimension, &self.parameters), limits: Vec::new() }
    }

    /// `factor * (x - centre)` on a chart over the same parameters.
    pub fn coordinates(&self, chart: &Chart) -> Vec<Form> {
        let terms = chart.states.iter().cloned().zip(self.centre_forms(chart.dimension));
        let offsets: Vec<_> = terms.map(|(state, centre)| Form::dot(0.0, &[1.0, -1.0], &[state, centre])).collect();
        self.factor.iter().map(|row| Form::dot(0.0, row, &offsets)).collect()
    }

    /// Column `j` of the factor's inverse, as constants.
    pub fn axis(&self, j: usize, dimension: usize) -> Vec<Form> {
        let unit = (0..self.centre.len()).map(|i| Form::constant(dimension, Ball::exact(f64::from(i == j))));
        Form::solve(&self.factor, unit.collect())
    }
}
