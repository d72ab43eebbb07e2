//! Finds where trajectories settle when that is not a stable equilibrium.

use super::{End, Goal, Plant};
use rand::RngExt;

/// Trajectories that are followed.
const SCOUTS: usize = 768;
/// The attractor is described by at most this many states,
const MOST_CENTRES: usize = 300;
/// which need be no closer together than this, in half-ranges.
pub(super) const SPACING: f64 = 0.008;

impl Plant {
    /// The distance between two states, in units of half the ranges.
    pub(crate) fn distance(&self, a: &[f64], b: &[f64]) -> f64 {
        let gaps = a.iter().zip(b).zip(&self.ranges).map(|((a, b), [low, high])| 2.0 * (a - b) / (high - low));
        gaps.map(|gap| gap * gap).sum::<f64>().sqrt()
    }

    /// The distance from a state to the nearest of `centres`.
    pub(crate) fn distance_to(&self, state: &[f64], centres: &[Vec<f64>]) -> f64 {
        centres.iter().map(|centre| self.distance(state, centre)).fold(f64::MAX, f64::min)
    }

    /// The set that the trajectories which stay in range settle on, as a goal; none if none stays.
    /// Some start near `guess`, in case few do. All have its setpoints.
    pub(crate) fn attractor(
        &self,
        guess: &[f64],
        parameters: &[f64],
        random: &mut impl RngExt,
        stop: impl Fn() -> bool + Sync,
    ) -> Option<Goal> {
        let n = self.states();
        let mut states = self.uniform_states(SCOUTS, random);
        for state in states.chunks_mut(n).step_by(4) {
            let share = 0.01f64.powf(random.random());
            state.iter_mut().zip(guess).for_each(|(x, guess)| *x = guess + share * (*x - guess));
        }
        states.chunks_mut(n).for_each(|state| state[self.moving()..].copy_from_slice(&guess[self.moving()..]));
        let advance = |states: &[f64], duration: f64| -> Vec<f64> {
            let fates = self.advance(&self.points(states, parameters), duration, &stop);
            fates.into_iter().filter(|fate| fate.end != End::Escaped).flat_map(|fate| fate.state).collect()
        };
        let fates = self.follow(&self.points(&states, parameters), &self.anywhere(), &stop);
        let staying = || states.chunks(n).zip(&fates).filter(|(_, fate)| fate.end != End::Escaped);
        let ends: Vec<_> = staying().flat_map(|(_, fate)| &fate.state).copied().collect();
        let latest = staying().map(|(_, fate)| fate.time).reduce(f64::max)?;

        // Wait twice as long each time, until nearly all are on the set where they end.
        let mut horizon = 10.0 / self.typical_speed();
        let mut states = advance(&staying().flat_map(|(state, _)| state).copied().collect::<Vec<_>>(), horizon);
        loop {
            // Several moments, in case the trajectories have bunched together along a cycle.
            let moments =
                (0..6).scan(ends.clone(), |now, _| Some(std::mem::replace(now, advance(now, horizon / 37.0))));
            let (centres, gap) = self.spread_out(&moments.flatten().collect::<Vec<_>>());
            let strays =
                states.chunks(n).filter(|state| self.distance_to(state, &centres) > 2.0 * gap.max(SPACING)).count();
            if strays <= states.len() / n / 100 || horizon >= latest || stop() {
                return Some(Goal { centres, radius: 1.5 * gap.max(SPACING), horizon: 3.0 * horizon });
            }
            (states, horizon) = (advance(&states, horizon), 2.0 * horizon);
        }
    }

    /// A few of `states`, each the farthest from those before, and how far the rest are from them.
    fn spread_out(&self, states: &[f64]) -> (Vec<Vec<f64>>, f64) {
        let mut gaps: Vec<_> = states.chunks(self.states()).map(|state| (f64::MAX, state)).collect();
        let mut centres = Vec::new();
        while let Some(&(gap, farthest)) = gaps.iter().max_by(|a, b| a.0.total_cmp(&b.0)) {
            if gap < SPACING || centres.len() == MOST_CENTRES {
                return (centres, gap);
            }
            gaps.iter_mut().for_each(|(gap, state)| *gap = gap.min(self.distance(state, farthest)));
            centres.push(farthest.to_vec());
        }
        (centres, 0.0)
    }
}
