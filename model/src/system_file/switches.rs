//! Conditions, which are 1 where they hold and 0 elsewhere, and the choice between two values.

use super::draft::Draft;
use crate::graph::{Binary, Id, Node, Unary};
use std::collections::HashMap;

/// `a > b`.
pub(super) fn above(draft: &mut Draft, a: Id, b: Id) -> Id {
    let lead = match [a, b].map(|side| draft.is_literal(side, 0)) {
        [_, true] => a,
        [true, _] => draft.unary(Unary::Neg, b),
        _ => draft.binary(Binary::Sub, a, b),
    };
    let condition = match draft.exact(lead).map(num_traits::Signed::is_positive) {
        // A proof would take both sides of a constant tie, such as `mode >= 1` for a mode of 1.
        Some(holds) => draft.integer(holds.into()),
        None => draft.unary(Unary::Switch, lead),
    };
    draft.conditions.insert(condition);
    condition
}

pub(super) fn not(draft: &mut Draft, condition: Id) -> Result<Id, String> {
    let (condition, one) = (checked(draft, condition)?, draft.integer(1));
    let opposite = match draft.graph().node(condition) {
        Node::Decimal { digits, .. } => draft.integer(1 - digits),
        Node::Binary(Binary::Sub, _, negated) => negated,
        _ => draft.binary(Binary::Sub, one, condition),
    };
    draft.conditions.insert(opposite);
    Ok(opposite)
}

pub(super) fn all(draft: &mut Draft, conditions: &[Id]) -> Result<Id, String> {
    let mut product = checked(draft, conditions[0])?;
    for &condition in &conditions[1..] {
        product = draft.sum_of_products([(product, checked(draft, condition)?)].into_iter());
    }
    draft.conditions.insert(product);
    Ok(product)
}

/// `where(condition, a, b)`. Each of the two need be defined only where it is chosen.
pub(super) fn select(draft: &mut Draft, condition: Id, [a, b]: [Id; 2]) -> Result<Id, String> {
    let opposite = not(draft, condition)?;
    if let Node::Decimal { digits, .. } = draft.graph().node(condition) {
        return Ok(if digits == 1 { a } else { b });
    }
    let terms = [(condition, guarded(draft, a, opposite)?), (opposite, guarded(draft, b, condition)?)];
    Ok(draft.sum_of_products(terms.into_iter()))
}

/// The first value whose condition holds. `pieces` has each value before its condition.
pub(super) fn piecewise(draft: &mut Draft, pieces: &[Id]) -> Result<Id, String> {
    match pieces.as_chunks().0 {
        [earlier @ .., [last, otherwise]] if draft.is_literal(*otherwise, 1) => {
            earlier.iter().rev().try_fold(*last, |rest, &[value, condition]| select(draft, condition, [value, rest]))
        }
        _ => Err("the last piece needs the condition `True`".into()),
    }
}

fn checked(draft: &Draft, condition: Id) -> Result<Id, String> {
    if draft.conditions.contains(&condition) || draft.is_literal(condition, 0) || draft.is_literal(condition, 1) {
        Ok(condition)
    } else {
        Err("expected a condition such as `x > 0`, but this is a number".into())
    }
}

/// `value`, but where the `other` is chosen, each operation that could be undefined or jump is given one half.
fn guarded(draft: &mut Draft, value: Id, other: Id) -> Result<Id, String> {
    let (nodes, always) = (draft.graph().needed(&[value]), draft.graph().needed(&[other]));
    draft.spend(nodes.len() + always.len())?;
    let mut copies = HashMap::new();
    for id in nodes.into_iter().filter(|id| always.binary_search(id).is_err()) {
        let guard = |draft: &mut Draft, operand: Id| {
            if !draft.reads(operand).varies() {
                return operand;
            }
            // In this form no rounding changes a chosen operand.
            let half = draft.push(Node::Decimal { digits: 5, exponent: -1 });
            let gap = draft.binary(Binary::Sub, half, operand);
            let shift = draft.binary(Binary::Mul, other, gap);
            draft.binary(Binary::Add, operand, shift)
        };
        let node = match draft.graph().node(id).map_operands(|operand| *copies.get(&operand).unwrap_or(&operand)) {
            Node::Unary(op @ (Unary::Sqrt | Unary::Ln | Unary::Switch | Unary::Floor), a) => {
                Node::Unary(op, guard(draft, a))
            }
            Node::Binary(Binary::Div, a, b) => Node::Binary(Binary::Div, a, guard(draft, b)),
            node => node,
        };
        copies.insert(id, draft.push(node));
    }
    Ok(*copies.get(&value).unwrap_or(&value))
}
