//! Looks for a trajectory that breaks a certificate's claim. It shares no code with the product's simulator:
//! it has its own evaluator, and integrates by Kutta's 3/8 rule with step doubling. Disturbances take, at every
//! step, the ends that raise V most.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use roacert_verifier::certificate::{Certificate, Claim};
use roacert_verifier::graph::{Binary, Id, Node, Unary};
use roacert_verifier::system::{Motion, State, System};

/// The integrator's error in a step, as a share of each range.
const STEP_ERROR: f64 = 1e-9;
/// The same where the motion jumps. A trajectory slides along a jump by crossing it again and again.
const CHATTER: f64 = 3e-4;
/// The same once a trajectory has been slow to arrive: a coarse step can rest beside a jump, outside a narrow inner set.
const FINE_CHATTER: f64 = 1e-6;
/// How far a trajectory may pass a level, a range or a constraint by the integrator's error.
const TOLERANCE: f64 = 1e-6;
/// Steps or ticks within which a trajectory must reach the core or the inner set.
const PATIENCE: usize = 20_000;
/// Steps or ticks for which it is followed after that.
const AFTERWARDS: usize = 60;

/// Whether `state` is in S.
pub fn is_in_set(certificate: &Certificate, state: &[f64]) -> bool {
    let in_ranges =
        state.iter().zip(&certificate.inner_ranges).all(|(&x, &[low, high])| (low.into()..=high.into()).contains(&x));
    in_ranges && value(certificate, state) <= certificate.c_max.into()
}

fn value(certificate: &Certificate, state: &[f64]) -> f64 {
    certificate.network.approximate(state, state).0
}

/// What goes wrong on the first of `count` trajectories from the rim of S that breaks the claim.
pub fn escape(certificate: &Certificate, count: usize) -> Option<String> {
    let mut random = Pcg64Mcg::seed_from_u64(0);
    let mut plant = Loop::new(certificate);
    (0..count).find_map(|_| {
        let start = rim_point(certificate, &plant.ranges, &mut random);
        let fault = follow(certificate, &mut plant, start.clone(), &mut random).err()?;
        Some(format!("from {start:?} with parameters {:?}: {fault}", plant.parameters))
    })
}

/// Bisects from a state in S towards one beyond the ranges. Random states in S find its other components.
fn rim_point(certificate: &Certificate, ranges: &[[f64; 2]], random: &mut Pcg64Mcg) -> Vec<f64> {
    let mut uniform = || -> Vec<_> { ranges.iter().map(|&[low, high]| random.random_range(low..high)).collect() };
    let anchor = match &certificate.claim {
        Claim::Basin { cores, .. } => &cores[0].centre,
        Claim::Trap { witness, .. } => witness,
    };
    let sample = (0..20).map(|_| uniform()).find(|state| is_in_set(certificate, state));
    // A core's centre lacks the setpoints. It belongs to the middle of its part, and V's centre to the middle of all.
    let anchor = if anchor.len() < ranges.len() { &certificate.network.centre } else { anchor };
    let (from, towards) = (sample.unwrap_or(anchor.iter().map(|&x| x.into()).collect()), uniform());
    let along = |t: f64| -> Vec<_> { from.iter().zip(&towards).map(|(a, b)| a + t * (b - a)).collect() };
    let (mut inside, mut outside) = (0.0, 1e3);
    for _ in 0..60 {
        let middle = 0.5 * (inside + outside);
        *if is_in_set(certificate, &along(middle)) { &mut inside } else { &mut outside } = middle;
    }
    along(inside)
}

fn follow(certificate: &Certificate, plant: &mut Loop, mut x: Vec<f64>, random: &mut Pcg64Mcg) -> Result<(), String> {
    let is_trap = matches!(certificate.claim, Claim::Trap { .. });
    let (mut arrived, mut shares) = (None, Vec::new());
    plant.is_hostile = plant.system.is_disturbed() && random.random_bool(0.7);
    for step in 0..PATIENCE {
        // A trap holds while the parameters jump about.
        if step == 0 || is_trap && random.random_bool(0.1) {
            let share = |_| [0.0, 1.0, random.random()][random.random_range(0..3)];
            shares = plant.parameter_ranges.iter().map(share).collect();
            let at_share = |(&[low, high], share): (&[f64; 2], &f64)| low + share * (high - low);
            plant.parameters = plant.parameter_ranges.iter().zip(&shares).map(at_share).collect();
        }
        if step == PATIENCE / 2 && plant.step_error == CHATTER {
            plant.step_error = FINE_CHATTER;
        }
        plant.advance(&mut x)?;
        if value(certificate, &x) > f64::from(certificate.c_max) * (1.0 + TOLERANCE) {
            return Err(format!("leaves S for {x:?}"));
        }
        let depth = depth(certificate, &x, &shares);
        match arrived {
            None if depth <= 1.0 => arrived = Some(step),
            Some(_) if depth > 1.0 + 100.0 * TOLERANCE => return Err(format!("leaves the innermost set for {x:?}")),
            Some(arrival) if step >= arrival + AFTERWARDS => return Ok(()),
            _ => {}
        }
    }
    arrived.map(drop).ok_or(format!("stalls at {x:?}"))
}

/// At most 1 in the core, or in the inner set. `shares` place the parameters in their ranges.
fn depth(certificate: &Certificate, x: &[f64], shares: &[f64]) -> f64 {
    let (parts, cores) = match &certificate.claim {
        Claim::Trap { c_min, .. } => return value(certificate, x) / f64::from(*c_min),
        Claim::Basin { parts, cores, .. } => (parts, cores),
    };
    let (n, ranges) = (cores[0].centre.len(), certificate.system.state_ranges());
    let setpoints = x.iter().zip(ranges).skip(n).map(|(x, [low, high])| (x - low) / (high - low));
    let (x, shares) = (&x[..n], Vec::from_iter(setpoints.chain(shares.iter().copied())));
    let (mut index, mut places) = (0, Vec::new());
    for (&count, share) in parts.iter().zip(shares).rev() {
        let part = (share * f64::from(count)).floor().min(f64::from(count - 1));
        index = index * usize::from(count) + part as usize;
        places.insert(0, 2.0 * (share * f64::from(count) - part) - 1.0);
    }
    let core = &cores[index];
    let moved = |i: usize| core.shifts.iter().zip(&places).map(|(shift, t)| f64::from(shift[i]) * t).sum::<f64>();
    let offset = |i: usize| x[i] - f64::from(core.centre[i]) - moved(i);
    let coordinate = |row: &Vec<f32>| (0..x.len()).map(|i| f64::from(row[i]) * offset(i)).sum::<f64>();
    core.factor.iter().map(|row| coordinate(row).powi(2)).sum()
}

struct Loop<'a> {
    certificate: &'a Certificate,
    system: &'a System,
    /// Whether the disturbances do their worst, or jump about as the parameters do.
    is_hostile: bool,
    step_error: f64,
    ranges: Vec<[f64; 2]>,
    parameter_ranges: Vec<[f64; 2]>,
    period: Option<f64>,
    parameters: Vec<f64>,
    held: Vec<f64>,
    values: Vec<f64>,
    step: f64,
}

impl<'a> Loop<'a> {
    fn new(certificate: &'a Certificate) -> Self {
        let system = &certificate.system;
        let step_error = if system.jumps().is_empty() { STEP_ERROR } else { CHATTER };
        let values = (0..system.graph.nodes().len()).map(|id| system.graph.approximate(id as Id)).collect();
        let (ranges, parameter_ranges, period) = (system.state_ranges(), system.parameter_ranges(), system.period());
        let held = vec![0.0; system.sampling.as_ref().map_or(0, |sampling| sampling.holds.len())];
        Self {
            certificate,
            system,
            is_hostile: false,
            step_error,
            ranges,
            parameter_ranges,
            period,
            parameters: Vec::new(),
            held,
            values,
            step: 1e-4,
        }
    }

    fn evaluate(&mut self, x: &[f64]) {
        for (id, node) in self.system.graph.nodes().iter().enumerate() {
            self.values[id] = match *node {
                Node::State(i) => x[usize::from(i)],
                Node::Ranged(i) => self.parameters[usize::from(i)],
                Node::Held(i) => self.held[usize::from(i)],
                Node::Decimal { .. } | Node::Pi | Node::Single(_) => continue,
                Node::Unary(op, a) => unary(op, self.values[a as usize]),
                Node::Binary(op, a, b) => binary(op, self.values[a as usize], self.values[b as usize]),
            };
        }
    }

    /// The velocity at `x + h * sum of weight * slope`.
    fn slope(&mut self, x: &[f64], h: f64, terms: &[(f64, &[f64])]) -> Vec<f64> {
        self.evaluate(&moved(x, h, terms));
        let rate = |motion| if let Motion::Rate(node) = motion { self.values[node as usize] } else { 0.0 };
        self.system.states.iter().map(|state| rate(state.motion)).collect()
    }

    fn kutta(&mut self, x: &[f64], h: f64) -> Vec<f64> {
        let a = self.slope(x, h, &[]);
        let b = self.slope(x, h, &[(1.0 / 3.0, &a)]);
        let c = self.slope(x, h, &[(-1.0 / 3.0, &a), (1.0, &b)]);
        let d = self.slope(x, h, &[(1.0, &a), (-1.0, &b), (1.0, &c)]);
        moved(x, h, &[(0.125, &a), (0.375, &b), (0.375, &c), (0.125, &d)])
    }

    /// Takes one step no longer than `longest`, and returns its length.
    fn integrate(&mut self, x: &mut Vec<f64>, longest: f64) -> Result<f64, String> {
        for _ in 0..60 {
            let h = self.step.min(longest);
            let (coarse, halfway) = (self.kutta(x, h), self.kutta(x, 0.5 * h));
            let fine = self.kutta(&halfway, 0.5 * h);
            let errors =
                fine.iter().zip(coarse).zip(&self.ranges).map(|((a, b), [low, high])| (a - b).abs() / (high - low));
            let error = errors.sum::<f64>() / self.step_error;
            if error <= 1.0 {
                (*x, self.step) = (fine, self.step.max(h * (0.8 * error.powf(-0.2)).min(2.0)));
                return self.check(x, true).map(|()| h);
            }
            self.step = 0.5 * h;
        }
        Err(format!("the dynamics are undefined near {x:?}"))
    }

    /// Gives each disturbance in turn the end at which V is higher where the loop is `ahead`.
    fn worsen(&mut self, ahead: impl Fn(&mut Self) -> Vec<f64>) {
        let first = if self.is_hostile { self.system.parameter_count() } else { self.parameters.len() };
        for j in first..self.parameters.len() {
            let [low, high] = self.parameter_ranges[j].map(|end| {
                self.parameters[j] = end;
                value(self.certificate, &ahead(self))
            });
            self.parameters[j] = self.parameter_ranges[j][usize::from(high > low)];
        }
    }

    /// One step, or one tick.
    fn advance(&mut self, x: &mut Vec<f64>) -> Result<(), String> {
        self.check(x, false)?;
        let Some(period) = self.period else {
            self.worsen(|plant| plant.kutta(x, 0.1 * plant.step));
            return self.integrate(x, 1e3).map(drop);
        };
        self.worsen(|plant| {
            let updated = plant.tick(x);
            plant.kutta(&updated, period.min(plant.step))
        });
        *x = self.tick(x);
        let mut left = period;
        while left > 0.0 {
            self.worsen(|plant| plant.kutta(x, left.min(plant.step)));
            left -= self.integrate(x, left.min(period / 4.0))?;
        }
        Ok(())
    }

    /// Computes the held values, and returns the updated state.
    fn tick(&mut self, x: &[f64]) -> Vec<f64> {
        self.evaluate(x);
        self.held = self.system.holds().iter().map(|&node| self.values[node as usize]).collect();
        let updated = |(&x, state): (&f64, &State)| match state.motion {
            Motion::Update(node) => self.values[node as usize],
            Motion::Rate(_) => x,
        };
        x.iter().zip(&self.system.states).map(updated).collect()
    }

    /// Evaluates at `x`, and checks the ranges and the constraints there.
    fn check(&mut self, x: &[f64], holding: bool) -> Result<(), String> {
        self.evaluate(x);
        let keeps = |(x, [low, high]): (&f64, &[f64; 2])| (x - low).min(high - x) >= -TOLERANCE * (high - low);
        let mut nodes = self.system.constraints.iter().map(|c| if holding { c.holding } else { c.fresh });
        let safe = x.iter().zip(&self.ranges).all(keeps) && nodes.all(|node| self.values[node as usize] >= -TOLERANCE);
        if safe { Ok(()) } else { Err(format!("breaks a range or a constraint at {x:?}")) }
    }
}

fn moved(x: &[f64], h: f64, terms: &[(f64, &[f64])]) -> Vec<f64> {
    (0..x.len()).map(|i| x[i] + h * terms.iter().map(|(weight, slope)| weight * slope[i]).sum::<f64>()).collect()
}

fn unary(op: Unary, a: f64) -> f64 {
    let function: fn(f64) -> f64 = match op {
        Unary::Neg => |a| -a,
        Unary::Square => |a| a * a,
        Unary::Abs => f64::abs,
        Unary::Sqrt => f64::sqrt,
        Unary::Exp => f64::exp,
        Unary::Ln => f64::ln,
        Unary::Sin => f64::sin,
        Unary::Cos => f64::cos,
        Unary::Atan => f64::atan,
        Unary::Tanh => f64::tanh,
        Unary::Softplus => |a| a.exp().ln_1p(),
        Unary::Switch => |a| f64::from(a > 0.0),
        Unary::Floor => f64::floor,
        Unary::Step => unreachable!("no certificate holds a step"),
    };
    function(a)
}

fn binary(op: Binary, a: f64, b: f64) -> f64 {
    match op {
        Binary::Add => a + b,
        Binary::Sub => a - b,
        Binary::Mul => a * b,
        Binary::Div => a / b,
        Binary::Min => a.min(b),
        Binary::Max => a.max(b),
    }
}

#[test]
#[ignore = "needs the paths of certificates in ROACERT_CERTIFICATES"]
fn nothing_escapes_from_the_certificates_that_are_named() {
    for path in std::env::split_paths(&std::env::var_os("ROACERT_CERTIFICATES").unwrap()) {
        let certificate = roacert_verifier::certificate::CertificateFile::read(&path).unwrap().certificate;
        assert_eq!(escape(&certificate, 200), None, "{}", path.display());
    }
}
