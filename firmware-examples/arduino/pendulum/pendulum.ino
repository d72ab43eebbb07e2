// The supervised pendulum on an Arduino Uno. Two potentiometers stand in for its sensors, and a PWM pin for its motor.
// Write the header beside this file first:
//
//     roacert export examples/handover/pendulum-handover.cert --format plain-c --prefix pendulum -o pendulum.h

#include "pendulum.h"

const int MOTOR = 9;
const unsigned long PERIOD_MICROS = PENDULUM_PERIOD * 1e6f + 0.5f;

pendulum_supervisor supervisor;
float applied, pending;
unsigned long last_tick;

// The proof assumes that each reading is within the error that the system file states.
float reading(int pin, float low, float high) { return low + (high - low) * analogRead(pin) / 1023.0f; }

void setup() {
    pinMode(LED_BUILTIN, OUTPUT);
    pendulum_start(&supervisor, 10, true);
}

void loop() {
    if (micros() - last_tick < PERIOD_MICROS) return;
    last_tick += PERIOD_MICROS;
    // Each command takes effect one tick after it was computed.
    applied = pending;
    analogWrite(MOTOR, 255 * (applied + 0.5f));

    const float theta = reading(A0, PENDULUM_LOW_THETA, PENDULUM_HIGH_THETA);
    const float omega = reading(A1, PENDULUM_LOW_OMEGA, PENDULUM_HIGH_OMEGA);
    const float estimate[PENDULUM_STATES] = {theta, omega, applied};
    const pendulum_decision decision = pendulum_update_f32(&supervisor, estimate);
    const float wanted = decision == PENDULUM_PRIMARY ? 2.0f * (0.3f - theta) : -1.977f * theta - 0.976f * omega;
    pending = constrain(wanted, -0.5f, 0.5f);
    digitalWrite(LED_BUILTIN, decision == PENDULUM_LOST);
}
