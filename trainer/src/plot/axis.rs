//! A side of a panel, and its ticks.

use super::error::PlotError;
use super::style::number;
use roacert_verifier::system::System;

/// One side of a panel.
#[derive(Clone, Debug)]
pub struct Axis {
    /// Its name and unit.
    pub label: String,
    /// Its ends, the lower first.
    pub range: [f64; 2],
}

/// A mark at a round value.
pub(super) struct Tick {
    /// How far along the axis it is, from 0 to 1.
    pub fraction: f64,
    pub label: String,
}

impl Axis {
    /// The axis of the state at `index`, over its range. For no such state, or an invalid system, the range is NaN.
    pub fn of_state(system: &System, index: usize) -> Self {
        let Some(state) = system.states.get(index).filter(|_| system.validate().is_ok()) else {
            return Self { label: format!("state {index}"), range: [f64::NAN; 2] };
        };
        let label = if state.unit.is_empty() { state.name.clone() } else { format!("{} ({})", state.name, state.unit) };
        Self { label, range: state.range.map(|end| system.graph.approximate(end)) }
    }

    /// An axis that holds zero and the finite `values`, with a little room at both ends.
    pub(crate) fn holding<'a>(label: &str, values: impl IntoIterator<Item = &'a f64>) -> Self {
        let finite = values.into_iter().filter(|value| value.is_finite());
        let (low, high) = finite.fold((0.0, 0.0), |(low, high), &value| (value.min(low), value.max(high)));
        let room = Some(0.05 * (high - low)).filter(|room| room.is_normal()).unwrap_or(1.0);
        Self { label: label.into(), range: [low - room, high + room] }
    }

    pub(super) fn check(&self) -> Result<(), PlotError> {
        let usable = self.span() > 0.0 && self.span().is_normal();
        if usable { Ok(()) } else { Err(PlotError::Axis { label: self.label.clone(), range: self.range }) }
    }

    pub(super) fn at(&self, fraction: f64) -> f64 {
        self.range[0] + fraction * self.span()
    }

    pub(super) fn fraction(&self, value: f64) -> f64 {
        (value - self.range[0]) / self.span()
    }

    pub(super) fn span(&self) -> f64 {
        self.range[1] - self.range[0]
    }

    /// The closest ticks, up to ten, that leave each label the `room` it asks for along `length`.
    pub(super) fn ticks(&self, length: f64, room: impl Fn(&str) -> f64) -> Vec<Tick> {
        const MOST: u32 = 10;
        let at_step = |step: f64| {
            // A multiple of the step may be a rounding error beyond the end that it stands for.
            const HAIR: f64 = 1e-6;
            let first = (self.range[0] / step - HAIR).ceil();
            let largest = self.range[0].abs().max(self.range[1].abs());
            let digits = ((largest / step).log10() + 3.0) as usize;
            let values = (0..MOST).map(|k| (first + f64::from(k)) * step);
            let tick = |value| Tick { fraction: self.fraction(value), label: number(value, digits) };
            let ticks: Vec<_> = values.map(tick).filter(|tick| (-HAIR..=1.0 + HAIR).contains(&tick.fraction)).collect();
            ticks.iter().all(|tick| room(&tick.label) <= step / self.span() * length).then_some(ticks)
        };
        round_steps(self.span() / f64::from(MOST - 1), &[1.0, 2.0, 5.0]).find_map(at_step).unwrap_or_default()
    }
}

/// The `digits` times powers of ten, in order, from `least` through the next decade.
pub(super) fn round_steps(least: f64, digits: &[f64]) -> impl Iterator<Item = f64> {
    let decade = 10f64.powf(least.log10().floor());
    let steps = [1.0, 10.0].into_iter().flat_map(move |power| digits.iter().map(move |digit| digit * power * decade));
    steps.filter(move |&step| step >= least && step.is_normal())
}
