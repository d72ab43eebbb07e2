
typedef enum {
    PREFIX_INVALID,  // A NaN or an infinity.
    PREFIX_OUTSIDE,  // Not known to be in the proved set.
    PREFIX_IN_BASIN, // In the proved set of a basin.
    PREFIX_IN_TRAP,  // In the proved set of a trap.
    PREFIX_REACHED   // In a trap's inner set.
} prefix_place;

// Where a state lies, given as integers. "In" is exact: no rounding can make it wrong.
static inline prefix_place prefix_check(const int32_t state[PREFIX_STATES]) {
    const uint32_t value = prefix_inner_v(state), reached = PREFIX_INNER_REACHED, inside = PREFIX_INNER_INSIDE;
    if (value < reached) return PREFIX_REACHED;
    return value >= inside ? PREFIX_OUTSIDE : PREFIX_IS_TRAP ? PREFIX_IN_TRAP : PREFIX_IN_BASIN;
}

// The same for a state in the system file's units.
static inline prefix_place prefix_check_f32(const float state[PREFIX_STATES]) {
    int32_t scaled[PREFIX_STATES];
    return prefix_inner_scale(state, scaled) ? prefix_check(scaled) : PREFIX_INVALID;
}
