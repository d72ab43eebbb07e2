//! Elementary functions at points, intervals, and parabolas.

use crate::cases::{Random, seeds};
use crate::oracle::{Tally, ends, real, smooth, within};
use fearless_simd::prelude::*;
use roacert_verifier::enclosure::interval::{Ball, Interval};
use roacert_verifier::enclosure::smooth::{Parabola, Smooth, neuron};
use roacert_verifier::enclosure::{HUGE, LANES, Lanes, TINY};
use rug::Float;
use std::array::from_fn;

pub const FUNCTIONS: [Smooth; 8] = [
    Smooth::Reciprocal,
    Smooth::Sqrt,
    Smooth::Exp,
    Smooth::Ln,
    Smooth::Sin,
    Smooth::Atan,
    Smooth::Tanh,
    Smooth::Softplus,
];

type Spans = [[f64; 2]; LANES];

fn spans(random: &mut Random) -> Spans {
    from_fn(|_| {
        let a = random.awkward();
        let b = match random.count(0..5) {
            0 => a,
            1 => random.awkward(),
            2 => a * (1.0 - random.size(1e-16, 1.0)),
            _ => a + random.size(1e-3, 15.0),
        };
        [a.min(b), a.max(b)]
    })
}

fn interval<S: Simd>(simd: S, spans: &Spans) -> Interval<S> {
    let [low, high] = [0, 1].map(|end| Lanes::from_slice(simd, &spans.map(|span| span[end])));
    Interval { low, high }
}

fn to_spans<S: Simd>(range: Interval<S>) -> Spans {
    from_fn(|lane| ends(range, lane))
}

/// The ends, the Chebyshev extremes, a random point, and the point nearest to zero.
fn points(random: &mut Random, [low, high]: [f64; 2]) -> Vec<f64> {
    let inner = [0.25, 0.75, random.between(0.0, 1.0)].map(|share| low + share * (high - low));
    inner.into_iter().chain([low, high, 0.0]).map(|x| x.clamp(low, high)).collect()
}

#[test]
fn elementary_functions_are_as_close_as_they_say() {
    for (_, mut random) in seeds(1500) {
        let xs: [f64; LANES] = from_fn(|_| random.awkward());
        for function in [Smooth::Exp, Smooth::Ln, Smooth::Sin, Smooth::Atan, Smooth::Tanh] {
            let xs = xs.map(|x| if function == Smooth::Ln { x.abs().max(f64::MIN_POSITIVE) } else { x });
            let results = on_each_level!(simd => function.at(Lanes::from_slice(simd, &xs)).as_slice().to_vec());
            for (lane, x) in xs.into_iter().enumerate() {
                let truth = smooth(function, real(x));
                let allowed = match function {
                    Smooth::Exp => 2f64.powi(-43) * truth.to_f64(),
                    Smooth::Ln => 2f64.powi(-48) * (1.0 + truth.to_f64().abs()),
                    Smooth::Sin => 2f64.powi(-48) * (1.0 + x.abs()),
                    Smooth::Atan => 2f64.powi(-46),
                    _ => 2f64.powi(-43),
                };
                for found in results.iter().map(|result| result[lane]) {
                    let close = match function {
                        Smooth::Exp if x > 300.0 => found > HUGE,
                        Smooth::Exp if x < -300.0 => (0.0..TINY).contains(&found),
                        _ => (real(found) - &truth).abs() <= allowed,
                    };
                    assert!(close, "{function:?}({x:e}) = {truth:.20}, not {found:e}");
                }
            }
        }
    }
}

fn arithmetic<S: Simd>(a: Interval<S>, b: Interval<S>) -> [Spans; 7] {
    let sizes = Interval { low: a.distance_from_zero(), high: a.magnitude() };
    [a.plus(b), a.times(b), a.larger(b), a.squared(), a.negated(), a.widened(b.magnitude()), sizes].map(to_spans)
}

#[test]
fn interval_arithmetic_holds_every_result() {
    for (_, mut random) in seeds(300) {
        let (a, b) = (spans(&mut random), spans(&mut random));
        let results = on_each_level!(simd => arithmetic(interval(simd, &a), interval(simd, &b)));
        for lane in 0..LANES {
            let ys = points(&mut random, b[lane]);
            for (x, &y) in points(&mut random, a[lane]).into_iter().flat_map(|x| ys.iter().map(move |y| (x, y))) {
                let sum = real(x) + y;
                let truths = [sum.clone(), real(x) * y, real(x.max(y)), real(x) * x, real(-x), sum, real(x.abs())];
                for (op, (spans, truth)) in results.iter().flat_map(|result| result.iter().zip(&truths).enumerate()) {
                    assert!(within(spans[lane], truth), "operation {op} of {x:e} and {y:e}: {:?}", spans[lane]);
                }
            }
        }
    }
}

#[test]
fn balls_hold_their_ends() {
    for [low, high] in seeds(500).flat_map(|(_, mut random)| spans(&mut random)) {
        let ball = Ball::spanning(low, high);
        let exact_ends = [real(ball.middle) - ball.radius, real(ball.middle) + ball.radius];
        assert!(exact_ends[0] <= low && exact_ends[1] >= high, "{ball:?} from {low:e} to {high:e}");
        assert!(exact_ends.iter().all(|end| within([ball.low(), ball.high()], end)), "{ball:?}");
    }
}

#[test]
fn a_range_with_a_huge_or_non_finite_end_is_unbounded() {
    for bad in [HUGE, f64::MAX, f64::INFINITY, f64::NAN] {
        let spans = from_fn(|lane| [[0.0, bad], [-bad, 0.0], [-bad, bad], [bad, bad]][lane % 4]);
        assert!(on_each_level!(simd => interval(simd, &spans).is_bounded().to_bitmask()).iter().all(|&bits| bits == 0));
    }
}

/// What is said of a function over each span.
struct Said {
    accepted: u64,
    rejected: u64,
    bounded: u64,
    range: Spans,
    parabolas: [[f64; 6]; LANES],
}

impl Said {
    fn new<S: Simd>(accepted: u64, rejected: u64, range: Interval<S>, p: Parabola<S>) -> Self {
        let fields = [p.middle, p.radius, p.constant, p.slope, p.curvature, p.error];
        let (bounded, parabolas) = (range.is_bounded().to_bitmask(), from_fn(|lane| fields.map(|field| field[lane])));
        Self { accepted, rejected, bounded, range: to_spans(range), parabolas }
    }

    fn of_function<S: Simd>(function: Smooth, x: Interval<S>) -> Self {
        let (accepted, rejected, range) = (function.accepts(x), function.rejects(x), function.range(x));
        Self::new(accepted.to_bitmask(), rejected.to_bitmask(), range, function.parabola(x, range))
    }

    /// Of tanh, or of its slope.
    fn of_neuron<S: Simd>(slope: bool, x: Interval<S>) -> Self {
        let (of_value, of_slope, steepest) = neuron(x);
        let one = Lanes::splat(x.low.simd, 1.0);
        let range = Interval { low: -one, high: if slope { steepest } else { one } };
        Self::new(u64::MAX, 0, range, if slope { of_slope } else { of_value })
    }
}

fn check_spans(name: &str, say: impl Fn(&Spans) -> Vec<Said>, function: impl Fn(Float) -> Float) {
    let mut tally = Tally::default();
    for (_, mut random) in seeds(300) {
        let spans = spans(&mut random);
        let levels = say(&spans);
        for (lane, span) in spans.into_iter().enumerate() {
            for x in points(&mut random, span) {
                let truth = function(real(x));
                for said in &levels {
                    assert!(said.rejected >> lane & 1 == 0 || truth.is_nan(), "{name} is defined at {x:e}");
                    let usable = (said.accepted & said.bounded) >> lane & 1 == 1;
                    let [middle, radius, constant, slope, curvature, error] = said.parabolas[lane];
                    let v = (real(x) - middle) / radius;
                    let miss = (v.clone() * curvature + slope) * &v + constant - &truth;
                    let holds = within(said.range[lane], &truth) && v.abs() <= 1 && miss.abs() <= error;
                    assert!(!usable || holds, "{name} at {x:e} in {span:?}: {:?}", said.parabolas[lane]);
                    tally.count(usable);
                }
            }
        }
    }
    tally.checked_at_least(0.3);
}

#[test]
fn ranges_and_parabolas_follow_their_functions() {
    for function in FUNCTIONS {
        let say = |spans: &Spans| on_each_level!(simd => Said::of_function(function, interval(simd, spans)));
        check_spans(&format!("{function:?}"), say, |x| smooth(function, x));
    }
}

#[test]
fn a_neuron_follows_tanh_and_its_slope() {
    for slope in [false, true] {
        let say = |spans: &Spans| on_each_level!(simd => Said::of_neuron(slope, interval(simd, spans)));
        check_spans("neuron", say, |x| if slope { 1 - x.tanh().square() } else { x.tanh() });
    }
}
