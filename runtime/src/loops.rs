//! Loops and scratch space that stay small, and never panic.

use crate::format::MAX_STATES;
use heapless::{Vec, VecView};

/// The same items, in a loop that the compiler will not unroll. It would unroll every loop four times
/// for a Cortex-M, which for short ones costs both flash and time.
#[inline(always)]
pub(crate) fn rolled<I: IntoIterator>(items: I) -> impl Iterator<Item = I::Item> {
    items.into_iter().inspect(|_| keep_rolled())
}

/// Keeps the loop around it from being unrolled.
#[inline(always)]
pub(crate) fn keep_rolled() {
    core::hint::black_box(());
}

/// `extend` without its panic. Loading has checked the limits, so nothing is ever left over.
#[inline(always)]
pub(crate) fn fill<T>(scratch: &mut VecView<T>, values: impl Iterator<Item = T>) {
    for value in rolled(values) {
        let _ = scratch.push(value);
    }
}

/// Runs `task` with an empty list that holds an item for each of `states` states. Only a certificate
/// with many states pays for the longest list.
#[inline(always)]
pub(crate) fn with_room_for<T, R>(states: usize, task: impl FnOnce(&mut VecView<T>) -> R) -> R {
    const FEW: usize = 16;
    #[cold]
    #[inline(never)]
    fn many<T, R>(task: impl FnOnce(&mut VecView<T>) -> R) -> R {
        task(&mut Vec::<T, MAX_STATES>::new())
    }
    if states <= FEW { task(&mut Vec::<T, FEW>::new()) } else { many(task) }
}
