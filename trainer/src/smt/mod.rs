//! A certificate's obligations as SMT-LIB, and their confirmation by dReal: see `docs/dreal.md`.

mod dreal;
mod obligations;
mod process;
mod query;
mod terms;
mod text;

pub use dreal::{Dreal, DrealError};

use roacert_verifier::certificate::{Certificate, Claim};
use roacert_verifier::system::System;

/// Why a certificate can't be written as SMT-LIB.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unsupported {
    /// The system has a `[sampling]` table.
    #[error(
        "SMT-LIB and dReal can't state the claim of a system with [sampling], which is about the exact flow \
         between ticks; use the built-in solver"
    )]
    Digital,
    /// The dynamics or a constraint have a `sign`, a `where` or another jump.
    #[error(
        "SMT-LIB and dReal can't state the claim of a system with a jump, which is about Filippov's solutions; use the \
         built-in solver"
    )]
    Jump,
    /// No coordinates can be built from it.
    #[error("the certificate has an empty range, an input scale that is not positive, or a singular core")]
    Degenerate,
}

/// Fails now, before any long work, if no certificate of this system could be written as SMT-LIB.
pub fn check_supported(system: &System) -> Result<(), Unsupported> {
    let constraints = system.constraints.iter().map(|constraint| constraint.fresh);
    let nodes = system.graph.needed(&Vec::from_iter(constraints.chain(system.motions())));
    match system.sampling {
        Some(_) => Err(Unsupported::Digital),
        None if nodes.into_iter().any(|id| system.graph.node(id).is_jump()) => Err(Unsupported::Jump),
        None => Ok(()),
    }
}

/// One SMT-LIB script with a `check-sat` for each part of the core, witness, decrease, faces and
/// constraints obligations. They hold if every answer is unsat, provided that f is defined on S.
pub fn export(certificate: &Certificate) -> Result<String, Unsupported> {
    let queries = obligations::queries(certificate)?;
    let mut script = header(certificate, queries.len()) + text::PRELUDE;
    for query in &queries {
        let detail = if query.detail.is_empty() { String::new() } else { format!(" ({})", query.detail) };
        script += &format!("\n; {}{detail}. If sat: {}.\n(push 1)\n", query.obligation, query.denial);
        script +=
            &(text::statement(query, text::Dialect::Portable) + &text::question(query, &query.bounds()) + "(pop 1)\n");
    }
    Ok(script)
}

fn header(certificate: &Certificate, queries: usize) -> String {
    let Certificate { system, network, c_max, .. } = certificate;
    let (claim, own) = if let Claim::Trap { .. } = certificate.claim { ("trap", "witness") } else { ("basin", "core") };
    // Escaped, a name has no line break that could end its comment.
    let mut lines = vec![
        format!("The {claim} of \"{}\" at c_max = {c_max}, from roacert.", system.name.escape_default()),
        format!("If all {queries} queries are unsat, these obligations hold: {own}, decrease, faces, constraints."),
        "They assume what only `roacert verify` proves: that f is defined on S, and Lipschitz on each core.".into(),
        "They don't cover epsilon or the device's rounding error.".into(),
        "Variables: z is the scaled state; u the offset from a core's centre and w a direction, in its norm.".into(),
    ];
    for (i, state) in system.states.iter().enumerate().take(system.states.len() - system.setpoints) {
        let (name, centre, scale) = (state.name.escape_default(), network.centre[i], network.scale[i]);
        lines.push(format!("State {i} is {name}, about {centre} + z{i} / {scale}."));
    }
    for (j, ranged) in system.with_setpoints_ranged().ranged.iter().enumerate() {
        lines.push(format!(
            "t{j} runs from -1 to 1 over the range of {}, or a core's part of it.",
            ranged.name.escape_default()
        ));
    }
    lines.iter().map(|line| format!("; {line}\n")).collect()
}
