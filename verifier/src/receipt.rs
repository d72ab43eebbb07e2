//! A long proof in pieces: each gives a receipt, and together those stand for the proof.

use crate::guide::Pilot;
use crate::kernel::batch::Levels;
use crate::kernel::piece::Piece;
use crate::obligations::prove;
use crate::report::{Budget, Obligation, Outcome, Report};
use roacert_runtime::format::{Frame, fingerprint};
use serde::{Deserialize, Serialize};
use std::time::Instant;

const RELEASE: &str = env!("CARGO_PKG_VERSION");
/// The most missing pieces that a message lists.
const LISTED: usize = 20;

/// What [`combine`] can't check, as a sentence.
pub const TRUSTED: &str = "This trusts that each receipt was written by a run of this verifier, and not edited since: \
                           a receipt is not signed, and holds no proof.";

/// Says that one piece of one certificate's proof holds. By itself it proves nothing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Receipt {
    /// The verifier's release.
    pub roacert: String,
    /// The CRC-64/XZ of the certificate, in hexadecimal.
    pub certificate: String,
    /// The same of the cubes that were tiled. Pieces fit together only if they tiled the very same ones.
    pub tiling: String,
    /// The piece's number, from 1.
    pub piece: u32,
    /// How many pieces there are.
    pub pieces: u32,
    /// The boxes that it took.
    pub boxes: u64,
    /// The time that it took.
    pub seconds: f64,
}

/// Why receipts don't make a proof. `receipt` is a place in the list, from 0.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "each variant's message shows what its fields are")]
pub enum Incomplete {
    /// It is of another proof.
    #[error("a receipt is of another {what}")]
    Foreign { receipt: usize, what: &'static str },
    /// An earlier one is for the same piece.
    #[error("piece {piece} has a second receipt")]
    Repeated { receipt: usize, piece: u32 },
    /// Some pieces have none.
    #[error("there is no receipt for {}", listed(pieces))]
    Missing { pieces: Vec<u32> },
}

fn listed(pieces: &[u32]) -> String {
    let numbers = pieces.iter().take(LISTED).map(u32::to_string).collect::<Vec<_>>().join(",");
    match pieces.len() {
        1 => format!("piece {numbers}"),
        ..=LISTED => format!("the pieces {numbers}"),
        count => format!("the pieces {numbers} and {} more", count - LISTED),
    }
}

/// Proves one piece of the certificate at the start of `bytes`. An error is never [`Outcome::Proved`], and a refuted
/// piece refutes the certificate.
pub fn verify_piece(bytes: &[u8], piece: Piece, budget: &Budget) -> Result<Receipt, Box<Report>> {
    let (started, mut pilot) = (Instant::now(), Pilot::new(budget, None, Levels::NONE));
    match prove(bytes, piece, Obligation::Device, budget.simd(), &mut pilot) {
        Ok(tiling) => Ok(Receipt {
            roacert: RELEASE.into(),
            certificate: digest(bytes),
            tiling: format!("{tiling:016x}"),
            piece: piece.number(),
            pieces: piece.count(),
            boxes: pilot.boxes,
            seconds: started.elapsed().as_secs_f64(),
        }),
        Err(unproved) => {
            Err(Report { outcome: Outcome::of(Err(unproved)), boxes: pilot.boxes, setbacks: Vec::new() }.into())
        }
    }
}

/// The proof of the certificate at the start of `bytes`, if `receipts` has each of its pieces once. See [`TRUSTED`].
pub fn combine(bytes: &[u8], receipts: &[Receipt]) -> Result<Report, Incomplete> {
    let first = receipts.first().ok_or(Incomplete::Missing { pieces: vec![1] })?;
    let (certificate, mut seen) = (digest(bytes), std::collections::HashSet::new());
    for (receipt, own) in receipts.iter().enumerate() {
        let sameness = [
            ("certificate", own.certificate == certificate),
            ("release of roacert", own.roacert == RELEASE),
            ("number of pieces", own.pieces == first.pieces && Piece::new(own.piece, own.pieces).is_some()),
            ("tiling", own.tiling == first.tiling),
        ];
        if let Some((what, _)) = sameness.into_iter().find(|(_, is_same)| !is_same) {
            return Err(Incomplete::Foreign { receipt, what });
        } else if !seen.insert(own.piece) {
            return Err(Incomplete::Repeated { receipt, piece: own.piece });
        }
    }
    let pieces: Vec<_> = (1..=first.pieces).filter(|piece| !seen.contains(piece)).collect();
    if !pieces.is_empty() {
        return Err(Incomplete::Missing { pieces });
    }
    let boxes = receipts.iter().map(|receipt| receipt.boxes).fold(0, u64::saturating_add);
    Ok(Report { outcome: Outcome::Proved, boxes, setbacks: Vec::new() })
}

/// Without any padding that follows the certificate.
fn digest(bytes: &[u8]) -> String {
    format!("{:016x}", fingerprint(&bytes[..Frame::open(bytes).map_or(bytes.len(), Frame::length)]))
}
