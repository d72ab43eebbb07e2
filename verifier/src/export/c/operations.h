
// A bias, plus each weight times its unit. The exporter has shown that nothing overflows.
PREFIX_INNER_ONCE int32_t prefix_inner_sum(const int32_t *row, const int32_t *units, int count) {
    int32_t sum = PREFIX_INNER_READ(row);
    while (count-- > 0) {
        const int32_t weight = PREFIX_INNER_READ(++row) >> PREFIX_INNER_WEIGHT_PADDING, unit = *units++;
        const int32_t low = weight & ((INT32_C(1) << PREFIX_INNER_PRODUCT_SHIFT) - 1);
        sum += (weight >> PREFIX_INNER_PRODUCT_SHIFT) * unit + (low * unit >> PREFIX_INNER_PRODUCT_SHIFT);
    }
    return sum;
}

// The tanh of that sum, by a parabola on each step of the table.
PREFIX_INNER_ONCE int32_t prefix_inner_neuron(const int32_t *row, const int32_t *units, int count, int shift) {
    const int32_t sum = prefix_inner_sum(row, units, count);
    const uint32_t wide = (uint32_t)(sum < 0 ? -sum : sum) >> shift, step = UINT32_C(1) << PREFIX_INNER_STEP_BITS;
    const uint32_t size = wide < PREFIX_INNER_LARGEST ? wide : PREFIX_INNER_LARGEST, along = size & (step - 1);
    const int32_t *place = prefix_inner_tanh_table + (size >> PREFIX_INNER_STEP_BITS);
    const uint32_t entry = (uint32_t)PREFIX_INNER_READ(place), start = entry >> PREFIX_INNER_BULGE_BITS;
    const uint32_t end = (uint32_t)PREFIX_INNER_READ(place + 1) >> PREFIX_INNER_BULGE_BITS;
    const uint32_t bulge = entry & ((UINT32_C(1) << PREFIX_INNER_BULGE_BITS) - 1);
    const uint32_t slope = end - start + (bulge * (step - along) >> PREFIX_INNER_STEP_BITS);
    const int32_t unit = (int32_t)((start + (slope * along >> PREFIX_INNER_STEP_BITS)) >> 1);
    return sum < 0 ? -unit : unit;
}

// The square of that sum, which counts as 2 at most.
PREFIX_INNER_ONCE uint32_t prefix_inner_square(const int32_t *row, const int32_t *units, int count, int shift) {
    const int32_t sum = prefix_inner_sum(row, units, count);
    const uint32_t wide = (uint32_t)(sum < 0 ? -sum : sum) >> shift, root = wide < UINT16_MAX ? wide : UINT16_MAX;
    return root * root >> PREFIX_INNER_SQUARE_SHIFT;
}

// A unit for each state and then a zero, unless a state is beyond its range.
PREFIX_INNER_ONCE bool prefix_inner_inputs(const int32_t *input, const int32_t *state, int32_t *units) {
    for (int i = 0; i < PREFIX_STATES; i++, input += 4) {
        if (state[i] < PREFIX_INNER_READ(input) || state[i] > PREFIX_INNER_READ(input + 1)) return false;
        const int32_t offset = state[i] - PREFIX_INNER_READ(input + 2);
        units[i] = offset * (INT32_C(1) << PREFIX_INNER_READ(input + 3)) >> PREFIX_INNER_UNIT_SHIFT;
    }
    units[PREFIX_STATES] = 0;
    return true;
}

// Floats as integers, from their bits alone. What is no whole number becomes the odd one beside it.
PREFIX_INNER_ONCE bool prefix_inner_scale(const float *state, int32_t *scaled) {
    for (int i = 0; i < PREFIX_STATES; i++) {
        uint32_t bits;
        memcpy(&bits, state + i, sizeof bits);
        const int biased = (int)(bits >> 23 & 0xFF);
        if (biased == 0xFF) return false;
        const uint32_t digits = (bits & UINT32_C(0x7FFFFF)) | (biased ? UINT32_C(1) << 23 : 0);
        const int up = (int)PREFIX_INNER_READ(prefix_inner_exponents + i) + (biased ? biased : 1) - 150;
        uint32_t size = digits != 0;
        if (up >= 8) size = INT32_MAX;
        else if (up >= 0) size = digits << up;
        else if (up >= -23) size = digits >> -up | (uint32_t)((uint32_t)(digits << (32 + up)) != 0);
        scaled[i] = bits >> 31 ? -(int32_t)size : (int32_t)size;
    }
    return true;
}
