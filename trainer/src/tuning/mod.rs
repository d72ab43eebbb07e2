//! The values that steer the search for a certificate, each with its reason. No proof depends on any of them.

mod effort;
pub mod squares;

pub use effort::Effort;

/// The value `share` of the way from one end to the other, in equal ratios.
pub fn between([first, last]: [f64; 2], share: f64) -> f64 {
    first * (last / first).powf(share)
}

/// The shares of a time limit by which each step must have ended.
pub mod deadline {
    pub const ATTRACTOR: f64 = 0.05;
    pub const SURVEY: f64 = 0.1;
    pub const ELLIPSOID: f64 = 0.25;
    /// No network is begun after this, since it could not be proved in time.
    pub const LAST_START: f64 = 0.4;
    pub const LEARNING: f64 = 0.8;
    /// The time limit is divided by this for the part that a hand-over rule gets. The search's shares are then of the rest.
    pub const FOR_A_RULE: u32 = 2;
    /// What is left for the last round of learning.
    pub const ROUND_LENGTH: f64 = 0.05;
    /// The longest that simulating each state's reach may take.
    pub const REACH_LENGTH: f64 = 0.2;
    /// The longest that a first fit, a quadratic's proof and the final proof may take.
    pub const FIT_LENGTH: f64 = 0.06;
    pub const QUADRATIC_LENGTH: f64 = 0.15;
    pub const PROOF_LENGTH: f64 = 0.45;
    /// A quadratic that no network is likely to beat may take longer, but leaves time for another.
    pub const FINAL_QUADRATIC_LENGTH: f64 = 0.4;
    /// The share of the time left that a proof may be expected to take. One that meets the limit is lost whole, and a long one
    /// takes about half as long again as its estimate, since the best proposal's is a lucky one and proofs start again.
    pub const OF_TIME_LEFT: f64 = 0.65;
    /// Rounds may lag the clock by this share of their number before they are hurried. The first always lags.
    pub const TOLERATED_LAG: f64 = 0.1;
    /// Hurried rounds go by this power of the clock, since the sharp late ones gain most.
    pub const HURRY: f64 = 0.6;
    /// Until it is measured: the seconds that a box takes, for each weight and each term of a Taylor model.
    pub const SECONDS_PER_TERM: f64 = 3e-10;
}

/// The search for the best ellipsoid.
pub mod ellipsoid {
    /// Rounds until it has grown to size, whose stride is the longest, at most; and rounds that refine it.
    pub const GROWING_ROUNDS: usize = 60;
    pub const REFINING_ROUNDS: usize = 40;
    /// It has grown to size once a few rounds have added less than this factor to its volume.
    pub const GROWTH: f64 = 1.1;
    pub const GROWTH_ROUNDS: usize = 4;
    /// How far P falls in a round when nothing holds it, in the first refining round and the last.
    pub const STRIDE: [f64; 2] = [0.5, 0.05];
    pub const LEAST_EIGENVALUE: f64 = 0.2;
    /// The loss's onset, and the slope of each point's penalty.
    pub const ONSET: [f64; 2] = [0.05, 0.01];
    pub const PENALTY: f32 = 0.05;
    /// How hard it is tried: the loss's margins, and the points of each round that lie a little way along trajectories.
    #[derive(Clone, Copy)]
    pub struct Rigour {
        pub margins: [f32; 2],
        pub under_way: usize,
    }
    pub const LARGEST: Rigour = Rigour { margins: [0.0, 0.05], under_way: 0 };
    /// Where its proof is dear. The largest barely falls at any depth, which takes small boxes throughout. And a violation that only
    /// the proof finds, where the fast states have died out, wastes minutes.
    pub const QUICK_TO_PROVE: Rigour = Rigour { margins: [0.4, -0.1], under_way: 680 };
    /// The shares of the final proof's boxes with which that one is proved in turn. Such a proof may take over twice its estimate.
    pub const RUNGS: [f64; 2] = [0.08, 0.6];
    /// Evaluations of the loss in a round.
    pub const EVALUATIONS: usize = 100;
    /// Hard points that are kept from round to round.
    pub const HARD: usize = 2048;
    /// Climbers of each kind in a round, their steps for each state, and the random points screened for each.
    pub const CLIMBERS: usize = 170;
    pub const CLIMB: usize = 5;
    pub const SCREENED: usize = 8;
    /// Points start up to this many radii out, where the next ellipsoid may reach.
    pub const OVERSHOOT: f64 = 1.3;
    /// How far out along the slowest direction points are placed, in radii.
    pub const SLOWEST_SHARES: [f64; 3] = [0.02, 0.2, 0.6];
    /// Rounds leave out the core up to this share of its radius.
    pub const EXEMPT: f64 = SLOWEST_SHARES[0] / 2.0;
    /// Points that measure how much of it is within the ranges.
    pub const RIM_POINTS: usize = 1024;
    /// It is learned again, for a few rounds, while the verifier cuts its level to below this.
    pub const LEVEL_KEPT: f32 = 0.95;
    pub const REPAIRS: usize = 3;
    pub const REPAIR_ROUNDS: usize = 4;
    /// The most boxes of a quadratic's proof: as a share of the final proof's, and at least. It should take seconds.
    pub const BOXES: (f64, f64) = (0.06, 1e5);
    /// If that proves nothing at all, it may take this many times more.
    pub const FOR_A_FIRST_SET: f64 = 10.0;
    /// Where the loop settles only near a point, the quadratic is to fall down to this level.
    pub const INNER_LEVEL: f32 = 0.1;
    /// Along a line of equilibria it rises this slowly beside across it, which keeps its factor regular.
    pub const ALONG_SETPOINTS: f64 = 1e-5;
    /// With more states no network is likely to be proved, so a quadratic takes all the boxes, as a baseline's does.
    pub const MOST_STATES_FOR_NETWORKS: usize = 7;
    /// From this many states an algebraic proof comes first, and beyond that many it alone is tried, unless it fails.
    pub const ALGEBRA_FIRST: usize = 7;
    pub const MOST_STATES_FOR_BOXES: usize = 9;
    /// From this many, it steps in where boxes prove too dear. With fewer they are always the quicker.
    pub const ALGEBRA_STEPS_IN: usize = 5;
}

/// The terms of the loss. S has the level 1.
pub mod loss {
    /// The weight of violations in the first round and the last.
    pub const PENALTY: [f64; 2] = [1.0, 3.0];
    /// V should fall at this share of the loop's rate deep in the set, so that boxes there can be large.
    pub const MARGINS: [f32; 2] = [0.0, 0.8];
    /// Samples that are softer than this start softer still, by at most the first firmness. None is by the last round.
    pub const GENTLE_BELOW: f32 = 0.5;
    pub const FIRMNESS: [f64; 2] = [0.05, 1.0];
    pub const PROP: f32 = 0.3;
    pub const FLATTEN: f32 = 1e-3;
    /// How fast a violation fades as V passes the rim.
    pub const RIM_SLOPE: f32 = 3.0;
    /// V need not rise beyond this.
    pub const TOP: f32 = 2.0;
    /// Keeps the relative rate finite at V's minimum.
    pub const FLOOR: f32 = 1e-7;
    /// The level of a trap's inner set while it is learned. It stays well above the device's error.
    pub const INNER_LEVEL: f32 = 0.01;
    /// In a trap, the weights of the attractor, of unstable equilibria, and of the divides between basins. Under a lighter one, V
    /// tunnels through a divide, which later rounds close slowly or not at all.
    pub const ATTRACTOR: f32 = 0.1;
    pub const REPELLERS: f32 = 0.02;
    pub const DIVIDES: f32 = 0.1;
    /// Required states are pulled below this level, since the proved one ends up somewhat under 1.
    pub const REQUIRED_LEVEL: f32 = 0.8;
    /// Their weight together, beside the whole basin's 1.
    pub const DEMAND: f32 = 3.0;
}

/// The inner set of a loop that settles near a point.
pub mod inner {
    /// Its level is this many times V's highest value on the attractor, which only constant disturbances have moved.
    pub const ROOM: f32 = 3.0;
    /// The lowest level, which is well above the device's error, and the highest to start from.
    pub const LEVELS: [f32; 2] = [5e-4, 0.2];
    /// A level that V can't fall to makes learning rough, so it may rise to this.
    pub const HIGHEST_LEVEL: f32 = 0.4;
    /// Along the equilibria of the setpoints, learning coordinates are this many times coarser. V then varies there only
    /// where that pays, and boxes can be long.
    pub const SETPOINT_STRETCH: f64 = 4.0;
    /// The coverage to give up for a set that is e times narrower: in a trap, and where a core takes over from it.
    pub const PRESSURE: f64 = 0.5;
    pub const PRESSURE_FOR_A_BASIN: f64 = 0.05;
    /// While V fails to fall at this many times the level, the pressure eases by this step, down to this share.
    pub const TOLERATED: f32 = 1.5;
    pub const STEP: f64 = 0.1;
    pub const LEAST_PRESSURE: f64 = 0.1;
    /// States of each kind in a draw from the rim, the steps along each ray, and the spread about the outermost.
    pub const RIM_STATES: usize = 512;
    pub const RAY_STEPS: usize = 3;
    pub const SCATTER: f64 = 0.3;
    /// Samples lie at up to so many times the level, and weigh this much together.
    pub const BEYOND: [f32; 2] = [1.0, 2.0];
    pub const VIGILANCE: f32 = 0.3;
    /// A proof starts this many times above the highest violation, since boxes crowd where V barely falls.
    pub const HEADROOM: f32 = 1.06;
    /// A violation below this share of the set's level raises the inner level instead.
    pub const ZONE: f32 = 0.3;
    /// In half-ranges: an inner set is no better for being narrower than this.
    pub const NARROW: f64 = 0.005;
}

/// The rule for a hand-over.
pub mod handover {
    /// The most states of the set to learn from, and how far their copies are scattered, in the learning coordinates.
    pub const STATES: usize = 12_000;
    pub const SCATTER: f64 = 0.2;
    /// All corners are tried of up to so many unknowns, and as many random ones of more.
    pub const CORNER_BITS: usize = 6;
    /// An estimate is safe if V stays below this share of `c_max`. The rest is room for the proof.
    pub const ROOM: f64 = 0.99;
    /// A face's margin is found from so many states within this share of the range. It is this many times their most
    /// travel, and this share of the range more, since every goal is strict.
    pub const FACE_STATES: usize = 512;
    pub const FACE_ZONE: f64 = 0.05;
    pub const FACE_ROOM: f64 = 1.1;
    pub const LEAST_MARGIN: f64 = 2e-4;
    /// An estimate is lost if it lies this many times further out than any sampled error has moved one.
    pub const NEAR_ROOM: f64 = 2.0;
    /// The network where V is a quadratic. Otherwise it is V's.
    pub const WIDTH: usize = 16;
    pub const OUTPUTS: usize = 4;
    /// The rounds, the evaluations in each, and the loss in the first and the last.
    pub const ROUNDS: usize = 10;
    pub const EVALUATIONS: usize = 120;
    pub const BLUR: [f64; 2] = [0.1, 0.03];
    pub const PENALTY: [f64; 2] = [1.0, 2.0];
    pub const ONSET: [f64; 2] = [0.1, 0.03];
    pub const THRIFT: f64 = 0.01;
    /// The estimates that walk down in a round, their steps, and the weight of each afterwards.
    pub const WALKERS: usize = 256;
    pub const STEPS: usize = 40;
    pub const HARM: f32 = 1e-4;
    /// With no unsafe estimate in sight, the level is this.
    pub const HIGHEST_LEVEL: f64 = 1.5;
    /// Proofs that are tried, the boxes of each, and how much further the level gives way each time.
    pub const ATTEMPTS: usize = 10;
    pub const BOXES: u64 = 30_000_000;
    pub const RETREAT: f32 = 0.01;
    /// A counterexample counts as this many samples.
    pub const FAILURE_WEIGHT: usize = 16;
}

/// The search for cores that an inner set leads into.
pub mod funnel {
    /// They serve this many times its level.
    pub const ROOM: f32 = 1.15;
    /// Metrics that are tried, and the boxes for each: a share of the final proof's, and some more.
    pub const TRIES: usize = 6;
    pub const BOXES: f64 = 0.3;
    pub const LEAST_BOXES: u64 = 200_000;
    /// The distance should fall at this share of the loop's rate, beyond this share of a core's radius.
    pub const MARGIN: f64 = 0.3;
    pub const WITHIN_CORE: f64 = 0.02;
    /// Trajectories are sampled after these many of the loop's time constants, when its fast modes have died.
    pub const HORIZONS: [f64; 2] = [0.03, 0.3];
    /// A counterexample counts as this many samples.
    pub const FAILURE_WEIGHT: usize = 100;
    pub const EVALUATIONS: usize = 300;
}

/// The training of a network.
pub mod learning {
    /// The length of a neuron's first weights: where V needs narrow valleys, as in the plane or along a cycle, and elsewhere.
    pub const SHARP_START: f64 = 2.5;
    pub const SMOOTH_START: f64 = 1.2;
    /// Evaluations of the loss in each round.
    pub const EVALUATIONS: usize = 250;
    /// With five states or more, a long minimisation opens as many violations between its samples as it closes. So the last
    /// batches get only this many.
    pub const LAST_EVALUATIONS: usize = 10;
    /// A first fit: its length in rounds, and its penalty.
    #[derive(Clone, Copy, Debug)]
    pub struct Fit {
        pub length: usize,
        pub penalty: f32,
    }
    /// A gentle one may leave spurious minima beyond the plane.
    pub const FIRM_FIT: Fit = Fit { length: 10, penalty: 0.03 };
    pub const GENTLE_FIT: Fit = Fit { length: 3, penalty: 0.01 };
    /// A planar basin's rounds reach further from random weights.
    pub const NO_FIT: Fit = Fit { length: 0, penalty: 0.0 };
    /// Violations and roughness are priced against a set that holds this share of the basin. A smaller one would be given up
    /// whole, so its samples earn more, by up to this factor.
    pub const FULL_SHARE: f64 = 0.5;
    pub const MOST_REWARD: f64 = 100.0;
    /// A fit's loss is far smaller than a round's, and so is its thrift.
    pub const THRIFT_IN_FIT: f64 = 0.02;
    /// The least and the most thrift, its least and most factor in a round, and the power of the excess in boxes
    /// that gives that factor.
    pub const THRIFTS: [f64; 2] = [2e-4, 0.2];
    pub const THRIFT_STEPS: [f64; 2] = [0.6, 2.0];
    pub const THRIFT_GAIN: f64 = 0.4;
    /// The least and the most that hard samples weigh, beside the whole basin's 1.
    pub const SEVERITIES: [f64; 2] = [0.1, 4.0];
    /// They weigh this share more after each batch that leaves the level further below 1 than the shortfall, else less.
    pub const SEVERITY_STEP: f64 = 0.1;
    /// A sample far from the rim and from any violation is drawn this often, beside one at them.
    pub const LEAST_INTEREST: f32 = 0.03;
    /// The farthest and the nearest extra samples about where the loop settles, in the learning coordinates.
    pub const NEAR: [f64; 2] = [0.4, 0.004];
    /// How far f32 may move V's minimum, with room. Within this times the loop's speed over its rate, that decides
    /// whether V seems to fall, so samples there are left out.
    pub const ROUNDING: f64 = 3e-6;
    /// A loop that is slow far out, as under a rate limit, can't be asked for its linear rate there. It is asked
    /// for at most this many times the rate at which the slow tenth of these many states really settle.
    pub const SETTLING_EXCESS: f64 = 1.5;
    pub const SETTLING_STATES: usize = 256;
}

/// The search for violations. Lengths are in the learning coordinates.
pub mod falsifier {
    /// Points that climb together on one thread.
    pub const PACK: usize = 256;
    /// The longest and the shortest first step, and the longest of any.
    pub const FIRST_STEPS: [f64; 2] = [0.1, 0.005];
    pub const LONGEST_STEP: f64 = 0.3;
    /// What a step's length is multiplied by after a success and a failure. At the best length one in five succeeds.
    pub const GROWTH: f64 = 1.6;
    pub const SHRINKAGE: f64 = 0.89;
    /// Every other step lands on a switching surface, if one is within this many of its lengths.
    pub const SNAP_REACH: f64 = 4.0;
    /// A violation is highest along the rim, on a ridge that steps can follow only if it is rounded: over this width
    /// at the first step and the last.
    pub const RIDGE: [f64; 2] = [1.0, 0.02];
    /// Every so many steps, one in so many of a pack, the lowest, join the highest.
    pub const CULL_INTERVAL: usize = 20;
    pub const CULLED: usize = 4;
    /// A violation that is found only by a proof makes it start again. So a network that may be proved gets a search
    /// that is this many times as long, for each so many boxes of the proof: at most so many in the first round and the last.
    pub const SCRUTINY: usize = 3;
    pub const BOXES_FOR_A_SCRUTINY: f64 = 2e6;
    pub const MOST_SCRUTINIES: [f64; 2] = [1.0, 8.0];
    /// So many of its ends, the hardest, go to learning.
    pub const SCRUTINY_FINDS: usize = 256;
    /// The points that are screened for each group of climbers: within the basin, and on the ends of the ranges.
    pub const SCREENED: [usize; 2] = [24, 16];
}

/// The order of networks and rounds.
pub mod search {
    /// A network that starts from an earlier one joins the rounds this far in.
    pub const WARM_START: f64 = 0.75;
    /// If it reaches this coverage, a fresh one could not add a point.
    pub const WARM_ENOUGH: f64 = 0.99;
    /// A larger network is tried below this coverage, and kept if it adds `WORTH_THE_SIZE` of the basin.
    pub const GOOD: f64 = 0.965;
    pub const WORTH_THE_SIZE: f64 = 0.005;
    /// A set is still small below this coverage. Further rounds then begin this far in.
    pub const SMALL: f64 = 0.9;
    pub const SECOND_WIND: f64 = 0.6;
    /// From this far in, even a hurried run shows each promising round to the verifier.
    pub const EVERY_ROUND_FROM: f64 = 0.85;
    /// A round can dig a spurious minimum into V, which no penalty fills in again. So after this many rounds
    /// below this share of the best coverage, they are undone.
    pub const RELAPSE: (usize, f64) = (2, 0.8);
    /// A round's network is shown to the verifier if samples give it this share of the best so far.
    pub const PROMISING: f64 = 0.97;
    /// The highest and the lowest level at which it is.
    pub const LEVELS: [f32; 2] = [1.5, 0.3];
    /// Learning aims at this share of the boxes, since the best round is often a dear one.
    pub const AIMED_BOXES: f64 = 0.7;
    /// How often learning goes on after a proof has found a violation that samples missed, and for how many rounds.
    pub const REPAIRS: usize = 3;
    pub const REPAIR_ROUNDS: usize = 3;
    /// Rounds leave out the core up to this share of its radius, since it may yet shrink to fit the set.
    pub const EXEMPT: f64 = 0.2;
    /// A trap's attractor is one point if it is no wider than this, in half-ranges.
    pub const LONE_ATTRACTOR: f64 = 0.2;
    /// The most required states that learning aims at.
    pub const REQUIRED_STATES: usize = 2048;
}

/// Which proposals are proved, and when.
pub mod proving {
    /// A proof of this many boxes is quicker than a round of learning.
    pub const CHEAP: f64 = 5e4;
    /// The final proof may take this many times the boxes of the cheapest proposal, up to an ample number.
    pub const HEADROOM: f64 = 5.0;
    pub const AMPLE: f64 = 1.6e7;
    /// No proof is begun that is expected to take more, which is a few minutes, unless learning aimed that high.
    pub const MOST: f64 = 2.4e7;
    /// Proofs during learning take a share of the final proof's boxes, so that an early stop has something to keep. The
    /// first networks are the cheapest to prove, so they get one share at once, and the rounds earn the other.
    pub const AT_ONCE: f64 = 0.1;
    pub const ON_THE_WAY: f64 = 0.2;
    /// They are run only for a set that is this many times the last.
    pub const WORTH_A_PROOF_ON_THE_WAY: f64 = 1.03;
    /// A proposal of this many times the best proved is proved at a lower level rather than wait.
    pub const FAR_AHEAD: f64 = 8.0;
    /// How far a proof may be expected to pass the boxes that learning aimed at, and how far it may really.
    pub const EXPECTED_EXCESS: f64 = 1.5;
    pub const MOST_EXCESS: f64 = 3.0;
    /// A set's volume goes roughly as this power of its proof's boxes, when its level is lowered. A cut that saves this
    /// factor in boxes measures the power, which in a stiff loop is over 1.
    pub const VOLUME_BY_BOXES: f64 = 0.2;
    pub const TELLING_CUT: f64 = 1.5;
    /// The same power where time is short. Such cuts go deeper, and their estimates use up time too.
    pub const VOLUME_BY_TIME: f64 = 0.6;
    /// A dear proposal that is within reach is cut down only if it keeps this much of its worth.
    pub const WORTH_A_CUT: f64 = 0.9;
    /// A network that keeps less than this is given up. Hardly a sample lay in that set, so its long proof would meet violations.
    pub const LEAST_CUT: f64 = 0.01;
    /// While learning may go on, a proof gives up rather than keep less than this share of its level.
    pub const LEVEL_KEPT: f32 = 0.88;
    /// A proof that is no dearer than this share, and keeps less than this share of its promise, is followed by a
    /// repair too.
    pub const REPAIRABLE: (f64, f64) = (0.4, 0.975);
    /// A proof of this many boxes is dear. The next three values apply to cheaper ones in proportion.
    pub const DEAR: f64 = 1e7;
    /// Samples miss small violations just below their level, and each makes a proof start again. So a dear proof
    /// starts with this share less volume, and gives way by this share.
    pub const CAUTION: f64 = 0.035;
    pub const DEAR_RETREAT: f64 = 0.025;
    /// After one final proof, another must promise this share more.
    pub const WORTH_ANOTHER_PROOF: f64 = 0.25;
    /// Proposals have proofs of about one size if each is worth this share of the other.
    pub const EQUAL: f64 = 0.97;
    /// Only the best few wait, since ranking one again takes several estimates; and only so many are tried.
    pub const MOST_PENDING: usize = 8;
    pub const MOST_TRIES: usize = 3;
    /// An estimate above this that met counterexamples has counted the digging for them, and is made again.
    pub const WORTH_RECOUNTING: f64 = 1e5;
    /// The lower levels that are tried for a proof that is too dear.
    pub const MOST_CUTS: usize = 12;
    /// One that leaves a proof with under this share of its boxes is followed by a try in between.
    pub const OVERSHOT: f64 = 0.75;
    /// A core shrinks by this factor until V on its rim is under this share of the set's level.
    pub const CORE_ROOM: f64 = 0.7;
    /// The latest counterexamples of a proof that go to the learner.
    pub const COUNTEREXAMPLES: usize = 64;
    /// A trap's S has a level near 1. Below this, a violation raises the inner level instead.
    pub const TRAP_FLOOR: f32 = 0.2;
}
