//! A landscape on a regular grid over the ranges.

use super::field::Field;
use rayon::prelude::*;
use roacert_verifier::network::Network;
use serde::{Serialize, Serializer, ser::SerializeMap};

/// The most points in a grid, and along one axis.
const MAX_POINTS: f64 = 250_000.0;
const MAX_SIDE: usize = 201;
/// With more states, even two points a side are too many.
pub(super) const MOST_STATES: usize = (MAX_POINTS as usize).ilog2() as usize;

/// phi and its rate at each point of a grid, the last state varying fastest. It serialises as its `span`
/// and its `rising_share`; [`Grid::csv`] gives the points.
#[derive(Clone, Debug)]
pub struct Grid {
    /// The states' ranges, whose ends are grid points.
    pub ranges: Vec<[f64; 2]>,
    /// Points along each axis.
    pub side: usize,
    /// The landscape.
    pub phi: Vec<f64>,
    /// Its rate of change along the flow; not finite where the dynamics are undefined.
    pub phi_dot: Vec<f64>,
}

impl Grid {
    pub(super) fn new(field: &Field, network: &Network) -> Self {
        let n = field.ranges.len();
        let most = (MAX_POINTS.powf(1.0 / n as f64) as usize).min(MAX_SIDE);
        // An odd number puts a point at the centre.
        let side = (most - (1 - most % 2)).max(2);
        let mut grid = Self { ranges: field.ranges.clone(), side, phi: Vec::new(), phi_dot: Vec::new() };
        let states: Vec<_> = (0..side.pow(n as u32)).flat_map(|index| grid.state(index)).collect();
        let motions = field.at(&states);
        let points = states.par_chunks(n).zip(motions.par_chunks(n + 1));
        (grid.phi, grid.phi_dot) = points.map(|(state, motion)| network.approximate(state, motion)).unzip();
        grid
    }

    /// The state at a point.
    pub fn state(&self, index: usize) -> impl Iterator<Item = f64> {
        let last = self.side.saturating_sub(1) as f64;
        let place = move |((_, k), [low, high]): ((usize, usize), &[f64; 2])| {
            ((low * (last - k as f64) + high * k as f64) / last).max(*low).min(*high)
        };
        self.axes(index).zip(&self.ranges).map(place)
    }

    /// For each axis, the step in index between neighbours along it, and the point's place on it.
    pub(super) fn axes(&self, index: usize) -> impl Iterator<Item = (usize, usize)> {
        let side = self.side.max(1);
        let strides = (0..self.ranges.len() as u32).rev().map(move |power| side.saturating_pow(power));
        strides.map(move |stride| (stride, index / stride % side))
    }

    /// The lowest and the highest phi.
    pub fn span(&self) -> [f64; 2] {
        self.phi.iter().fold([f64::INFINITY, f64::NEG_INFINITY], |[low, high], &phi| [low.min(phi), high.max(phi)])
    }

    /// The share of points where phi rises, of those where the dynamics are defined.
    pub fn rising_share(&self) -> f64 {
        let defined = self.phi_dot.iter().filter(|rate| rate.is_finite());
        defined.clone().filter(|&&rate| rate > 0.0).count() as f64 / defined.count().max(1) as f64
    }

    /// A header of `names`, `phi` and `phi_dot`, then a row for each point. An undefined rate is empty.
    pub fn csv<'a>(&self, names: impl Iterator<Item = &'a str>) -> csv::Result<Vec<u8>> {
        let (mut writer, mut digits) = (csv::Writer::from_writer(Vec::new()), zmij::Buffer::new());
        writer.write_record(names.chain(["phi", "phi_dot"]))?;
        for (index, (&phi, &phi_dot)) in self.phi.iter().zip(&self.phi_dot).enumerate() {
            for value in self.state(index).chain([phi, phi_dot]) {
                writer.write_field(if value.is_finite() { digits.format_finite(value) } else { "" })?;
            }
            writer.write_record(None::<&[u8]>)?;
        }
        Ok(writer.into_inner().map_err(csv::IntoInnerError::into_error)?)
    }
}

impl Serialize for Grid {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_map(Some(2))?;
        fields.serialize_entry("span", &self.span())?;
        fields.serialize_entry("rising_share", &self.rising_share())?;
        fields.end()
    }
}
