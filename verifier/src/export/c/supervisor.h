
typedef enum {
    PREFIX_LOST,     // The proof no longer applies: raise an alarm. The recovery controller may still be the best one.
    PREFIX_RECOVERY, // Apply the recovery controller's command.
    PREFIX_PRIMARY   // Apply the primary controller's command, within its stated limits.
} prefix_decision;

typedef struct {
    uint32_t dwell, waiting;
    bool latches, is_armed, is_lost;
} prefix_supervisor;

// Starts tripped, which also clears a latched loss. After a trip, the state must be well inside the set for `dwell` ticks.
// If it `latches`, a loss is repeated until the next start.
static inline void prefix_start(prefix_supervisor *supervisor, uint32_t dwell, bool latches) {
    supervisor->dwell = supervisor->waiting = dwell;
    supervisor->latches = latches;
    supervisor->is_armed = supervisor->is_lost = false;
}

// V at the nearest state in the ranges, if the errors explain the distance to that.
PREFIX_INNER_ONCE uint32_t prefix_inner_near(const int32_t *estimate) {
    int32_t nearest[PREFIX_STATES];
    for (int i = 0; i < PREFIX_STATES; i++) {
        const int32_t *range = prefix_inner_v_inputs + 4 * i, x = estimate[i];
        const int32_t low = PREFIX_INNER_READ(range), high = PREFIX_INNER_READ(range + 1);
        nearest[i] = x < low ? low : x > high ? high : x;
        const uint32_t gap = x < low ? (uint32_t)low - (uint32_t)x : (uint32_t)x - (uint32_t)nearest[i];
        if (gap > (uint32_t)PREFIX_INNER_READ(prefix_inner_errors + i)) return UINT32_MAX;
    }
    return prefix_inner_v(nearest);
}

// Decides one tick, from the estimate as integers. With no estimate, pass NULL.
static inline prefix_decision prefix_update(prefix_supervisor *supervisor, const int32_t *estimate) {
    const uint32_t passed = PREFIX_INNER_RULE, explained = PREFIX_INNER_NEAR, calm = PREFIX_INNER_CALM;
    const bool is_valid = estimate && !(supervisor->latches && supervisor->is_lost);
    const uint32_t rule = is_valid && supervisor->is_armed ? prefix_inner_rule(estimate) : UINT32_MAX;
    if (rule < passed) return PREFIX_PRIMARY;
    const uint32_t waiting = supervisor->is_armed ? supervisor->dwell : supervisor->waiting;
    prefix_start(supervisor, supervisor->dwell, supervisor->latches);
    if (rule != UINT32_MAX) return PREFIX_RECOVERY;

    const uint32_t value = is_valid ? prefix_inner_near(estimate) : UINT32_MAX;
    supervisor->is_lost = value >= explained;
    if (supervisor->is_lost) return PREFIX_LOST;
    if (value < calm) {
        supervisor->is_armed = waiting <= 1;
        supervisor->waiting = waiting - 1;
    }
    return PREFIX_RECOVERY;
}

// The same from an estimate in the system file's units.
static inline prefix_decision prefix_update_f32(prefix_supervisor *supervisor, const float estimate[PREFIX_STATES]) {
    int32_t scaled[PREFIX_STATES];
    return prefix_update(supervisor, prefix_inner_scale(estimate, scaled) ? scaled : NULL);
}
