// The supervised pendulum in C. The certificate is not in this program: certificate.hex puts it in a
// flash sector of its own, and pendulum.h says only which loop it must be for.

#include "pendulum.h"
#include "roacert.h"
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define THETA PENDULUM_STATE_THETA
#define OMEGA PENDULUM_STATE_OMEGA
#define TORQUE PENDULUM_STATE_TORQUE

_Static_assert(PENDULUM_DELAY == 1 && !PENDULUM_IS_TRAP, "the loop below has one tick of delay and needs a basin");

extern const uint8_t certificate_start[], certificate_end[];

static RoacertCertificate certificate;
static RoacertSupervisor supervisor;

static float limited(float torque) { return fmaxf(-0.5f, fminf(torque, 0.5f)); }

static float recovery_controller(const float *x) { return limited(-1.977f * x[THETA] - 0.976f * x[OMEGA]); }

static float reckless_controller(const float *x) { return limited(2.0f * (1.2f - x[THETA]) - 0.1f * x[OMEGA]); }

// Stands in for a sensor with this worst error.
static float sensed(float truth, float error) { return truth + error * (2.0f * rand() / (float)RAND_MAX - 1.0f); }

// Stands in for the pendulum over one period.
static void simulate(float *x) {
    const float m = PENDULUM_PARAMETER_M, l = PENDULUM_PARAMETER_L, step = PENDULUM_PERIOD / 20;
    for (int i = 0; i < 20; i++) {
        float gravity = m * PENDULUM_PARAMETER_G * l * sinf(x[THETA]);
        x[OMEGA] += step * (gravity - PENDULUM_PARAMETER_B * x[OMEGA] + x[TORQUE]) / (m * l * l);
        x[THETA] += step * x[OMEGA];
    }
}

// Returns why the loop may not start, or NULL.
static const char *start_up(void) {
    if (roacert_load(&certificate, certificate_start, certificate_end - certificate_start) != ROACERT_STATUS_OK)
        return "no valid certificate in flash";
    if (roacert_fingerprint(&certificate) != PENDULUM_FINGERPRINT)
        return "the certificate is for another system";

    const float probe[PENDULUM_STATES] = {[THETA] = 0.1f, [OMEGA] = 0.2f};
    if (!(fabsf(roacert_signal(&certificate, "torque", probe, PENDULUM_STATES) - recovery_controller(probe)) < 1e-6f))
        return "another controller was certified";

    // A period grows the sensors' errors to 0.0037 and 0.033, and the rest is for the prediction.
    const float radii[PENDULUM_STATES] = {[THETA] = 0.004f, [OMEGA] = 0.04f};
    const RoacertSettings settings = {.kind = ROACERT_KIND_BASIN, .radii = radii, .count = PENDULUM_STATES,
                                      .rearm_level = 0.1f * roacert_c_max(&certificate), .dwell = 10};
    if (roacert_supervisor_init(&supervisor, &certificate, &settings) != ROACERT_STATUS_OK)
        return "the supervisor's settings don't suit the certificate";
    roacert_supervisor_latch_lost(&supervisor);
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

    float truth[PENDULUM_STATES] = {0};
    int trips = 0, outside = 0, ticks = 400;
    RoacertDecision before = ROACERT_DECISION_RECOVERY;
    for (int tick = 0; tick < ticks; tick++) {
        const float x[PENDULUM_STATES] = {
            [THETA] = sensed(truth[THETA], 0.003f), [OMEGA] = sensed(truth[OMEGA], 0.03f), [TORQUE] = truth[TORQUE]};
        float ahead[PENDULUM_STATES] = {NAN};
        roacert_predict(&certificate, x, ahead, PENDULUM_STATES);
        ahead[TORQUE] = reckless_controller(x);
        RoacertDecision decision = roacert_supervisor_update_ahead(&supervisor, x, ahead, PENDULUM_STATES);
        // When the state is lost nothing is proved, but the loop may well recover if it is left to.
        float command = decision == ROACERT_DECISION_PRIMARY       ? ahead[TORQUE]
                        : isfinite(x[THETA]) && isfinite(x[OMEGA]) ? recovery_controller(x)
                                                                   : 0.0f;
        if (decision == ROACERT_DECISION_LOST && before != decision) puts("alarm: the state is lost");
        trips += before == ROACERT_DECISION_PRIMARY && decision != before;
        outside += roacert_check(&certificate, truth, PENDULUM_STATES).place != ROACERT_PLACE_IN_BASIN;
        before = decision;
        simulate(truth);
        truth[TORQUE] = command;
    }
    printf("trips: %d; ticks outside the basin: %d of %d\n", trips, outside, ticks);
    return outside > 0;
}
