//! The obligations of `docs/claims.md` as queries. They share the certificate's decoding and the
//! graph's derivatives with the verifier, and none of its reasoning.

use super::Unsupported;
use super::query::Query;
use super::query::Relation::{Above, AtLeast, Equal};
use roacert_verifier::Obligation;
use roacert_verifier::certificate::{Certificate, Claim, Core};
use roacert_verifier::graph::{Binary, Id};
use roacert_verifier::region::Ranges;

const UNIT: [f64; 2] = [-1.0, 1.0];

/// Every query, the quick ones first.
pub fn queries(certificate: &Certificate) -> Result<Vec<Query>, Unsupported> {
    let system = &certificate.system;
    super::check_supported(system)?;
    let ranges = Ranges::new(system).ok_or(Unsupported::Degenerate)?;
    let problem = Problem { certificate, ranges };
    let parts = problem.parts();
    let is_singular = |part: &Part| part.core.factor.iter().enumerate().any(|(i, row)| row[i] == 0.0);
    if certificate.network.scale.iter().any(|&scale| scale <= 0.0) || parts.iter().any(is_singular) {
        return Err(Unsupported::Degenerate);
    }

    let n = problem.ranges.states.len();
    let mut queries = Vec::new();
    for part in &parts {
        queries.extend([problem.core_in_set(part), problem.core_boundary(part)]);
        queries.extend((0..n).map(|axis| problem.core_contracts(part, axis)));
    }
    queries.extend((0..2 * n).map(|face| problem.face(face / 2, face % 2)));
    queries.extend((0..system.constraints.len()).map(|index| problem.constraint(index)));
    match &certificate.claim {
        Claim::Basin { inner: None, .. } => queries.extend(parts.iter().map(|part| problem.basin_decrease(part))),
        &Claim::Basin { inner: Some(level), .. } => {
            queries.extend(parts.iter().map(|part| problem.leads_into(part, level)));
            queries.push(problem.trap_decrease(level));
        }
        Claim::Trap { c_min, witness } => {
            queries.extend([problem.witness(witness), problem.trap_decrease(*c_min)]);
        }
    }
    Ok(queries)
}

/// A core, with its part of the parameter ranges.
struct Part<'a> {
    core: &'a Core,
    /// For each ranged parameter: which of how many equal parts.
    places: Vec<(u8, u8)>,
    detail: String,
}

struct Problem<'a> {
    certificate: &'a Certificate,
    ranges: Ranges,
}

impl Problem<'_> {
    fn parts(&self) -> Vec<Part<'_>> {
        let Claim::Basin { parts, cores, .. } = &self.certificate.claim else { return Vec::new() };
        let part = |(index, core)| {
            let mut rest: usize = index;
            let place = |&count: &u8| {
                let place = rest % usize::from(count);
                rest /= usize::from(count);
                (place as u8, count)
            };
            let places = parts.iter().map(place).collect();
            Part { core, places, detail: format!("core {} of {}", index + 1, cores.len()) }
        };
        cores.iter().enumerate().map(part).collect()
    }

    /// A point of the core is outside S.
    fn core_in_set(&self, part: &Part) -> Query {
        let mut query = Query::new(Obligation::Core, "the core reaches outside the set", part.detail.clone());
        self.in_core(&mut query, part, false);
        let excess = self.excess_over_set(&mut query);
        positive(&mut query, "outside S", excess, false);
        query
    }

    /// On the core's boundary, f does not point strictly inward.
    fn core_boundary(&self, part: &Part) -> Query {
        let mut query = Query::new(Obligation::Core, "a trajectory may leave the core", part.detail.clone());
        let offset = self.in_core(&mut query, part, true);
        self.not_inward(&mut query, part, &offset);
        query
    }

    /// Somewhere in the core, MJ + J'M is not negative definite. If it is everywhere, then the core
    /// being compact gives a rate k > 0. The form is even and homogeneous in the direction `w`, so it is
    /// enough to try the directions whose largest component, along `axis`, is 1.
    fn core_contracts(&self, part: &Part, axis: usize) -> Query {
        let detail = format!("{}, directions about axis {axis}", part.detail);
        let mut query = Query::new(Obligation::Core, "the core does not contract there", detail);
        let n = self.in_core(&mut query, part, false).len();
        let component = |i| if i == axis { query.terms.exact(1.0) } else { query.variable(format!("w{i}"), UNIT) };
        let direction: Vec<_> = (0..n).map(component).collect();
        let motion = self.motion(&mut query);
        let change = query.terms.along(&motion, &direction);
        let change = query.terms.times(&part.core.factor, &change);
        let growth = query.terms.dot(&direction, &change);
        positive(&mut query, "distances along w do not shrink", growth, true);
        query
    }

    /// Where S touches the low (0) or high (1) `end` of a state's range, f does not point strictly inward.
    fn face(&self, state: usize, end: usize) -> Query {
        let detail = format!("{} end of state {state}", ["low", "high"][end]);
        let mut query = Query::new(Obligation::Faces, "a trajectory may leave the ranges", detail);
        self.in_set(&mut query, Some((state, end)), None);
        let (rate, zero) = (self.motion(&mut query)[state], query.terms.exact(0.0));
        let [left, right] = if end == 0 { [zero, rate] } else { [rate, zero] };
        query.suppose("f is not inward", left, AtLeast, right);
        query
    }

    /// A point of S breaks a constraint.
    fn constraint(&self, index: usize) -> Query {
        let mut query =
            Query::new(Obligation::Constraints, "a constraint is broken", format!("constraint {}", index + 1));
        self.in_set(&mut query, None, None);
        let slack = self.evaluate(&mut query, &[self.certificate.system.constraints[index].fresh])[0];
        let zero = query.terms.exact(0.0);
        query.suppose("the constraint fails", zero, Above, slack);
        query
    }

    /// V does not fall at a point of S outside the core's interior.
    fn basin_decrease(&self, part: &Part) -> Query {
        let mut query = Query::new(Obligation::Decrease, "V does not fall there", part.detail.clone());
        let (v, _) = self.outside_core(&mut query, part);
        self.not_falling(&mut query, v);
        query
    }

    /// At a point of the inner set outside the core's interior, the distance from the core's centre does not fall.
    fn leads_into(&self, part: &Part, level: f32) -> Query {
        let mut query = Query::new(Obligation::Core, "the inner set does not lead into the core", part.detail.clone());
        let ((v, offset), level) = (self.outside_core(&mut query, part), query.terms.exact(level));
        query.suppose("in the inner set", level, AtLeast, v);
        self.not_inward(&mut query, part, &offset);
        query
    }

    fn not_inward(&self, query: &mut Query, part: &Part, offset: &[Id]) {
        let motion = self.motion(query);
        let motion = query.terms.times(&part.core.factor, &motion);
        let outward = query.terms.dot(offset, &motion);
        positive(query, "f is not inward", outward, true);
    }

    /// Makes the state any point of S outside the core's interior. Returns V, and the offset in the core's norm.
    fn outside_core(&self, query: &mut Query, part: &Part) -> (Id, Vec<Id>) {
        let (v, places) = self.in_set(query, None, Some(part));
        let centre = centre(query, part.core, &places);
        let graph = &mut query.terms.graph;
        let offset: Vec<_> = query.states.iter().zip(centre).map(|(&x, c)| graph.binary(Binary::Sub, x, c)).collect();
        let offset = query.terms.times(&part.core.factor, &offset);
        let (distance, one) = (query.terms.dot(&offset, &offset), query.terms.exact(1.0));
        query.suppose("outside the core's interior", distance, AtLeast, one);
        (v, offset)
    }

    /// V does not fall at a point between the inner level and `c_max`.
    fn trap_decrease(&self, c_min: f32) -> Query {
        let mut query = Query::new(Obligation::Decrease, "V does not fall there", String::new());
        let (v, _) = self.in_set(&mut query, None, None);
        let c_min = query.terms.exact(c_min);
        query.suppose("V >= c_min", v, AtLeast, c_min);
        self.not_falling(&mut query, v);
        query
    }

    /// A trap's stored point is outside S. Loading a certificate has checked that `c_min < c_max`.
    fn witness(&self, witness: &[f32]) -> Query {
        let mut query = Query::new(Obligation::Witness, "the stored point is outside the set", String::new());
        query.states = witness.iter().map(|&x| query.terms.exact(x)).collect();
        let excess = self.excess_over_set(&mut query);
        positive(&mut query, "outside S", excess, false);
        query
    }

    /// Makes the state any point of S, or of one face of it. The first variables are the network's own
    /// inputs: a solver halves the widest variable, so they should be of like size.
    /// Returns V, and [`Self::any_parameters`].
    fn in_set(&self, query: &mut Query, face: Option<(usize, usize)>, part: Option<&Part>) -> (Id, Vec<Id>) {
        let (network, mut inputs) = (&self.certificate.network, Vec::new());
        for (i, [low, high]) in self.ranges.states.iter().enumerate() {
            let ends = self.ends(query, self.certificate.system.states[i].range);
            if let Some((_, end)) = face.filter(|&(fixed, _)| fixed == i) {
                query.states.push(ends[end]);
                inputs.push(self.input(query, i, ends[end]));
                continue;
            }
            // Each step rounds outward, so the bounds cover the exact range, which is supposed below.
            let (centre, scale) = (f64::from(network.centre[i]), f64::from(network.scale[i]));
            let bounds = [
                ((low.low() - centre).next_down() * scale).next_down(),
                ((high.high() - centre).next_up() * scale).next_up(),
            ];
            let input = query.variable(format!("z{i}"), bounds);
            let offset = query.terms.with(Binary::Div, input, network.scale[i]);
            let state = query.terms.with(Binary::Add, offset, network.centre[i]);
            query.suppose("above a range's low end", state, AtLeast, ends[0]);
            query.suppose("below its high end", ends[1], AtLeast, state);
            query.states.push(state);
            inputs.push(input);
        }
        let places = self.any_parameters(query, part);
        for i in inputs.len()..query.states.len() {
            inputs.push(self.input(query, i, query.states[i]));
        }
        let (v, c_max) = (query.terms.value(network, &inputs), query.terms.exact(self.certificate.c_max));
        query.suppose("V <= c_max", c_max, AtLeast, v);
        (v, places)
    }

    /// Makes the state any point of the core, or of its boundary. Returns the first variables, which are
    /// the state's offset from the centre, in the core's own norm.
    fn in_core(&self, query: &mut Query, part: &Part, on_boundary: bool) -> Vec<Id> {
        let offset: Vec<_> = (0..part.core.centre.len()).map(|i| query.variable(format!("u{i}"), UNIT)).collect();
        let places = self.any_parameters(query, Some(part));
        let pairs = centre(query, part.core, &places).into_iter().zip(query.terms.solve(&part.core.factor, &offset));
        let states: Vec<_> =
            pairs.map(|(centre, offset)| query.terms.graph.binary(Binary::Add, centre, offset)).collect();
        query.states.splice(..0, states);
        let (distance, one) = (query.terms.dot(&offset, &offset), query.terms.exact(1.0));
        let (meaning, relation) =
            if on_boundary { ("on the core's boundary", Equal) } else { ("in the core", AtLeast) };
        query.suppose(meaning, one, relation, distance);
        offset
    }

    /// Lets the setpoints, which join the states, and the parameters range over a part, or over all. Returns their places
    /// in it, from -1 to 1.
    fn any_parameters(&self, query: &mut Query, part: Option<&Part>) -> Vec<Id> {
        let (system, mut places) = (&self.certificate.system, Vec::new());
        let setpoints = system.states[self.ranges.states.len()..].iter().map(|setpoint| setpoint.range);
        for (j, range) in setpoints.chain(system.ranged.iter().map(|ranged| ranged.range)).enumerate() {
            let (index, count) = part.map_or((0, 1), |part| part.places[j]);
            let [low, high] = self.ends(query, range);
            let place = query.variable(format!("t{j}"), UNIT);
            let terms = &mut query.terms;
            let halves = terms.with(Binary::Add, place, 2.0 * f32::from(index) + 1.0);
            let share = terms.with(Binary::Div, halves, 2.0 * f32::from(count));
            let width = terms.graph.binary(Binary::Sub, high, low);
            let above_low = terms.graph.binary(Binary::Mul, width, share);
            let value = terms.graph.binary(Binary::Add, low, above_low);
            if j < system.setpoints { &mut query.states } else { &mut query.parameters }.push(value);
            places.push(place);
        }
        places
    }

    /// Supposes that dV/dt >= 0, for the V that [`Self::in_set`] gave.
    fn not_falling(&self, query: &mut Query, v: Id) {
        let scaled = self.motion(query).into_iter().zip(&self.certificate.network.scale);
        let rates: Vec<_> = scaled.map(|(rate, &scale)| query.terms.with(Binary::Mul, rate, scale)).collect();
        let v_dot = query.terms.along(&[v], &rates)[0];
        positive(query, "dV/dt >= 0", v_dot, true);
    }

    /// A term that is positive exactly when the query's state is outside S.
    fn excess_over_set(&self, query: &mut Query) -> Id {
        let states = query.states.clone();
        let inputs: Vec<_> = states.iter().enumerate().map(|(i, &x)| self.input(query, i, x)).collect();
        let v = query.terms.value(&self.certificate.network, &inputs);
        let mut excess = query.terms.with(Binary::Sub, v, self.certificate.c_max);
        // A core's setpoints are within their ranges by their making.
        let judged = if query.obligation == Obligation::Core { self.ranges.states.len() } else { states.len() };
        for (state, x) in self.certificate.system.states.iter().zip(states).take(judged) {
            let [low, high] = self.ends(query, state.range);
            for (a, b) in [(low, x), (x, high)] {
                let beyond = query.terms.graph.binary(Binary::Sub, a, b);
                excess = query.terms.graph.binary(Binary::Max, beyond, excess);
            }
        }
        excess
    }

    fn input(&self, query: &mut Query, i: usize, state: Id) -> Id {
        let offset = query.terms.with(Binary::Sub, state, self.certificate.network.centre[i]);
        query.terms.with(Binary::Mul, offset, self.certificate.network.scale[i])
    }

    fn ends(&self, query: &mut Query, range: [Id; 2]) -> [Id; 2] {
        range.map(|end| self.evaluate(query, &[end])[0])
    }

    fn motion(&self, query: &mut Query) -> Vec<Id> {
        self.evaluate(query, &self.certificate.system.motions()[..self.ranges.states.len()])
    }

    /// Nodes of the system, at the query's state and parameters.
    fn evaluate(&self, query: &mut Query, nodes: &[Id]) -> Vec<Id> {
        query.terms.copy(&self.certificate.system.graph, nodes, &query.states, &query.parameters)
    }
}

/// The core's centre, for parameters at `places` in its part.
fn centre(query: &mut Query, core: &Core, places: &[Id]) -> Vec<Id> {
    let component = |(i, &middle): (usize, &f32)| {
        let shifts: Vec<_> = core.shifts.iter().map(|shift| shift[i]).collect();
        query.terms.affine(middle, &shifts, places)
    };
    core.centre.iter().enumerate().map(component).collect()
}

fn positive(query: &mut Query, meaning: &'static str, term: Id, or_zero: bool) {
    let zero = query.terms.exact(0.0);
    query.suppose(meaning, term, if or_zero { AtLeast } else { Above }, zero);
}
