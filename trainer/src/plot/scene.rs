//! Panels of certificates: V, its rate of change, and the sets with the flow.

use super::axis::Axis;
use super::bands::Bands;
use super::coverage::percentages;
use super::field::{Field, Slice};
use super::figure::Key;
use super::panel::Panel;
use super::style::{Area, BLUE, GREY, INK, Marker, ORANGE, Pen, VERMILION, WHITE, overlay_pen};
use super::subject::{Subject, single, v_dot};
use super::trajectory::Trajectory;
use crate::simulate::{Plant, in_basin};
use roacert_runtime::{Certificate as Runtime, Kind};
use roacert_verifier::certificate::Certificate;
use roacert_verifier::graph::Input;

const BASIN: Area = Area { fill: Some(([0xeb; 3], 1.0)), outline: None };
const BASIN_RIM: Area = Area { fill: None, outline: Some(Pen { dashes: &[4.0, 3.0], ..Pen::solid(INK, 1.0) }) };
const FORBIDDEN: Area = Area { fill: Some((VERMILION, 0.45)), outline: Some(Pen::solid(VERMILION, 1.2)) };
const INNER: Area = Area { fill: Some((ORANGE, 0.85)), outline: Some(Pen::solid(ORANGE, 1.2)) };
const FLOW: Pen = Pen::solid(GREY, 0.6);
const EQUILIBRIUM: Marker = Marker::Dot(INK);

/// The nodes along each side of a panel's grids.
#[derive(Clone, Copy)]
pub(super) struct Detail {
    functions: usize,
    simulation: usize,
    flow: Option<usize>,
}

impl Detail {
    const FULL: Self = Self { functions: 321, simulation: 161, flow: Some(97) };

    /// A grid's panels are small, and the flow leaves each of their planes.
    pub fn for_panels(count: usize) -> Self {
        let (functions, simulation) = if count <= 15 { (161, 41) } else { (81, 25) };
        Self { functions, simulation, flow: None }
    }
}

/// Certificates for one system, and the legend of what has been drawn of them.
pub(super) struct Scene<'a> {
    first: &'a Certificate,
    centre: Vec<f64>,
    sets: Vec<Set<'a>>,
    plant: Plant,
    trajectory: Option<&'a Trajectory>,
    legend: Vec<(Key, String)>,
}

struct Set<'a> {
    runtime: Runtime<'a>,
    area: Area,
}

impl<'a> Scene<'a> {
    pub fn new(subjects: &'a [Subject], trajectory: Option<&'a Trajectory>) -> Self {
        let (first, shares) = (&subjects[0].certificate, percentages(subjects));
        let by_method = |method: &str| subjects.iter().filter(|subject| subject.certificate.method == method).count();
        let (mut sets, mut legend) = (Vec::new(), Vec::new());
        for (index, Subject { name, certificate, runtime }) in subjects.iter().enumerate() {
            let (pen, method) = (overlay_pen(index), certificate.method.as_str());
            // Tints laid over one another turn to mud, so only the first set has one.
            let area = Area { fill: (index == 0).then_some((pen.colour, 0.17)), outline: Some(pen) };
            let name = match (subjects.len(), by_method(method)) {
                (1, _) => "certified set",
                (_, 1) => method,
                _ => name,
            };
            let share = shares.as_ref().map(|shares| format!(": {} coverage", shares[index])).unwrap_or_default();
            legend.push((if index == 0 { Key::Area(area) } else { Key::Line(pen) }, format!("{name}{share}")));
            sets.push(Set { runtime: *runtime, area });
        }
        Self {
            first,
            centre: super::centre(&subjects[0].certificate),
            sets,
            plant: Plant::new(&first.system),
            trajectory,
            legend,
        }
    }

    pub fn legend(self) -> Vec<(Key, String)> {
        [self.legend, self.trajectory.map(Trajectory::legend).unwrap_or_default()].concat()
    }

    fn explain(&mut self, key: Key, name: &str) {
        if !self.legend.iter().any(|(known, _)| *known == key) {
            self.legend.push((key, name.into()));
        }
    }

    /// The panels of one plane.
    pub fn plane(&mut self, slice: &Slice) -> Vec<Panel> {
        let runtime = self.sets[0].runtime;
        if let Some(trajectory) = self.trajectory {
            return vec![
                self.portrait("phase portrait", slice, Detail::FULL),
                trajectory.history(runtime.c_max().into(), self.sets[0].area),
            ];
        } else if self.sets.len() > 1 {
            return vec![self.portrait("", slice, Detail::FULL)];
        }
        let size = Detail::FULL.functions;
        let v = slice.field(size, |state| single(state, |state| runtime.value(state)));
        let v_dot = slice.field(size, |state| single(state, |state| v_dot(&runtime, state)));
        let (lowest, c_max) = (v.quantile(0.0), f64::from(runtime.c_max()));
        // The scale resolves the certified set, however far V climbs beyond it.
        let highest = if lowest < c_max { lowest + 2.0 * (c_max - lowest) } else { f64::MAX }.min(v.quantile(0.99));
        let spans_decades = lowest >= 0.0 && lowest < 0.05 * c_max && v.quantile(0.99) > 1.5 * c_max;
        let bands = if spans_decades { Bands::logarithmic(c_max) } else { Bands::sequential(lowest, highest) };
        let fields = [("V", &v, bands), (self.rate_name(), &v_dot, Bands::diverging(&v_dot))];
        let mut panels = Vec::new();
        for (title, field, bands) in fields {
            let mut panel = Panel::new(title, &slice.axes);
            panel.contours(field, &bands);
            // A white edge lets the rim show on any band.
            for pen in [Pen::solid(WHITE, 3.4), Pen::solid(BLUE, 1.6)] {
                panel.sublevel_set(&v, c_max, Area { fill: None, outline: Some(pen) });
            }
            if let Some(c_min) = runtime.c_min() {
                panel.sublevel_set(&v, c_min.into(), Area { fill: None, ..INNER });
            }
            panels.push(panel);
        }
        panels.push(self.portrait("phase portrait", slice, Detail::FULL));
        panels
    }

    fn rate_name(&self) -> &'static str {
        if self.plant.period.is_some() { "change in V over a tick, per second" } else { "dV/dt" }
    }

    fn explain_basin(&mut self) {
        let name =
            if self.sets[0].runtime.kind() == Kind::Basin { "simulated basin" } else { "simulated to stay in range" };
        self.explain(Key::Area(Area { outline: BASIN_RIM.outline, ..BASIN }), name);
    }

    /// The simulated basin, the flow, the certified sets, the constraints and any trajectory.
    pub fn portrait(&mut self, title: &str, slice: &Slice, detail: Detail) -> Panel {
        let mut panel = Panel::new(title, &slice.axes);
        let basin = slice.region(detail.simulation, |states| in_basin(self.first, states));
        panel.region(&basin, BASIN);
        if !basin.is_empty() {
            self.explain_basin();
        }
        if let Some(size) = detail.flow {
            panel.flow(self.plant.rate_fields(slice, size).each_ref(), FLOW);
            self.explain(Key::Flow(FLOW), if self.plant.states() == 2 { "flow" } else { "flow, projected" });
        }
        let value = |set: &Set| slice.field(detail.functions, |state| single(state, |state| set.runtime.value(state)));
        let values: Vec<Field> = self.sets.iter().map(value).collect();
        // Every fill goes below every rim.
        for part in [|area| Area { outline: None, ..area }, |area| Area { fill: None, ..area }] {
            for (set, v) in self.sets.iter().zip(&values) {
                panel.sublevel_set(v, set.runtime.c_max().into(), part(set.area));
            }
        }
        if let Some(c_min) = self.sets[0].runtime.c_min()
            && panel.sublevel_set(&values[0], c_min.into(), INNER)
        {
            let whose = if self.sets.len() == 1 { "" } else { ", for the first" };
            self.explain(Key::Area(INNER), &format!("where trajectories end{whose}"));
        }
        panel.region(&basin, BASIN_RIM);
        if !self.first.system.constraints.is_empty()
            && panel.sublevel_set(
                &slice.field(detail.functions, |state| self.slack(state)),
                -f64::MIN_POSITIVE,
                FORBIDDEN,
            )
        {
            self.explain(Key::Area(FORBIDDEN), "breaks a constraint");
        }
        let rest = self.centre.clone();
        let in_plane = (0..rest.len()).all(|i| slice.states.contains(&i) || rest[i] == slice.through[i]);
        if let Some(trajectory) = self.trajectory {
            trajectory.draw(&mut panel, |row| slice.states.map(|state| trajectory.value(row, state)));
        }
        if self.sets[0].runtime.kind() == Kind::Basin && in_plane {
            panel.mark(slice.states.map(|state| rest[state]), EQUILIBRIUM);
            self.explain(Key::Marker(EQUILIBRIUM), "equilibrium");
        }
        panel
    }

    /// The least slack of any constraint at any corner of the parameter ranges; below zero where undefined.
    fn slack(&self, state: &[f64]) -> f64 {
        let system = &self.first.system;
        let nodes: Vec<_> = system.constraints.iter().map(|constraint| constraint.fresh).collect();
        let at_corner = |corner: Vec<f64>| {
            system.graph.approximate_at(&nodes, |node| match node {
                Input::State(i) => state[usize::from(i)],
                Input::Ranged(i) => corner[usize::from(i)],
                Input::Held(_) => f64::NAN,
            })
        };
        let slacks = self.plant.corners().into_iter().flat_map(at_corner);
        slacks.map(|slack| if slack.is_nan() { -1.0 } else { slack }).fold(f64::MAX, f64::min)
    }

    /// For a single state: V and its rate as curves, over the sets as intervals.
    pub fn profiles(&mut self) -> Vec<Panel> {
        const POINTS: usize = 1500;
        let axis = Axis::of_state(&self.first.system, 0);
        let states: Vec<f64> = (0..=POINTS).map(|k| axis.at(k as f64 / POINTS as f64)).collect();
        let sample =
            |function: &dyn Fn(&[f32]) -> Option<f32>| states.iter().map(|&x| single(&[x], function)).collect();
        let values: Vec<Vec<f64>> = self.sets.iter().map(|set| sample(&|x| set.runtime.value(x))).collect();
        let rates: Vec<Vec<f64>> = self.sets.iter().map(|set| sample(&|x| v_dot(&set.runtime, x))).collect();
        let below = |v: &[f64], level: f32| v.iter().map(|&v| v <= level.into()).collect();
        let mut intervals = vec![(in_basin(self.first, &states), BASIN)];
        intervals.extend(self.sets.iter().zip(&values).map(|(set, v)| (below(v, set.runtime.c_max()), set.area)));
        intervals.push((intervals[0].0.clone(), BASIN_RIM));
        self.explain_basin();
        if let Some(c_min) = self.sets[0].runtime.c_min() {
            intervals.push((below(&values[0], c_min), INNER));
            self.explain(Key::Area(INNER), "where trajectories end");
        }
        if !self.first.system.constraints.is_empty() {
            intervals.push((states.iter().map(|&x| self.slack(&[x]) < 0.0).collect(), FORBIDDEN));
            self.explain(Key::Area(FORBIDDEN), "breaks a constraint");
        }
        let profile = |(label, curves): (&str, &Vec<Vec<f64>>)| {
            let mut panel = Panel::new("", &[axis.clone(), Axis::holding(label, curves.iter().flatten())]);
            let range = panel.axes[1].range;
            for (inside, area) in &intervals {
                let points: Vec<_> = states.iter().zip(inside).collect();
                for run in points.chunk_by(|a, b| a.1 == b.1).filter(|run| *run[0].1) {
                    panel.rectangle([[*run[0].0, range[0]], [*run[run.len() - 1].0, range[1]]], *area);
                }
            }
            panel.curve(axis.range.map(|x| [x, 0.0]), FLOW);
            for (index, curve) in curves.iter().enumerate() {
                panel.curve(states.iter().zip(curve).map(|(&x, &y)| [x, y]), overlay_pen(index));
            }
            panel
        };
        let history = self.trajectory.map(|trajectory| trajectory.history(self.first.c_max.into(), self.sets[0].area));
        [("V", &values), (self.rate_name(), &rates)].map(profile).into_iter().chain(history).collect()
    }
}
