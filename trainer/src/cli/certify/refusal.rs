//! The library's errors, with their exit status and with the options that may help.

use super::Arguments;
use super::choices::explain_device;
use crate::Method;
use crate::certify::{BadRequest, CertifyError, Reason};
use crate::cli::{Failure, Status};

pub fn explain(error: &CertifyError, arguments: &Arguments) -> Failure {
    let (status, hint) = match error {
        CertifyError::BadRequest(BadRequest::Device(error)) => return Failure::bad_input(explain_device(error)),
        CertifyError::BadRequest(request) => (Status::BadInput, request_hint(request)),
        CertifyError::NotCertifiable(reason) => (Status::No, reason_hint(reason, arguments)),
        CertifyError::Stopped => (Status::Undecided, arguments.time.map(|_| "Allow more with --time")),
    };
    Failure::new(status, hint.map_or(error.to_string(), |hint| format!("{error}. {hint}")))
}

fn request_hint(request: &BadRequest) -> Option<&'static str> {
    match request {
        BadRequest::NeedsDefaultMethod { .. } => Some("Leave out --method"),
        BadRequest::OtherStates { .. } | BadRequest::NoEarlierNetwork => Some("Leave out --from"),
        _ => None,
    }
}

fn reason_hint(reason: &Reason, arguments: &Arguments) -> Option<&'static str> {
    match reason {
        // A basin about one of those says more than a trap would.
        _ if !reason.stable_elsewhere().is_empty() => None,
        Reason::NoEquilibrium { .. } | Reason::Unstable { .. } => Some("If the loop settles on a cycle, use --trap"),
        Reason::Marginal { .. }
        | Reason::UnboundedSlope { .. }
        | Reason::OnAJump { .. }
        | Reason::UnstableSide { .. }
        | Reason::NoSharedQuadratic { .. }
        | Reason::CornerBetweenTicks { .. }
        | Reason::ParametersTooWide { .. } => {
            Some("To prove only that the loop comes near this point and stays there, use --trap")
        }
        Reason::NoFunction { .. } | Reason::IllConditioned | Reason::GridTooCoarse => Some(match arguments.method {
            Method::Default => "Another --seed may also help",
            _ => "The default --method may also do better",
        }),
        _ => None,
    }
}
