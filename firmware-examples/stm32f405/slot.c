// The f32 runtime, with a certificate that is not in this program: certificate.hex puts it in a flash sector
// of its own, and digital.h says only which loop it must be for.

#include "digital.h"
#include "roacert.h"
#include <math.h>
#include <stdio.h>

extern const uint8_t certificate_start[], certificate_end[];

static RoacertCertificate certificate;
static const float probe[DIGITAL_STATES] = {[DIGITAL_STATE_THETA] = 0.1f, [DIGITAL_STATE_OMEGA] = 0.2f};

static float recovery_controller(const float *x) {
    return fmaxf(-0.5f, fminf(-1.977f * x[DIGITAL_STATE_THETA] - 0.976f * x[DIGITAL_STATE_OMEGA], 0.5f));
}

// Returns why the loop may not start, or NULL.
static const char *start_up(void) {
    if (roacert_load(&certificate, certificate_start, certificate_end - certificate_start) != ROACERT_STATUS_OK)
        return "no valid certificate in flash";
    if (roacert_fingerprint(&certificate) != DIGITAL_FINGERPRINT)
        return "the certificate is for another system";
    if (!(fabsf(roacert_signal(&certificate, "torque", probe, DIGITAL_STATES) - recovery_controller(probe)) < 1e-6f))
        return "another controller was certified";
    return NULL;
}

int main(void) {
    const char *refusal = start_up();
    if (refusal) {
        puts(refusal);
        return 2;
    }
    RoacertText name = roacert_name(&certificate);
    printf("loaded %.*s from %p\n", (int)name.length, name.data, (const void *)certificate_start);
    return roacert_check(&certificate, probe, DIGITAL_STATES).place != ROACERT_PLACE_IN_BASIN;
}
