//! Loops that stay small, and never panic.

use heapless::VecView;

/// The same items, in a loop that the compiler will not unroll. It would unroll every loop four times
/// for a Cortex-M, which for short ones costs both flash and time.
#[inline(always)]
pub(crate) fn rolled<I: IntoIterator>(items: I) -> impl Iterator<Item = I::Item> {
    items.into_iter().inspect(|_| core::hint::black_box(()))
}

/// `extend` without its panic. Loading has checked the limits, so nothing is ever left over.
#[inline(always)]
pub(crate) fn fill<T>(scratch: &mut VecView<T>, values: impl Iterator<Item = T>) {
    for value in rolled(values) {
        let _ = scratch.push(value);
    }
}
