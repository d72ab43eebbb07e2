//! Algebraic proofs about a quadratic V, whose cost is polynomial in the number of states.
//!
//! On an ellipsoid, [`lifting`] and [`motion`] write the loop as polynomials, with facts about their variables. A stored
//! [`Lemma`](crate::certificate::Lemma) writes a goal as a sum of those facts times squares, and [`inequality`] checks it.
//! All arithmetic is on intervals, and no solver is needed.

#![allow(missing_docs)]

mod excess;
pub mod faces;
pub mod inequality;
pub mod lifting;
pub mod motion;
mod operations;
pub mod polynomial;
mod products;
mod series;
pub mod span;
pub mod sublevel;
mod transition;
