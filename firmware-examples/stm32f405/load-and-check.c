// The least that firmware needs. It is linked and measured, never run.

#include "roacert.h"

RoacertPlace reset(const uint8_t *slot, size_t size, const float *state, size_t count) {
    RoacertCertificate certificate;
    roacert_load(&certificate, slot, size);
    return roacert_check(&certificate, state, count).place;
}
