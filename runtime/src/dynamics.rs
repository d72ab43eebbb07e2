//! The stored closed loop, evaluated in f32. It is advisory: no verdict depends on it.

use crate::Certificate;
use crate::format::dynamics::{Id, Motion, Named, Node, Ranged, Sampling, System};
use crate::format::{List, MAX_HELD};
use crate::loops::{fill, rolled};
use crate::operations::{at, binary, decimal, unary};
use heapless::Vec;

/// The most scratch space, in f32 values, that a call takes from the stack.
pub const MAX_STACK_SCRATCH: usize = 1152;
/// Most Runge-Kutta steps in one period.
const MAX_STEPS: u8 = 64;
/// The states that a tick keeps: the next, and four for a Runge-Kutta step.
const STATES_IN_A_TICK: usize = 5;

// Whatever format version 1 can hold, 1,024 nodes, 6 parameters and 16 states, needs no scratch space from the caller.
const _: () = assert!(MAX_STACK_SCRATCH >= 1024 + 6 + STATES_IN_A_TICK * 16);

/// The scratch space that a call takes from the stack, for dynamics that need `length`.
#[inline(always)]
pub(crate) fn stack_scratch(length: usize) -> usize {
    [24, 64, 144, 400].into_iter().find(|&size| length <= size).unwrap_or(MAX_STACK_SCRATCH)
}

/// A certificate's model section.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Model<'a> {
    pub bytes: &'a [u8],
    system: System<'a>,
    node_count: usize,
    ranged_count: usize,
}

impl<'a> Model<'a> {
    #[inline(always)]
    pub(crate) fn read(bytes: &'a [u8]) -> Option<Self> {
        let system = System::read(bytes)?;
        let mut nodes = system.nodes;
        let node_count = nodes.by_ref().count();
        nodes.is_done().then_some(Self { bytes, system, node_count, ranged_count: system.ranged.count() })
    }
}

/// These take their scratch space from the stack. They give `None` if the export left the dynamics out,
/// or if those need more than [`MAX_STACK_SCRATCH`]: see [`Certificate::dynamics`].
impl<'a> Certificate<'a> {
    /// dV/dt by the stored dynamics, with ranged parameters and disturbances at their middles; `None` for an invalid
    /// state, or where the dynamics are undefined or overflow.
    ///
    /// For a digital controller it is `(V(next tick) - V(state)) / period`, by [`predict`](Self::predict).
    pub fn v_dot(&self, state: &[f32]) -> Option<f32> {
        self.value_and_v_dot(state).map(|(_, v_dot)| v_dot)
    }

    /// [`value`](Self::value) and [`v_dot`](Self::v_dot) together, for the cost of the second.
    pub fn value_and_v_dot(&self, state: &[f32]) -> Option<(f32, f32)> {
        self.on_stack(|dynamics| dynamics.value_and_v_dot(state))
    }

    /// Writes the state one tick later, by Runge-Kutta steps with ranged parameters at their middles, and
    /// returns it. `None` for a continuous-time certificate, invalid input, or undefined dynamics.
    pub fn predict<'n>(&self, state: &[f32], next: &'n mut [f32]) -> Option<&'n [f32]> {
        self.on_stack(|dynamics| dynamics.predict(state, next).map(drop)).map(|()| &*next)
    }

    /// The value of a signal of the system file at `state`, with ranged parameters at their middles;
    /// `None` for an unknown name, an invalid state, or where the signal is undefined.
    pub fn signal(&self, name: &str, state: &[f32]) -> Option<f32> {
        self.on_stack(|dynamics| dynamics.signal(name, state))
    }

    /// The value of a constant parameter of the system file.
    pub fn parameter(&self, name: &str) -> Option<f32> {
        self.on_stack(|dynamics| dynamics.parameter(name))
    }

    pub(crate) fn period_of_the_model(&self) -> Option<f32> {
        self.on_stack(|dynamics| dynamics.graph.value(dynamics.graph.system.sampling?.period, &[]))
    }

    /// The f32 values of scratch space that the dynamics need; `None` if the export left them out.
    #[inline]
    pub fn scratch_length(&self) -> Option<usize> {
        let model = self.model.as_ref()?;
        Some(
            model.node_count
                + model.ranged_count
                + self.state_count() * if model.system.sampling.is_some() { STATES_IN_A_TICK } else { 1 },
        )
    }

    /// The stored dynamics, of any size, working in the caller's `scratch`; `None` if the export left
    /// them out, or `scratch` is shorter than [`scratch_length`](Self::scratch_length).
    #[inline(always)]
    pub fn dynamics<'d>(&'d self, scratch: &'d mut [f32]) -> Option<Dynamics<'d>> {
        let model = self.model.as_ref()?;
        let (nodes, states) = scratch.get_mut(..self.scratch_length()?)?.split_at_mut_checked(model.node_count)?;
        let (ranged, states) = states.split_at_mut_checked(model.ranged_count)?;
        let mut graph = Graph { system: &model.system, nodes, ranged, held: Vec::new() };
        if model.ranged_count > 0 {
            graph.centre_parameters();
        }
        Some(Dynamics { certificate: self, graph, states })
    }

    #[inline(always)]
    fn on_stack<R>(&self, mut task: impl FnMut(&mut Dynamics) -> Option<R>) -> Option<R> {
        #[inline(never)]
        fn with<const LENGTH: usize>(task: &mut dyn FnMut(&mut [f32])) {
            task(&mut [0.0; LENGTH]);
        }
        let (length, mut result) = (self.scratch_length()?, None);
        let task = &mut |scratch: &mut [f32]| result = self.dynamics(scratch).as_mut().and_then(&mut task);
        match stack_scratch(length) {
            24 => with::<24>(task),
            64 => with::<64>(task),
            144 => with::<144>(task),
            400 => with::<400>(task),
            _ => with::<MAX_STACK_SCRATCH>(task),
        }
        result
    }
}

/// A certificate's dynamics with their scratch space. Each call is as the [`Certificate`]'s of the same name.
pub struct Dynamics<'d> {
    certificate: &'d Certificate<'d>,
    graph: Graph<'d>,
    /// Room for one state, or for [`STATES_IN_A_TICK`].
    states: &'d mut [f32],
}

impl Dynamics<'_> {
    /// See [`Certificate::value_and_v_dot`].
    #[inline]
    pub fn value_and_v_dot(&mut self, state: &[f32]) -> Option<(f32, f32)> {
        let certificate = self.certificate;
        if self.graph.system.sampling.is_none() {
            self.graph.rates(state, self.states);
            return certificate.value_and_slope(state, self.states);
        }
        let (next, period) = self.tick(state)?;
        let value = certificate.value(state)?;
        Some((value, (certificate.value(next)? - value) / period)).filter(|(_, v_dot)| v_dot.is_finite())
    }

    /// See [`Certificate::predict`].
    #[inline]
    pub fn predict<'n>(&mut self, state: &[f32], next: &'n mut [f32]) -> Option<&'n [f32]> {
        copy(next, self.tick(state)?.0);
        self.certificate.is_valid(next).then_some(next)
    }

    /// See [`Certificate::signal`].
    pub fn signal(&mut self, name: &str, state: &[f32]) -> Option<f32> {
        let node = find(self.graph.system.signals, name).filter(|_| self.certificate.is_valid(state))?;
        self.graph.value(node, state)
    }

    /// See [`Certificate::parameter`].
    pub fn parameter(&mut self, name: &str) -> Option<f32> {
        self.graph.value(find(self.graph.system.constants, name)?, &[])
    }

    /// The state at the next tick, and the period.
    #[inline(never)]
    fn tick(&mut self, state: &[f32]) -> Option<(&[f32], f32)> {
        let graph = &mut self.graph;
        let Sampling { period, holds, .. } = graph.system.sampling.filter(|_| self.certificate.is_valid(state))?;
        let mut room = &mut *self.states;
        let mut take = || room.split_off_mut(..state.len());
        let (next, mut step) = (take()?, Step { probe: take()?, end: take()?, rates: take()?, earlier: take()? });

        graph.held.clear();
        graph.evaluate(state);
        let period = at(graph.nodes, period);
        fill(&mut graph.held, holds.map(|id| at(graph.nodes, id)));
        for ((next, &x), motion) in rolled(next.iter_mut().zip(state).zip(graph.system.motions)) {
            *next = if let Motion::Update(id) = motion { at(graph.nodes, id) } else { x };
        }
        // Both count in shortest steps, and `stride` always divides `left`.
        let (mut left, mut stride) = (MAX_STEPS, MAX_STEPS);
        while left > 0 {
            if step.runge_kutta(graph, next, period * f32::from(stride) / f32::from(MAX_STEPS)) || stride == 1 {
                copy(next, step.end);
                left = left.saturating_sub(stride);
            } else {
                stride /= 2;
            }
        }
        Some((next, period))
    }
}

fn find<'a>(mut list: List<'a, Named<'a>>, name: &str) -> Option<Id> {
    list.find(|named| named.name == name.as_bytes()).map(|named| named.node)
}

/// `copy_from_slice` without its panic.
#[inline(always)]
fn copy(to: &mut [f32], from: &[f32]) {
    rolled(to.iter_mut().zip(from)).for_each(|(to, from)| *to = *from);
}

/// The graph's inputs, and its nodes' values at the latest state.
struct Graph<'d> {
    system: &'d System<'d>,
    nodes: &'d mut [f32],
    ranged: &'d mut [f32],
    held: Vec<f32, MAX_HELD>,
}

impl Graph<'_> {
    #[inline(never)]
    fn centre_parameters(&mut self) {
        self.evaluate(&[]);
        for (middle, Ranged([low, high])) in rolled(self.ranged.iter_mut().zip(self.system.ranged)) {
            *middle = 0.5 * (at(self.nodes, low) + at(self.nodes, high));
        }
    }

    /// Computes every node. An input that is not known yet reads as NaN.
    fn evaluate(&mut self, state: &[f32]) {
        let (nodes, mut reader) = (&mut *self.nodes, self.system.nodes.reader());
        for index in 0..nodes.len() {
            nodes[index] = match reader.item() {
                Node::State(index) => at(state, index.into()),
                Node::Ranged(index) => at(self.ranged, index.into()),
                Node::Held(index) => at(&self.held, index.into()),
                Node::Decimal { digits, exponent } => decimal(digits, exponent),
                Node::Single(bytes) => f32::from_le_bytes(bytes),
                Node::Pi => core::f32::consts::PI,
                Node::Unary(op, a) => unary(op, at(nodes, a)),
                Node::Binary(op, a, b) => binary(op, at(nodes, a), at(nodes, b)),
            };
        }
    }

    fn value(&mut self, id: Id, state: &[f32]) -> Option<f32> {
        self.evaluate(state);
        Some(at(self.nodes, id)).filter(|value| value.is_finite())
    }

    /// Each state's derivative between ticks.
    fn rates(&mut self, state: &[f32], rates: &mut [f32]) {
        self.evaluate(state);
        let mut motions = self.system.motions.reader();
        for rate in rolled(rates) {
            *rate = if let Motion::Rate(id) = motions.item() { at(self.nodes, id) } else { 0.0 };
        }
    }
}

/// The states that one Runge-Kutta step works on.
struct Step<'d> {
    probe: &'d mut [f32],
    end: &'d mut [f32],
    rates: &'d mut [f32],
    /// The rates of the stage before.
    earlier: &'d mut [f32],
}

impl Step<'_> {
    /// One classical step into `end`. Tells whether it was short enough for the fastest mode.
    fn runge_kutta(&mut self, graph: &mut Graph, start: &[f32], step: f32) -> bool {
        copy(self.probe, start);
        copy(self.end, start);
        let (mut size, mut change) = (0.0, 0.0);
        for (stage, (reach, weight)) in rolled(&[(0.5, 1.0), (0.5, 2.0), (1.0, 2.0), (0.0, 1.0)]).enumerate() {
            core::mem::swap(&mut self.rates, &mut self.earlier);
            graph.rates(self.probe, self.rates);
            for (((probe, end), x), rate) in rolled(&mut *self.probe).zip(&mut *self.end).zip(start).zip(&*self.rates) {
                *probe = x + reach * step * rate;
                *end += weight / 6.0 * step * rate;
            }
            match stage {
                0 => size = rolled(&*self.rates).map(|rate| rate.abs()).sum::<f32>(),
                2 => change = rolled(&*self.earlier).zip(&*self.rates).map(|(a, b)| (a - b).abs()).sum::<f32>(),
                _ => {}
            }
        }
        // For a mode of rate k, the change between the two middle stages is (k step)^2 / 4 of the first.
        change <= size / 16.0 || change.is_nan() && size.is_nan()
    }
}
