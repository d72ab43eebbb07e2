//! The regions that obligations range over: the ranges, their faces, and ellipsoids.

use crate::certificate::Core;
use crate::enclosure::chart::{Chart, Form, widened};
use crate::enclosure::interval::Ball;
use crate::enclosure::tape::Tape;
use crate::graph::Id;
use crate::system::{Ranged, System};

/// A system's exact range ends and period, enclosed.
#[derive(Clone, Debug)]
pub struct Ranges {
    /// The low and high end for each state but the setpoints.
    pub states: Vec<[Ball; 2]>,
    /// The same for each setpoint.
    pub setpoints: Vec<[Ball; 2]>,
    /// For each setpoint and then each ranged parameter, a span that covers its range.
    pub parameters: Vec<Ball>,
    /// The same for each disturbance and error.
    pub disturbances: Vec<Ball>,
    /// The sampling period.
    pub period: Option<Ball>,
}

impl Ranges {
    /// None unless every range is certainly a proper one, and the period positive.
    pub fn new(system: &System) -> Option<Self> {
        let ends = |range: [Id; 2]| {
            let [low, high] = range.map(|end| Tape::constant(&system.graph, end));
            low.zip(high).filter(|(low, high)| low.high() <= high.low()).map(<[Ball; 2]>::from)
        };
        // Only a disturbance may be a single number.
        let proper = |range| ends(range).filter(|[low, high]| low.high() < high.low());
        let mut states: Vec<_> = system.states.iter().map(|state| proper(state.range)).collect::<Option<_>>()?;
        let setpoints = states.split_off(states.len().checked_sub(system.setpoints)?);
        let (parameters, disturbances) = system.ranged.split_at(system.parameter_count());
        let parameters =
            setpoints.iter().copied().map(Some).chain(parameters.iter().map(|ranged| proper(ranged.range)));
        Some(Self {
            states,
            parameters: parameters.map(|ends| ends.map(span)).collect::<Option<_>>()?,
            setpoints,
            disturbances: disturbances
                .iter()
                .map(|Ranged { range, .. }| ends(*range).map(span))
                .collect::<Option<_>>()?,
            period: match &system.sampling {
                Some(sampling) => {
                    Some(Tape::constant(&system.graph, sampling.period).filter(|period| period.low() > 0.0)?)
                }
                None => None,
            },
        })
    }

    /// The widest f32 ranges that certainly lie within the exact ones, of the states and then the setpoints.
    pub fn inner(&self) -> Vec<[f32; 2]> {
        self.states
            .iter()
            .chain(&self.setpoints)
            .map(|[low, high]| [round_up(low.high()), -round_up(-high.low())])
            .collect()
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

    /// The ranges, or their face where one state is at an end (0 low, 1 high), for `parameters`, which begin with
    /// the setpoints.
    ///
    /// With `axes` over the other states and the setpoints, the cube overshoots the ranges, which become the chart's limits.
    pub fn chart(&self, parameters: &[Ball], face: Option<(usize, usize)>, axes: Option<&Axes>) -> Chart {
        let (setpoints, parameters) = parameters.split_at(self.setpoints.len());
        let mut free = self.states.clone();
        face.into_iter().for_each(|(fixed, _)| _ = free.remove(fixed));
        free.extend(setpoints.iter().map(|span| [span.low(), span.high()].map(Ball::exact)));
        let dimension = free.len() + parameters.len();
        let spanning = |(i, &ends): (usize, &[Ball; 2])| Form::spanning(dimension, i, span(ends));
        let upright: Vec<_> = free.iter().enumerate().map(spanning).collect();
        let mut states = axes.map_or_else(|| upright.clone(), |axes| axes.cover(&upright));

        let limited = free.iter().zip(&states).filter(|_| axes.is_some());
        let limits = limited.flat_map(|(&ends, state)| excesses(ends, state)).collect();
        if let Some((fixed, end)) = face {
            states.insert(fixed, Form::constant(dimension, self.states[fixed][end]));
        }
        let parameters = [states.split_off(self.states.len()), parameter_forms(dimension, parameters)].concat();
        Chart { dimension, states, parameters, setpoints: setpoints.len(), noise: 0, limits, slight: Vec::new() }
    }

    /// An ellipsoid over the states and setpoints whose cube holds twice the ranges, along the upper triangle of `shear`.
    pub fn frame(&self, shear: Option<Vec<Vec<f64>>>) -> Ellipsoid {
        let spans: Vec<_> = self.states.iter().chain(&self.setpoints).copied().map(span).collect();
        let row = |i: usize| {
            let entry = |j: usize| shear.as_ref().filter(|_| j >= i).map_or(f64::from(i == j), |shear| shear[i][j]);
            let reach: f64 = spans.iter().enumerate().map(|(j, span)| entry(j).abs() * span.radius).sum();
            (0..spans.len()).map(|j| entry(j) / (2.0 * reach)).collect()
        };
        let (centre, factor) = (spans.iter().map(|span| span.middle).collect(), (0..spans.len()).map(row).collect());
        Ellipsoid { centre, shifts: Vec::new(), factor, radius: 1.0, parameters: Vec::new() }
    }
}

/// The directions of boxes. Any numbers give a sound chart, and a useful one if each matrix is the other's inverse.
#[derive(Clone, Debug)]
pub struct Axes {
    /// For each side of a box, its direction among the states.
    pub edges: Vec<Vec<f64>>,
    /// For each side, the weights of the states in its coordinate.
    pub coordinates: Vec<Vec<f64>>,
}

impl Axes {
    /// Forms along these axes that take every combination of values that `states` take.
    ///
    /// For an offset x from the middle, take `z = coordinates * x`, of which each is within its reach. Then x is
    /// `edges' * z` and a rest that is linear in x, and so within its own reach.
    fn cover(&self, states: &[Form]) -> Vec<Form> {
        let offsets: Vec<_> = states.iter().map(|x| x.scaled(1.0, Ball::exact(-x.constant.middle))).collect();
        let row = |i: usize| Form::dot(0.0, &self.coordinates[i], &offsets);
        let z: Vec<_> = (0..states.len()).map(row).collect();
        let size = |form: &Form| (form.constant.middle.abs() + form.reach()).next_up();
        let side = |(i, z): (usize, &Form)| Form::spanning(z.weights.len(), i, Ball { middle: 0.0, radius: size(z) });
        let sides: Vec<_> = z.iter().enumerate().map(side).collect();
        let state = |(i, offset): (usize, &Form)| {
            let (d, edges) = (offset.weights.len(), (0..states.len()).map(|j| self.edges[j][i]));
            let rest = Form::sum(d, Ball::exact(0.0), edges.clone().zip(&z).chain([(-1.0, offset)]));
            Form::sum(d, Ball { middle: states[i].constant.middle, radius: size(&rest) }, edges.zip(&sides))
        };
        offsets.iter().enumerate().map(state).collect()
    }
}

/// How far `value` is below a range, and how far above it.
pub fn excesses([low, high]: [Ball; 2], value: &Form) -> [Form; 2] {
    [value.scaled(-1.0, low), value.scaled(1.0, Ball { middle: -high.middle, ..high })]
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

    /// The centre, on a cube over which the parameters are these functions.
    fn centre_forms(&self, dimension: usize, parameters: &[Form]) -> Vec<Form> {
        let offsets: Vec<_> = parameters
            .iter()
            .zip(&self.parameters)
            .map(|(form, span)| form.scaled(1.0, Ball::exact(-span.middle)))
            .collect();
        let centre = |(i, &middle): (usize, &f64)| {
            let slopes = self.shifts.iter().zip(&self.parameters).map(|(shift, span)| shift[i] / span.radius);
            Form::sum(dimension, Ball::exact(middle), slopes.zip(&offsets))
        };
        self.centre.iter().enumerate().map(centre).collect()
    }

    /// The centre alone, over the parameters.
    pub fn centre_chart(&self) -> Chart {
        let dimension = self.parameters.len();
        let parameters = parameter_forms(dimension, &self.parameters);
        Chart {
            states: self.centre_forms(dimension, &parameters),
            parameters,
            ..Chart::of_states(dimension, Vec::new())
        }
    }

    /// A chart whose first coordinates are `factor * (x - centre) / radius`: the ellipsoid is their unit ball.
    pub fn chart(&self) -> Chart {
        let (n, dimension) = (self.centre.len(), self.centre.len() + self.parameters.len());
        let axes = (0..n).map(|i| Form::spanning(dimension, i, Ball { middle: 0.0, radius: self.radius })).collect();
        let parameters = parameter_forms(dimension, &self.parameters);
        let terms = Form::solve(&self.factor, axes).into_iter().zip(self.centre_forms(dimension, &parameters));
        let states = terms.map(|(offset, centre)| Form::dot(0.0, &[1.0, 1.0], &[offset, centre])).collect();
        Chart { parameters, ..Chart::of_states(dimension, states) }
    }

    /// `factor * (x - centre)` on a chart over the same parameters.
    pub fn coordinates(&self, chart: &Chart) -> Vec<Form> {
        let terms = chart.states.iter().cloned().zip(self.centre_forms(chart.dimension, &chart.parameters));
        let offsets: Vec<_> = terms.map(|(state, centre)| Form::dot(0.0, &[1.0, -1.0], &[state, centre])).collect();
        self.factor.iter().map(|row| Form::dot(0.0, row, &offsets)).collect()
    }

    /// Column `j` of the factor's inverse, as constants.
    pub fn axis(&self, j: usize, dimension: usize) -> Vec<Form> {
        let unit = (0..self.centre.len()).map(|i| Form::constant(dimension, Ball::exact(f64::from(i == j))));
        Form::solve(&self.factor, unit.collect())
    }
}
