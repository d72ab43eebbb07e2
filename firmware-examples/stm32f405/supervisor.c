// The supervised pendulum in C. pendulum.h is the plain C export of its proved hand-over rule, and needs no library.

#include "pendulum.h"
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define THETA PENDULUM_STATE_THETA
#define OMEGA PENDULUM_STATE_OMEGA
#define TORQUE PENDULUM_STATE_TORQUE

_Static_assert(PENDULUM_DELAY == 1, "the loop below has one tick of delay");

static float limited(float torque) { return fmaxf(-0.5f, fminf(torque, 0.5f)); }

static float recovery_controller(const float *x) { return limited(-1.977f * x[THETA] - 0.976f * x[OMEGA]); }

static float reckless_controller(const float *x) { return limited(2.0f * (1.2f - x[THETA]) - 0.1f * x[OMEGA]); }

// Stands in for a sensor with this worst error.
static float sensed(float truth, float error) { return truth + error * (2.0f * rand() / (float)RAND_MAX - 1.0f); }

// Stands in for the pendulum over one period.
static void simulate(float *x) {
    const float m = PENDULUM_PARAMETER_M, l = PENDULUM_PARAMETER_L, step = PENDULUM_PERIOD / 200;
    for (int i = 0; i < 200; i++) {
        float gravity = m * PENDULUM_PARAMETER_G * l * sinf(x[THETA]);
        x[OMEGA] += step * (gravity - PENDULUM_PARAMETER_B * x[OMEGA] + x[TORQUE]) / (m * l * l);
        x[THETA] += step * x[OMEGA];
    }
}

int main(void) {
    pendulum_supervisor supervisor;
    pendulum_start(&supervisor, 10, true);

    float truth[PENDULUM_STATES] = {0};
    int trips = 0, outside = 0, ticks = 400;
    pendulum_decision before = PENDULUM_RECOVERY;
    for (int tick = 0; tick < ticks; tick++) {
        const float x[PENDULUM_STATES] = {[THETA] = sensed(truth[THETA], PENDULUM_HIGH_THETA_ERROR),
                                          [OMEGA] = sensed(truth[OMEGA], PENDULUM_HIGH_OMEGA_ERROR),
                                          [TORQUE] = truth[TORQUE]};
        pendulum_decision decision = pendulum_update_f32(&supervisor, x);
        // When the state is lost nothing is proved, but the loop may well recover if it is left to.
        float command = decision == PENDULUM_PRIMARY               ? reckless_controller(x)
                        : isfinite(x[THETA]) && isfinite(x[OMEGA]) ? recovery_controller(x)
                                                                   : 0.0f;
        if (decision == PENDULUM_LOST && before != decision) puts("alarm: the state is lost");
        trips += before == PENDULUM_PRIMARY && decision != before;
        outside += pendulum_check_f32(truth) == PENDULUM_OUTSIDE;
        before = decision;
        simulate(truth);
        truth[TORQUE] = command;
    }
    printf("trips: %d; ticks outside the set: %d of %d\n", trips, outside, ticks);
    return outside > 0;
}
