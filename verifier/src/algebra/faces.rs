//! Whether paths from a sublevel set keep the ranges.

use super::lifting::{Form, Lifting};
use super::motion::Loop;
use super::polynomial::Polynomial;
use super::span::Span;
use super::sublevel::Sublevel;

/// For each state: its values as the flow starts, after any update, and what the flow may add to it before the next tick.
#[derive(Clone)]
pub struct Paths {
    pub starts: Vec<Span>,
    pub drift: Vec<Span>,
}

impl Paths {
    /// The values of state `i` on the set, or for a digital controller from just after a tick to the next.
    pub fn of(&self, i: usize) -> Span {
        self.starts[i] + self.drift[i]
    }
}

impl Loop {
    /// At each end of each range: no path from the set gets there, or else the velocity there points strictly inward.
    pub fn keeps_ranges(&self, set: &Sublevel, paths: &Paths) -> bool {
        self.ranges.states.iter().enumerate().all(|(i, &[low, high])| {
            let velocity = |end| self.velocity_at(set, paths, i, Span::from(end));
            (low.high() < paths.of(i).low() || velocity(low).low() > 0.0)
                && (paths.of(i).high() < high.low() || velocity(high).high() < 0.0)
        })
    }

    /// The velocity of state `i` wherever a path from the set has it at `value`, and all states within their ranges.
    ///
    /// Such a path starts in a thin slab of the set, over which the velocity varies far less than over all of it.
    pub fn velocity_at(&self, set: &Sublevel, paths: &Paths, i: usize, value: Span) -> Span {
        if self.is_updated(i) {
            return Span::ZERO;
        }
        let slab = set.slab(i, value - paths.drift[i]);
        let mut lifting = Lifting::new(&slab, false);
        let velocity = self.inputs(&mut lifting).and_then(|[_, mut under_way]| {
            for (j, state) in under_way.states.iter_mut().enumerate() {
                *state = state.plus(&Form::new(Polynomial::constant(paths.drift[j]), paths.drift[j]));
                state.range = state.range.meet(self.range_of(j));
            }
            under_way.states[i] = Form::new(Polynomial::constant(value), value);
            lifting.forms(&self.system.graph, &[self.rates[i]], |input| under_way.get(input))
        });
        velocity.map_or(Span::UNKNOWN, |forms| forms[0].range)
    }
}
