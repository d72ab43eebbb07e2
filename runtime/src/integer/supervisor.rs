//! Switches controllers by the proved hand-over rule.

use super::Monitor;
use crate::Decision;
use crate::format::MAX_STATES;
use crate::loops::rolled;
use heapless::Vec;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    /// The rule decides the next tick.
    Armed,
    /// So many calm ticks must still pass.
    Waiting(u32),
    /// The last decision was `Lost`.
    Lost,
}

/// Lets a primary controller act only on an estimate that passes the rule. It starts tripped.
///
/// A tick evaluates either the rule or V, never both. So a blow in an armed tick may show as `Lost` only in the next.
#[derive(Clone, Debug)]
pub struct Supervisor<'a> {
    monitor: Monitor<'a>,
    dwell: u32,
    phase: Phase,
    latches: bool,
}

impl<'a> Supervisor<'a> {
    /// After a trip, the state must be well inside the set for `dwell` ticks in a row. None if the export has no rule.
    pub fn new(monitor: Monitor<'a>, dwell: u32) -> Option<Self> {
        monitor.rule.is_some().then_some(Self { monitor, dwell, phase: Phase::Waiting(dwell), latches: false })
    }

    /// The export in force.
    pub fn monitor(&self) -> &Monitor<'a> {
        &self.monitor
    }

    /// From now on, [`Lost`](Decision::Lost) is repeated until [`reset`](Self::reset).
    pub fn latch_lost(&mut self) {
        self.latches = true;
    }

    /// Clears a latched [`Lost`](Decision::Lost) and starts again, tripped.
    pub fn reset(&mut self) {
        self.phase = Phase::Waiting(self.dwell);
    }

    /// Decides one tick, from the estimate in the scales of [`Monitor::exponents`].
    pub fn update(&mut self, estimate: &[i32]) -> Decision {
        let Monitor { levels, rule, states, .. } = &self.monitor;
        let is_valid = estimate.len() == states.len() && !(self.latches && self.phase == Phase::Lost);
        match rule.as_ref().filter(|_| is_valid && self.phase == Phase::Armed).and_then(|rule| rule.at(estimate)) {
            Some(value) if value < levels.rule => return Decision::Primary,
            Some(_) => self.reset(),
            None => {
                let Some(value) =
                    is_valid.then(|| self.value_near(estimate)).flatten().filter(|&value| value < levels.near)
                else {
                    self.phase = Phase::Lost;
                    return Decision::Lost;
                };
                self.phase = match if let Phase::Waiting(ticks) = self.phase { ticks } else { self.dwell } {
                    _ if value >= levels.calm => Phase::Waiting(self.dwell),
                    ..=1 => Phase::Armed,
                    ticks => Phase::Waiting(ticks - 1),
                };
            }
        }
        Decision::Recovery
    }

    /// The same from an estimate in the file's units. It reads only the bits of the floats.
    pub fn update_f32(&mut self, estimate: &[f32]) -> Decision {
        let mut scaled = Vec::new();
        self.monitor.scale(estimate, &mut scaled);
        self.update(&scaled)
    }

    /// V at the nearest state in the ranges, if the errors explain the distance to that.
    fn value_near(&self, estimate: &[i32]) -> Option<u32> {
        let mut nearest = Vec::<_, MAX_STATES>::new();
        for ((&x, &[low, high, ..]), error) in
            rolled(estimate.iter().zip(self.monitor.v.inputs).zip(self.monitor.errors()))
        {
            let _ = nearest.push(Some(x.max(low).min(high)).filter(|near| near.abs_diff(x) <= error.cast_unsigned())?);
        }
        self.monitor.v.at(&nearest)
    }
}
