//! What a certificate asks of the device, so that firmware can refuse an upload that it has no room or time for.

use crate::Certificate;
use crate::boxes::slopes_for;
use crate::dynamics::stack_scratch;
use crate::format::{MAX_INNER_WIDTH, MAX_OUTPUTS};

/// Bytes of stack for the frames themselves. The tests hold this to what QEMU measures.
const FRAMES: usize = 1400;

/// The most that one call takes. Compare it with that of the certificate that you timed, or with a budget.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Cost {
    /// The multiplications of `check`, to which the time of any evaluation of V is nearly proportional.
    pub products: usize,
    /// The same for `check_box`, with radii of 1 % of the ranges.
    pub box_products: usize,
    /// The operations of the stored dynamics, for `v_dot` and `predict`.
    pub operations: usize,
    /// Bytes of stack for any call, or a supervisor's tick, on a 32-bit target at `opt-level = 3`.
    pub stack: usize,
}

impl Cost {
    /// Whether no part of it is more than the `budget`'s.
    pub fn fits(self, budget: Self) -> bool {
        self.products <= budget.products
            && self.box_products <= budget.box_products
            && self.operations <= budget.operations
            && self.stack <= budget.stack
    }
}

impl Certificate<'_> {
    /// What its calls take at most.
    pub fn cost(&self) -> Cost {
        let (network, slopes) = (&self.network, slopes_for(self.state_count()));
        let layers = network.inner_layers[0].len() + network.inner_layers[1].len() + network.last_layer.len();
        let products = layers + network.output_weights.len() + network.factor.len();
        let inner = if network.inner_layers[0].is_empty() { 0 } else { 2 * MAX_INNER_WIDTH };
        // Besides the lists, a box check has a dozen bands in hand, and may copy each once.
        let for_a_box = (slopes + 2) * (slopes + MAX_OUTPUTS + inner + 24);
        let for_the_dynamics = self.scratch_length().map_or(0, stack_scratch) + 2 * (inner + 64);
        Cost {
            products,
            box_products: products * (slopes + 2) * self.pieces_of_a_narrow_box(),
            operations: self.scratch_length().unwrap_or(0),
            stack: FRAMES + size_of::<f32>() * for_a_box.max(for_the_dynamics),
        }
    }
}
