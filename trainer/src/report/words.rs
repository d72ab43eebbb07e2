//! A certificate's claims and assumptions in plain words. `docs/claims.md` has them exactly.

use roacert_verifier::Obligation;
use roacert_verifier::certificate::Certificate;

pub fn claims(certificate: &Certificate) -> Vec<&'static str> {
    let (system, is_trap) = (&certificate.system, certificate.c_min().is_some());
    chosen([
        (true, "The set holds the states, within their ranges, at which the function V is at most c_max."),
        (true, "From any state in the set, the loop stays in the set and keeps every constraint."),
        (!is_trap, "It converges to the only equilibrium in the set."),
        (is_trap, "It enters the inner set, where V is at most c_min, and stays there."),
        (
            system.sampling.is_some(),
            "That is said of the states at the ticks. Between ticks, the loop keeps the ranges and the constraints.",
        ),
        (system.parameter_count() > 0, "It holds for every constant value of each ranged parameter."),
        (
            system.is_disturbed(),
            "It holds however the disturbances and the estimate's errors vary within their ranges.",
        ),
        (system.setpoints > 0, "It holds at every constant value of each setpoint."),
        (true, "The device says \"inside\" only of states that are in the set, in spite of its rounding."),
        (
            certificate.rule.is_some(),
            "If an estimate passes the hand-over rule, the primary controller may command anything within its limits. The true state \
             then keeps the ranges and constraints through the tick, and is in the set at the next.",
        ),
    ])
}

pub fn assumptions(certificate: &Certificate) -> Vec<&'static str> {
    let system = &certificate.system;
    chosen([
        (
            true,
            "The plant and the controller follow the model below. Nothing is proved of what it leaves out, such as jitter or the controller's own rounding.",
        ),
        (system.sampling.is_none(), "The controller acts in continuous time, which no processor does."),
        (true, "The controller reads each state within its stated error, and exactly where none is stated."),
        (true, "The state that firmware checks is the true one, unless it checks a box or uses the hand-over rule."),
        (
            certificate.rule.is_some(),
            "While the primary controller acts, firmware keeps the recovery controller's own states running.",
        ),
        (
            true,
            "The device holds an export that roacert verify --export has confirmed, and rounds any floats to nearest.",
        ),
        (
            true,
            "roacert's verifier and runtime are correct, and so are their compilers. The search that found V is not trusted.",
        ),
    ])
}

fn chosen<const N: usize>(sentences: [(bool, &'static str); N]) -> Vec<&'static str> {
    sentences.into_iter().filter_map(|(applies, sentence)| applies.then_some(sentence)).collect()
}

/// What the obligation says; none if this certificate has nothing to prove for it.
pub fn meaning(obligation: Obligation, certificate: &Certificate) -> Option<&'static str> {
    let system = &certificate.system;
    let (applies, meaning) = match obligation {
        Obligation::Form => (true, "The file is well formed."),
        Obligation::Device => (true, "The device's rounding is within the stored bound."),
        Obligation::Defined => (true, "The dynamics are defined on the set."),
        Obligation::Faces => (true, "No trajectory leaves through the end of a range."),
        Obligation::Constraints => (!system.constraints.is_empty(), "The constraints hold on the set."),
        Obligation::Decrease => (true, "V falls on the set, except close to where the loop settles."),
        Obligation::Settled => {
            (system.sampling.is_some() && certificate.inner_level().is_some(), "No tick leaves the inner set.")
        }
        Obligation::Core => (certificate.c_min().is_none(), "Close to the equilibrium, the loop contracts."),
        Obligation::Witness => (certificate.c_min().is_some(), "The set is not empty."),
        Obligation::Handover => (certificate.rule.is_some(), "The hand-over rule is safe."),
    };
    applies.then_some(meaning)
}
