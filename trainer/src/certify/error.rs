//! Why nothing was certified.

use super::{BadRequest, Reason};
use crate::device::DeviceError;
use serde::Serialize;

/// Why [`certify`](super::certify) has no certificate to give.
#[derive(Clone, Debug, Serialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum CertifyError {
    /// The system is malformed, or the options do not fit each other, the system or this build.
    #[error(transparent)]
    BadRequest(#[from] BadRequest),
    /// The system has nothing of the kind to certify, or no proof of it was found.
    #[error(transparent)]
    NotCertifiable(#[from] Reason),
    /// The time ran out, or a stop was asked for, before the first proof.
    #[error("stopped before anything was proved")]
    Stopped,
}

impl From<DeviceError> for CertifyError {
    fn from(error: DeviceError) -> Self {
        BadRequest::Device(error).into()
    }
}
