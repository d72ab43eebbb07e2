//! A landscape's picture: phi with the flow, its valleys, and its rate.

use super::field::Field as Flow;
use super::{Grid, Landscape, Region};
use crate::plot::{Area, Axis, Bands, Field, Figure, Key, Panel, Pen, PlotError, Slice, style};
use roacert_verifier::system::System;
use std::collections::BTreeMap;

/// Points along each side of a panel.
const SIZE: usize = 161;
/// The valleys' panel shows this many powers of ten below phi's span.
const DECADES: f64 = 3.5;
const RIM: Area = Area { fill: None, outline: Some(Pen::solid(style::ORANGE, 1.4)) };

impl Landscape {
    /// One row of panels for each plane: all three for three states, and beyond that each state with the next.
    /// `system` is the one that the landscape was learned for; if it can't be, [`Figure::encode`] says so.
    pub fn figure(&self, system: &System) -> Figure {
        if !self.fits(system) {
            let refusal = Panel::flawed(PlotError::ForeignLandscape { system: system.name.clone() });
            return Figure { rows: vec![vec![refusal]], ..Figure::default() };
        }
        let (flow, n) = (Flow::new(system), system.states.len());
        let planes: Vec<_> = match n {
            3 => vec![[0, 1], [1, 2], [0, 2]],
            _ => (1..n).map(|i| [i - 1, i]).collect(),
        };
        let rising = self.grid.phi_dot.iter().filter(|rate| rate.is_finite() && **rate > 0.0).count();
        let rows = planes.into_iter().map(|plane| self.panels(system, &flow, plane));
        Figure {
            title: format!("Potential landscape of {}", system.name),
            notes: vec![format!("Learned, not proved. φ rises at {rising} of {} grid points.", self.grid.phi.len())],
            rows: if n == 1 { vec![self.curves(system)] } else { rows.collect() },
            legend: if n == 1 { Vec::new() } else { vec![(Key::Area(RIM), "low-potential regions".into())] },
            ..Figure::default()
        }
    }

    /// Whether every index that drawing takes from one of these parts lies within the others.
    fn fits(&self, system: &System) -> bool {
        let (Self { network, grid, regions, .. }, n) = (self, system.states.len());
        let points = grid.side.checked_pow(n as u32).filter(|_| grid.side >= 2);
        system.validate().is_ok()
            && system.sampling.is_none()
            && grid.ranges == system.state_ranges()
            && grid.ranges.iter().all(|[low, high]| low < high)
            && [network.centre.len(), network.scale.len()] == [n; 2]
            && network.layers.iter().flatten().all(|neuron| !neuron.is_empty())
            && [&grid.phi, &grid.phi_dot].iter().all(|values| Some(values.len()) == points)
            && regions.iter().flat_map(|region| &region.points).all(|&point| point < grid.phi.len())
    }

    fn panels(&self, system: &System, flow: &Flow, plane: [usize; 2]) -> Vec<Panel> {
        let corner = self.fullest_slice(plane);
        let slice = Slice::new(system, plane, &self.grid.state(corner).collect::<Vec<_>>());
        let (n, states) = (slice.through.len(), slice.grid(SIZE));
        let motions = flow.at(&states);
        let values = states.chunks(n).zip(motions.chunks(n + 1)).map(|(x, motion)| self.network.approximate(x, motion));
        let [phi, phi_dot] = <[Vec<_>; 2]>::from(values.unzip()).map(|values| Field::new(SIZE, values));
        let rates = plane.map(|i| Field::new(SIZE, motions.chunks(n + 1).map(|motion| motion[i]).collect()));

        let fixed = (0..n).filter(|i| !plane.contains(i));
        let fixed: Vec<_> =
            fixed.map(|i| format!("{} = {}", system.states[i].name, style::number(slice.through[i], 3))).collect();
        let place = if fixed.is_empty() { String::new() } else { format!(" at {}", fixed.join(", ")) };
        let [mut heights, mut valleys, mut rate] =
            [format!("φ and the flow{place}"), "log10(φ − min φ)".into(), "dφ/dt".into()]
                .map(|title| Panel::new(title, &slice.axes));
        heights.contours(&phi, &Bands::sequential(phi.quantile(0.0), phi.quantile(0.9)));
        heights.flow(rates.each_ref(), Pen::solid(style::WHITE, 0.7));
        let [lowest, highest] = self.grid.span();
        let top = (highest - lowest).log10();
        valleys.contours(
            &phi.map(|phi| (phi - lowest).log10().max(top - DECADES - 1.0)),
            &Bands::sequential(top - DECADES, top),
        );
        for region in &self.regions {
            valleys.sublevel_set(&outline(&self.grid, region, corner, plane), 0.0, RIM);
        }
        rate.contours(&phi_dot, &Bands::diverging(&phi_dot));
        vec![heights, valleys, rate]
    }

    /// The first point of the grid's slice along `plane` that cuts the most of the regions.
    fn fullest_slice(&self, plane: [usize; 2]) -> usize {
        let mut counts = BTreeMap::<usize, usize>::new();
        for &point in self.regions.iter().flat_map(|region| &region.points) {
            let across = self.grid.axes(point).enumerate().filter(|(axis, _)| !plane.contains(axis));
            *counts.entry(across.map(|(_, (stride, place))| stride * place).sum()).or_default() += 1;
        }
        counts.into_iter().max_by_key(|&(_, count)| count).map_or(0, |(corner, _)| corner)
    }

    /// With one state, graphs take the place of contours.
    fn curves(&self, system: &System) -> Vec<Panel> {
        let graph = |(label, values): (&str, &Vec<f64>)| {
            let mut panel = Panel::new(label, &[Axis::of_state(system, 0), Axis::holding(label, values)]);
            let states = (0..values.len()).flat_map(|index| self.grid.state(index));
            panel.curve(states.zip(values).map(|(x, &value)| [x, value]), Pen::solid(style::BLUE, 1.6));
            panel
        };
        [("φ", &self.grid.phi), ("dφ/dt", &self.grid.phi_dot)].map(graph).into()
    }
}

/// A field that is negative on the region's part of the slice from `corner`, and zero on its rim.
fn outline(grid: &Grid, region: &Region, corner: usize, plane: [usize; 2]) -> Field {
    let strides: Vec<_> = grid.axes(0).map(|(stride, _)| stride).collect();
    let value = |node: usize| {
        let point = corner + node % grid.side * strides[plane[0]] + node / grid.side * strides[plane[1]];
        let distance = (grid.phi[point] - region.level).abs();
        if region.points.binary_search(&point).is_ok() { -distance } else { distance }
    };
    Field::new(grid.side, (0..grid.side * grid.side).map(value).collect())
}
