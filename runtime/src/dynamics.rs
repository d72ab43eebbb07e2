//! The stored closed loop, evaluated in f32. It is advisory: no verdict depends on it.

use crate::Certificate;
use crate::decode::{Moving, visit};
use crate::format::{
    Binary, Id, List, MAX_HELD, MAX_NODES, MAX_RANGED, MAX_STATES, Motion, Node, Sampling, System, Unary,
};
use crate::loops::{fill, rolled};
use core::marker::PhantomData;
use heapless::{Vec, VecView};
#[cfg(not(feature = "micromath"))]
use libm as elementary;

/// Through `F32`, since the methods on `f32` would resolve to std's on a host. The square root stays
/// libm's: micromath's is 5 % off.
#[cfg(feature = "micromath")]
mod elementary {
    use micromath::F32;

    pub fn expf(x: f32) -> f32 {
        F32(x).exp().0
    }

    pub fn logf(x: f32) -> f32 {
        if x > 0.0 { F32(x).ln().0 } else { f32::NAN }
    }

    pub fn sinf(x: f32) -> f32 {
        F32(x).sin().0
    }

    pub fn cosf(x: f32) -> f32 {
        F32(x).cos().0
    }

    pub fn atanf(x: f32) -> f32 {
        F32(x).atan().0
    }
}

type States = Vec<f32, MAX_STATES>;

/// A graph of at most this many nodes gets a smaller scratch space.
const SMALL_GRAPH: usize = 128;
/// Most Runge-Kutta steps in one period.
const MAX_STEPS: u8 = 64;

impl Certificate<'_> {
    /// dV/dt by the stored dynamics, with ranged parameters at their middles; `None` for an invalid
    /// state, or where the dynamics are undefined or overflow.
    ///
    /// For a digital controller it is `(V(next tick) - V(state)) / period`, by [`predict`](Self::predict).
    pub fn v_dot(&self, state: &[f32]) -> Option<f32> {
        self.value_and_v_dot(state).map(|(_, v_dot)| v_dot)
    }

    /// [`value`](Self::value) and [`v_dot`](Self::v_dot) together, for the cost of the second.
    pub fn value_and_v_dot(&self, state: &[f32]) -> Option<(f32, f32)> {
        let mut moved = States::new();
        let period = self.with_model(|model| match self.system.sampling {
            Some(sampling) => Some(model.tick(sampling, state, &mut moved)),
            None => {
                model.rates(state, &mut moved);
                None
            }
        });
        let Some(period) = period else { return self.value_and_slope(state, &moved) };
        let value = self.value(state)?;
        Some((value, (self.value(&moved)? - value) / period)).filter(|(_, v_dot)| v_dot.is_finite())
    }

    /// Writes the state one tick later, by Runge-Kutta steps with ranged parameters at their middles, and
    /// returns it. `None` for a continuous-time certificate, invalid input, or undefined dynamics.
    pub fn predict<'n>(&self, state: &[f32], next: &'n mut [f32]) -> Option<&'n [f32]> {
        let sampling = self.system.sampling.filter(|_| self.is_valid(state))?;
        let mut moved = States::new();
        self.with_model(|model| model.tick(sampling, state, &mut moved));
        next.iter_mut().zip(&moved).for_each(|(out, &x)| *out = x);
        self.is_valid(next).then_some(next)
    }

    /// The sampling period in seconds; `None` for a continuous-time controller.
    pub fn period(&self) -> Option<f32> {
        self.node_at(self.system.sampling?.period, &[])
    }

    /// The value of a signal of the system file at `state`, with ranged parameters at their middles;
    /// `None` for an unknown name, an invalid state, or where the signal is undefined.
    pub fn signal(&self, name: &str, state: &[f32]) -> Option<f32> {
        let signal = { self.system.signals }.find(|signal| signal.name == name).filter(|_| self.is_valid(state))?;
        self.node_at(signal.node, state)
    }

    /// The value of a constant parameter of the system file.
    pub fn parameter(&self, name: &str) -> Option<f32> {
        self.node_at({ self.system.constants }.find(|constant| constant.name == name)?.node, &[])
    }

    fn node_at(&self, id: Id, state: &[f32]) -> Option<f32> {
        let value = self.with_model(|model| {
            model.evaluate(state);
            model.node(id)
        });
        value.is_finite().then_some(value)
    }

    fn with_model<R>(&self, task: impl FnOnce(&mut Model) -> R) -> R {
        #[inline(never)]
        fn on_stack<const NODES: usize, R>(system: &System, task: impl FnOnce(&mut Model) -> R) -> R {
            let mut model =
                Model { system, nodes: &mut Vec::<f32, NODES>::new(), ranged: Vec::new(), held: Vec::new() };
            if !system.ranged.0.is_empty() {
                model.centre_parameters();
            }
            task(&mut model)
        }
        if self.node_count <= SMALL_GRAPH {
            on_stack::<SMALL_GRAPH, R>(&self.system, task)
        } else {
            on_stack::<MAX_NODES, R>(&self.system, task)
        }
    }
}

/// The graph's inputs, and its nodes' values at the latest state.
struct Model<'a> {
    system: &'a System<'a>,
    nodes: &'a mut VecView<f32>,
    ranged: Vec<f32, MAX_RANGED>,
    held: Vec<f32, MAX_HELD>,
}

impl Model<'_> {
    fn centre_parameters(&mut self) {
        self.evaluate(&[]);
        let middle = |[low, high]: [Id; 2]| 0.5 * (at(self.nodes, low) + at(self.nodes, high));
        fill(&mut self.ranged, self.system.ranged.map(|ranged| middle(ranged.range)));
    }

    /// Computes every node. An input that is not known yet reads as NaN.
    fn evaluate(&mut self, state: &[f32]) {
        self.nodes.clear();
        visit(self.system.nodes.0, |node| {
            let value = match node {
                Node::State(index) => at(state, index.into()),
                Node::Ranged(index) => at(&self.ranged, index.into()),
                Node::Held(index) => at(&self.held, index.into()),
                Node::Decimal { digits, exponent } => decimal(digits, exponent),
                Node::Pi => core::f32::consts::PI,
                Node::Unary(op, a) => unary(op, self.node(a)),
                Node::Binary(op, a, b) => binary(op, self.node(a), self.node(b)),
            };
            let _ = self.nodes.push(value);
        });
    }

    fn motions(&self) -> impl Iterator<Item = Motion> {
        List(self.system.states.0, PhantomData).map(|Moving(motion)| motion)
    }

    fn node(&self, id: Id) -> f32 {
        at(self.nodes, id)
    }

    /// Each state's derivative between ticks.
    fn rates(&mut self, state: &[f32], rates: &mut States) {
        self.evaluate(state);
        let rate = |motion| if let Motion::Rate(id) = motion { self.node(id) } else { 0.0 };
        rates.clear();
        fill(rates, self.motions().map(rate));
    }

    /// Writes the state at the next tick, and returns the period.
    #[inline(never)]
    fn tick(&mut self, sampling: Sampling, state: &[f32], next: &mut States) -> f32 {
        self.evaluate(state);
        let period = self.node(sampling.period);
        fill(&mut self.held, sampling.holds.map(|id| at(self.nodes, id)));
        let updated = |motion, x| if let Motion::Update(id) = motion { self.node(id) } else { x };
        fill(next, self.motions().zip(state).map(|(motion, &x)| updated(motion, x)));

        // Both count in shortest steps, and `stride` always divides `left`.
        let (mut left, mut stride) = (MAX_STEPS, MAX_STEPS);
        while left > 0 {
            let (moved, resolved) = self.runge_kutta(next, period * f32::from(stride) / f32::from(MAX_STEPS));
            if resolved || stride == 1 {
                (*next, left) = (moved, left.saturating_sub(stride));
            } else {
                stride /= 2;
            }
        }
        period
    }

    /// One classical step, and whether it was short enough for the fastest mode.
    fn runge_kutta(&mut self, start: &[f32], step: f32) -> (States, bool) {
        let mut stages = [const { States::new() }; 4];
        let (mut probe, mut end) = (States::new(), States::new());
        fill(&mut probe, start.iter().copied());
        fill(&mut end, start.iter().copied());
        for (rates, (reach, weight)) in rolled(&mut stages).zip(&[(0.5, 1.0), (0.5, 2.0), (1.0, 2.0), (0.0, 1.0)]) {
            self.rates(&probe, rates);
            for (((probe, end), x), rate) in rolled(&mut probe).zip(&mut end).zip(start).zip(&*rates) {
                *probe = x + reach * step * rate;
                *end += weight / 6.0 * step * rate;
            }
        }
        // For a mode of rate k, the change between the two middle stages is (k step)^2 / 4 of the first.
        let [first, second, third, _] = &stages;
        let size = rolled(first).map(|rate| rate.abs()).sum::<f32>();
        let change = rolled(second).zip(third).map(|(a, b)| (a - b).abs()).sum::<f32>();
        (end, change <= size / 16.0 || change.is_nan() && size.is_nan())
    }
}

fn at(values: &[f32], index: Id) -> f32 {
    values.get(index as usize).copied().unwrap_or(f32::NAN)
}

/// Correctly rounded for up to seven digits and ten places, since f32 holds both factors exactly.
fn decimal(digits: i64, exponent: i16) -> f32 {
    const POWERS: [f32; 11] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10];
    #[cold]
    #[inline(never)]
    fn long(digits: i64) -> f32 {
        digits as f32
    }
    let mut value = i32::try_from(digits).map_or_else(|_| long(digits), |digits| digits as f32);
    // Seventy places take any digits to zero or infinity.
    let mut places = exponent.unsigned_abs().min(70);
    while places > 0 {
        let power = at(&POWERS, places.min(10).into());
        value = if exponent < 0 { value / power } else { value * power };
        places = places.saturating_sub(10);
    }
    value
}

fn unary(op: Unary, a: f32) -> f32 {
    match op {
        Unary::Neg => -a,
        Unary::Square => a * a,
        Unary::Abs => a.abs(),
        _ => costly(op, a),
    }
}

/// Apart, to keep the loop over the nodes lean.
#[inline(never)]
fn costly(op: Unary, a: f32) -> f32 {
    match op {
        Unary::Sqrt => libm::sqrtf(a),
        Unary::Exp => elementary::expf(a),
        Unary::Ln => elementary::logf(a),
        Unary::Sin => elementary::sinf(a),
        Unary::Cos => elementary::cosf(a),
        Unary::Atan => elementary::atanf(a),
        Unary::Tanh => crate::tanh(a),
        Unary::Neg | Unary::Square | Unary::Abs | Unary::Step => f32::NAN,
    }
}

fn binary(op: Binary, a: f32, b: f32) -> f32 {
    match op {
        Binary::Add => a + b,
        Binary::Sub => a - b,
        Binary::Mul => a * b,
        Binary::Div => a / b,
        // Unlike `f32::min` and `f32::max`, these pass a NaN on.
        Binary::Min if a < b || a.is_nan() => a,
        Binary::Max if a > b || a.is_nan() => a,
        Binary::Min | Binary::Max => b,
    }
}
