// The basin and the trap have V = |x|^2 and c_max = 1. c_api.rs writes their headers.

#include "basin.h"
#include "policy.h"
#include "roacert.h"
#include "trap.h"
#include <cassert>
#include <cmath>
#include <string>

static std::string string(RoacertText text) { return std::string(text.data, text.length); }

static void fails_closed(const RoacertCertificate *missing) {
    float x[2] = {0, 0}, value = 0;
    assert(roacert_check(missing, x, 2).place == 0 && roacert_check_box(missing, x, x, 2).place == ROACERT_PLACE_INVALID);
    assert(roacert_kind(missing) == ROACERT_KIND_NONE && roacert_state_count(missing) == 0);
    assert(std::isnan(roacert_value(missing, x, 2)) && std::isnan(roacert_v_dot(missing, x, 2, &value)) && std::isnan(value));
    assert(!roacert_gradient(missing, x, x, 2) && string(roacert_name(missing)).empty());
}

static void loading() {
    RoacertCertificate c = {};
    fails_closed(nullptr);
    fails_closed(&c);
    assert(roacert_load(nullptr, basin_certificate, sizeof basin_certificate) == ROACERT_STATUS_BAD_ARGUMENT);
    assert(roacert_load(&c, nullptr, 1000) == ROACERT_STATUS_BAD_ARGUMENT);
    assert(roacert_load(&c, basin_certificate + 1, 100) == ROACERT_STATUS_NOT_A_CERTIFICATE);
    assert(roacert_load(&c, basin_certificate, sizeof basin_certificate) == ROACERT_STATUS_OK);
    assert(roacert_load(&c, basin_certificate, sizeof basin_certificate - 1) == ROACERT_STATUS_TRUNCATED);
    fails_closed(&c);
}

static void basin(const RoacertCertificate *c) {
    assert(roacert_kind(c) == ROACERT_KIND_BASIN && roacert_fingerprint(c) == BASIN_FINGERPRINT);
    assert(string(roacert_name(c)) == "focus" && roacert_state_count(c) == 2 && roacert_c_max(c) == 1);
    assert(string(roacert_state_name(c, 1)) == "omega" && string(roacert_state_unit(c, 1)) == "rad/s");
    assert(string(roacert_state_name(c, 2)).empty() && roacert_state_low(c, 0) == -2 && roacert_state_high(c, 1) == 2);
    assert(std::isnan(roacert_c_min(c)) && std::isnan(roacert_period(c)) && roacert_delay(c) == -1);

    float x[2] = {0.5f, 0.25f}, far[2] = {1, 1}, bad[2] = {NAN, 0}, radii[2] = {0.2f, 0}, value;
    RoacertVerdict verdict = roacert_check(c, x, 2);
    assert(verdict.place == ROACERT_PLACE_IN_BASIN && std::fabs(verdict.margin - 0.6865f) < 1e-3f && !verdict.reached);
    assert(roacert_check(c, far, 2).place == ROACERT_PLACE_OUTSIDE && std::isnan(roacert_check(c, far, 2).margin));
    assert(roacert_check(c, bad, 2).place == 0 && roacert_check(c, x, 1).place == 0 && roacert_check(c, nullptr, 2).place == 0);
    assert(roacert_check_box(c, x, radii, 2).place == ROACERT_PLACE_IN_BASIN && roacert_box_pieces(c, radii, 2) == 4);
    assert(roacert_check_box_within(c, x, x, 2, 1).place == ROACERT_PLACE_OUTSIDE);

    assert(roacert_value(c, x, 2) == 0.3125f && roacert_v_dot(c, x, 2, &value) == -0.625f && value == 0.3125f);
    assert(roacert_v_dot(c, x, 2, nullptr) == -0.625f && roacert_v_dot_along(c, x, far, 2) == 1.5f);
    assert(!roacert_predict(c, x, x, 2) && !roacert_gradient(c, x, nullptr, 2));
    assert(roacert_gradient(c, x, x, 2) && x[0] == 1 && x[1] == 0.5f);
}

static void digital_trap(const RoacertCertificate *c) {
    assert(roacert_kind(c) == ROACERT_KIND_TRAP && roacert_c_min(c) == 0.25f);
    assert(roacert_period(c) == TRAP_PERIOD && roacert_delay(c) == TRAP_DELAY);
    float x[3] = {0.25f, 0.125f, 0};
    assert(roacert_check(c, x, 3).place == ROACERT_PLACE_IN_TRAP && roacert_check(c, x, 3).reached);
    assert(roacert_signal(c, "u", x, 3) == -0.5f && roacert_parameter(c, "gain") == TRAP_PARAMETER_GAIN);
    assert(std::isnan(roacert_signal(c, nullptr, x, 3)) && std::isnan(roacert_parameter(c, "\xff")));
    assert(roacert_predict(c, x, x, 3) && x[TRAP_STATE_U] == -0.5f && !roacert_check(c, x, 3).reached);
}

static void supervising(const RoacertCertificate *c) {
    float radii[2] = {0.1f, 0}, calm[2] = {0, 0}, edge[2] = {0.95f, 0};
    RoacertSupervisor s = {};
    assert(roacert_supervisor_update(&s, calm, 2) == 0 && roacert_supervisor_update(nullptr, calm, 2) == 0);
    RoacertSettings settings = {ROACERT_KIND_BASIN, radii, 2, 0.25f, 1, 0};
    assert(roacert_supervisor_init(&s, c, &settings) == ROACERT_STATUS_OK);
    assert(roacert_supervisor_update(&s, calm, 2) == ROACERT_DECISION_RECOVERY);
    assert(roacert_supervisor_update(&s, calm, 2) == ROACERT_DECISION_PRIMARY);
    assert(roacert_supervisor_update_ahead(&s, calm, edge, 2) == ROACERT_DECISION_RECOVERY);

    float noisy[2] = {1.05f, 0}, far[2] = {100, 100};
    assert(roacert_supervisor_latch_lost(&s) == ROACERT_STATUS_OK);
    assert(roacert_supervisor_update(&s, noisy, 2) == ROACERT_DECISION_RECOVERY);
    for (int round = 0; round < 2; round++) {
        assert(roacert_supervisor_update(&s, calm, 2) == ROACERT_DECISION_RECOVERY);
        assert(roacert_supervisor_update(&s, calm, 2) == ROACERT_DECISION_PRIMARY);
        assert(roacert_supervisor_update_ahead(&s, far, calm, 2) == ROACERT_DECISION_LOST);
        for (int tick = 0; tick < 3; tick++) assert(roacert_supervisor_update(&s, calm, 2) == ROACERT_DECISION_LOST);
        assert(roacert_supervisor_reset(&s) == ROACERT_STATUS_OK);
    }

    settings.rearm_level = 1;
    assert(roacert_supervisor_init(&s, c, &settings) == ROACERT_STATUS_BAD_REARM_LEVEL);
    assert(roacert_supervisor_update(&s, calm, 2) == ROACERT_DECISION_LOST);
    assert(roacert_supervisor_reset(&s) == ROACERT_STATUS_BAD_ARGUMENT);
    assert(roacert_supervisor_latch_lost(nullptr) == ROACERT_STATUS_BAD_ARGUMENT);
    settings.radii = nullptr;
    assert(roacert_supervisor_init(&s, c, &settings) == ROACERT_STATUS_BAD_RADII);
    for (uint32_t kind : {0, 2, 77}) {
        settings.kind = kind;
        assert(roacert_supervisor_init(&s, c, &settings) == ROACERT_STATUS_WRONG_KIND);
    }
    assert(roacert_supervisor_init(&s, c, nullptr) == ROACERT_STATUS_BAD_ARGUMENT);
}

static void comparing() {
    int calls = 0;
    RoacertInference idle = [](const float *state, const float *inputs, float *outputs, void *calls) {
        assert(inputs[2] == state[1] / 8);
        outputs[0] = 0;
        ++*static_cast<int *>(calls);
    };
    auto compare = [&](const char *name, size_t inputs, RoacertInference infer) {
        return roacert_compare_network(policy_certificate, sizeof policy_certificate, name, 2, inputs, 1, infer, &calls);
    };
    assert(compare("policy", 3, nullptr) == ROACERT_STATUS_BAD_ARGUMENT && compare(nullptr, 3, idle) == ROACERT_STATUS_BAD_ARGUMENT);
    assert(compare("critic", 3, idle) == ROACERT_STATUS_NO_SUCH_NETWORK);
    assert(compare("policy", 4, idle) == ROACERT_STATUS_OTHER_NETWORK && calls == 0);
    assert(compare("policy", 3, idle) == ROACERT_STATUS_OTHER_NETWORK && calls == 1);
}

int main() {
    comparing();
    loading();
    RoacertCertificate c;
    assert(roacert_load(&c, basin_certificate, sizeof basin_certificate) == ROACERT_STATUS_OK);
    basin(&c);
    supervising(&c);
    assert(roacert_load(&c, trap_certificate, sizeof trap_certificate) == ROACERT_STATUS_OK);
    digital_trap(&c);
}
