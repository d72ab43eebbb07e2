//! A loop's motion from a sublevel set, as polynomials: its velocity, or its step from one tick to the next.

use super::faces::Paths;
use super::lifting::{Form, Lifting};
use super::polynomial::Polynomial;
use super::span::{Matrix, Span, dot, matrix, product};
use super::sublevel::Sublevel;
use super::transition::Transition;
use crate::enclosure::interval::Ball;
use crate::graph::{Id, Input};
use crate::region::Ranges;
use crate::system::{Motion as Law, System};

/// A larger graph would take too much memory as polynomials.
const MOST_NODES: usize = 50_000;
/// The tries at a box that holds the path between ticks, and how much room each leaves about the last.
const TRIES: usize = 8;
const ROOM: f64 = 1.1;
const LEAST_ROOM: f64 = 1e-9;

/// A closed loop, ready for algebraic proofs.
pub struct Loop {
    /// Its setpoints are parameters.
    pub(super) system: System,
    pub ranges: Ranges,
    /// Each state's velocity, which is zero for one that is updated.
    pub(super) rates: Vec<Id>,
    /// The values that each state may have at a tick: its range, unless more is known.
    pub limits: Vec<Span>,
    /// For a digital controller, their derivatives by each state and then each disturbance, column by column.
    jacobian: Vec<Id>,
}

/// What the graph's inputs stand for.
#[derive(Clone)]
pub struct Inputs<T> {
    pub states: Vec<T>,
    pub ranged: Vec<T>,
    pub held: Vec<T>,
}

impl<T: Clone> Inputs<T> {
    pub fn get(&self, input: Input) -> T {
        match input {
            Input::State(i) => self.states[usize::from(i)].clone(),
            Input::Ranged(i) => self.ranged[usize::from(i)].clone(),
            Input::Held(i) => self.held[usize::from(i)].clone(),
        }
    }
}

/// The motion from every state of a sublevel set that is within the ranges. It is defined there.
pub struct Motion<'a> {
    pub lifting: Lifting<'a>,
    /// The inputs as the controller reads them.
    pub read: Inputs<Form>,
    /// The inputs as the flow starts from them. Each disturbance is its mean over the period.
    pub start: Inputs<Form>,
    /// The velocities at that start.
    pub rates: Vec<Form>,
    /// Present for a digital controller.
    pub tick: Option<Tick>,
}

/// Over a period, the flow adds `gain * rates` and some part of `ripple` to the start. On the way it has added some part of `drift`.
pub struct Tick {
    gain: Matrix,
    ripple: Vec<Span>,
    pub drift: Vec<Span>,
}

impl Loop {
    /// None if a range is improper, or the graph too large.
    pub fn new(original: &System) -> Option<Self> {
        let (ranges, mut system) = (Ranges::new(original)?, original.with_setpoints_ranged());
        (system.graph.nodes().len() <= MOST_NODES).then_some(())?;
        let (zero, one) = (system.graph.integer(0), system.graph.integer(1));
        let rates =
            Vec::from_iter(system.states.iter().map(|state| if let Law::Rate(id) = state.motion { id } else { zero }));
        let disturbances = (system.parameter_count()..system.ranged.len()).map(|i| Input::Ranged(i as u8));
        let inputs = (0..rates.len()).map(|i| Input::State(i as u8)).chain(disturbances);
        let column = |by: Input| system.graph.derivatives(&rates, |input| (input == by).then_some(one));
        let jacobian = inputs.filter(|_| ranges.period.is_some()).flat_map(column).collect();
        let limits = ranges.states.iter().map(|&[low, high]| Span::from(low).hull(high.into())).collect();
        Some(Self { system, ranges, rates, limits, jacobian })
    }

    /// Whether state `i` changes only at ticks.
    pub fn is_updated(&self, i: usize) -> bool {
        matches!(self.system.states[i].motion, Law::Update(_))
    }

    /// In a loop under a primary controller, each state's error. `errors` pairs states with parameters.
    pub fn errors(&self, errors: &[[usize; 2]]) -> Vec<Span> {
        let parameters = &self.ranges.parameters[self.ranges.setpoints.len()..];
        let of_state = |i| errors.iter().filter(move |[state, _]| *state == i).map(|&[_, j]| Span::from(parameters[j]));
        (0..self.rates.len()).map(|i| of_state(i).sum()).collect()
    }

    pub(super) fn range_of(&self, i: usize) -> Span {
        Span::from(self.ranges.states[i][0]).hull(self.ranges.states[i][1].into())
    }

    /// None unless it can be shown to be defined.
    pub fn motion<'a>(&self, set: &'a Sublevel, is_cubic: bool) -> Option<Motion<'a>> {
        let mut lifting = Lifting::new(set, is_cubic);
        let [read, start] = self.inputs(&mut lifting)?;
        let rates = lifting.forms(&self.system.graph, &self.rates, |input| start.get(input))?;
        let tick = match self.ranges.period {
            Some(period) => Some(self.tick(period.into(), &start, &rates, &set.extents)?),
            None => None,
        };
        Some(Motion { lifting, read, start, rates, tick })
    }

    /// The inputs as the controller reads them, and as the flow starts from them.
    pub(super) fn inputs(&self, lifting: &mut Lifting) -> Option<[Inputs<Form>; 2]> {
        let (graph, set) = (&self.system.graph, lifting.set);
        let parameters = unknowns(lifting, &set.parameters);
        let state = |i: usize| {
            let moved = parameters.iter().zip(&set.parameters).zip(&set.shifts[i]);
            let moved =
                moved.map(|((p, span), &shift)| &(&p.polynomial - &Polynomial::constant(span.middle.into())) * shift);
            let own = [Polynomial::constant(set.centre[i]), Polynomial::variable(i as u16 + 1)];
            Form::new(moved.chain(own).sum(), set.span(i).meet(self.limits[i]))
        };
        let states = (0..set.states()).map(state).collect();
        let disturbed = |lifting: &mut _| [parameters.clone(), unknowns(lifting, &self.ranges.disturbances)].concat();
        let read = Inputs { states, ranged: disturbed(lifting), held: Vec::new() };
        let mut start = read.clone();
        if self.ranges.period.is_some() {
            let updated = Vec::from_iter((0..set.states()).filter(|&i| self.is_updated(i)));
            let motions = self.system.motions();
            let outputs =
                Vec::from_iter(updated.iter().map(|&i| motions[i]).chain(self.system.holds().iter().copied()));
            let mut computed = lifting.forms(graph, &outputs, |input| read.get(input))?;
            start.held = computed.split_off(updated.len());
            updated.into_iter().zip(computed).for_each(|(i, update)| start.states[i] = update);
            // What a disturbance is at the tick says nothing of its mean.
            start.ranged = disturbed(lifting);
        }
        Some([read, start])
    }

    /// Let e be what the flow has added, d the disturbances and m their mean. By the mean value theorem,
    /// `e' = rates + A(t) e + E(t) (d - m)`, where A and E are within the Jacobian's ranges over any box that holds the path.
    fn tick(&self, period: Span, start: &Inputs<Form>, rates: &[Form], units: &[Span]) -> Option<Tick> {
        let (n, disturbances) = (rates.len(), &self.ranges.disturbances);
        let (rates, origin) = (Vec::from_iter(rates.iter().map(|rate| rate.range)), spans(start));
        let widths = Vec::from_iter(disturbances.iter().map(|span| Span::from(2.0 * span.radius).either_sign()));
        let mut drift = Vec::from_iter(rates.iter().map(|&rate| rate * period.hull(Span::ZERO)));
        for _ in 0..TRIES {
            let widened = |(&e, &unit): (&Span, &Span)| (e * ROOM.into()) + (unit * LEAST_ROOM.into()).either_sign();
            let room = Vec::from_iter(drift.iter().zip(units).map(widened));
            let over =
                Inputs { states: origin.states.iter().zip(&room).map(|(&x, &e)| x + e).collect(), ..origin.clone() };
            let values = Span::of_graph(&self.system.graph, &[&self.jacobian[..], &self.rates].concat(), |input| {
                over.get(input)
            });
            values.iter().all(|value| value.is_known()).then_some(())?;
            let a = matrix(n, n, |i, j| if self.is_updated(j) { Span::ZERO } else { values[j * n + i] });
            let on_the_way = Transition::new(&a, period.hull(Span::ZERO), units)?;
            let pushes = product(&on_the_way.state, &matrix(n, widths.len(), |i, k| values[(n + k) * n + i]));
            let added = |i: usize| dot(&on_the_way.input[i], &rates) + dot(&pushes[i], &widths) * period;
            drift = (0..n).map(added).collect();
            // A path that left the box would first be at its edge, where this shows that it is not.
            if drift.iter().zip(&room).all(|(e, room)| room.low() < e.low() && e.high() < room.high()) {
                // `d - m` has no mean, so a push's middle adds nothing. Its mean size is at most the disturbance's radius.
                let part = |(push, span): (&Span, &Ball)| Span::from(push.radius()) * span.radius.into();
                let ripple = pushes.iter().map(|row| row.iter().zip(disturbances).map(part).sum::<Span>() * period);
                return Some(Tick { gain: Transition::new(&a, period, units)?.input, ripple: ripple.collect(), drift });
            }
        }
        None
    }
}

impl Motion<'_> {
    pub fn paths(&self) -> Paths {
        let starts = spans(&self.start).states;
        let drift = self.tick.as_ref().map_or_else(|| vec![Span::ZERO; starts.len()], |tick| tick.drift.clone());
        Paths { starts, drift }
    }

    /// The velocity, or the step to the next tick, as polynomials of each of these degrees.
    pub fn polynomials(&mut self) -> [Vec<Polynomial>; 2] {
        let Self { lifting, read, start, rates, tick } = self;
        let cubic = shortened(lifting, rates, 3);
        let Some(Tick { gain, ripple, .. }) = tick else { return [cubic, Vec::new()] };
        let quadratic = shortened(lifting, rates, 2);
        let squares = Vec::from_iter(quadratic.iter().map(|rate| rate * rate));
        let sizes = Vec::from_iter(rates.iter().map(|rate| Span::from(rate.range.magnitude())));
        let mut errors = Vec::new();
        for (row, &ripple) in gain.iter().zip(&*ripple) {
            // The gain's middle is off by at most `ripple + sum of radius |rate|`. Cauchy and Schwarz bound the square of that.
            let radii = Vec::from_iter(row.iter().map(|entry| Span::from(entry.radius())));
            let most = dot(&radii, &sizes) + ripple;
            let weights =
                radii.iter().zip(&sizes).map(|(&r, &size)| if size == Span::ZERO { size } else { r * size.recip() });
            let bound = &Polynomial::combination(weights.zip(&squares)) + &Polynomial::constant(ripple);
            lifting.begin_operation();
            let error = lifting.variable(most.either_sign());
            lifting.fact(&(&bound * most) - &(&error * &error));
            errors.push(error);
        }
        [(3, cubic), (2, quadratic)].map(|(degree, rates)| {
            let starts = shortened(lifting, &start.states, degree);
            let step = |(i, start): (usize, &Polynomial)| {
                let flow = Polynomial::combination(gain[i].iter().map(|entry| entry.middle().into()).zip(&rates));
                [start - &read.states[i].polynomial, flow, errors[i].clone()].into_iter().sum()
            };
            starts.iter().enumerate().map(step).collect()
        })
    }
}

fn shortened(lifting: &mut Lifting, forms: &[Form], degree: usize) -> Vec<Polynomial> {
    let shorten = |form: &Form| {
        lifting.begin_operation();
        lifting.shortened(&form.polynomial, degree)
    };
    forms.iter().map(shorten).collect()
}

/// A variable for each of some values that are known only to lie in these spans.
pub fn unknowns(lifting: &mut Lifting, spans: &[Ball]) -> Vec<Form> {
    spans.iter().map(|span| lifting.bounded(span.middle, Span::from(span.radius).either_sign())).collect()
}

fn spans(forms: &Inputs<Form>) -> Inputs<Span> {
    let [states, ranged, held] =
        [&forms.states, &forms.ranged, &forms.held].map(|forms| forms.iter().map(|form| form.range).collect());
    Inputs { states, ranged, held }
}
