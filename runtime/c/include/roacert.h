// The roacert runtime. Generated from runtime/c/src by cbindgen: do not edit.
//
// No function allocates, blocks or uses global state. Each pointer must be null or valid for the length
// given with it. A null pointer, or a certificate that is zeroed or failed to load, gives the failing
// answer: an invalid verdict, NaN, zero or empty text.

#ifndef ROACERT_H
#define ROACERT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// How loading or setting up ended.
enum RoacertStatus
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // Done.
  ROACERT_STATUS_OK = 0,
  // The magic bytes are missing: erased flash, or another kind of file.
  ROACERT_STATUS_NOT_A_CERTIFICATE,
  // The format version is not one that this release reads.
  ROACERT_STATUS_UNKNOWN_VERSION,
  // The bytes end before the certificate does.
  ROACERT_STATUS_TRUNCATED,
  // The CRC does not match.
  ROACERT_STATUS_CORRUPT,
  // The content is non-finite, inconsistent or beyond a limit.
  ROACERT_STATUS_MALFORMED,
  // A pointer is null, or the certificate is not loaded.
  ROACERT_STATUS_BAD_ARGUMENT,
  // The certificate is of the other kind.
  ROACERT_STATUS_WRONG_KIND,
  // There is not one finite, non-negative radius for each state.
  ROACERT_STATUS_BAD_RADII,
  // The re-arm level is not a finite number below c_max.
  ROACERT_STATUS_BAD_REARM_LEVEL,
  // The export holds no probe of a network of that name.
  ROACERT_STATUS_NO_SUCH_NETWORK,
  // The firmware's network has other sizes or outputs than the certified one.
  ROACERT_STATUS_OTHER_NETWORK,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum RoacertStatus RoacertStatus;
#else
typedef uint32_t RoacertStatus;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What a certificate proves of its set.
enum RoacertKind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // No certificate is loaded.
  ROACERT_KIND_NONE = 0,
  // Trajectories converge to an equilibrium.
  ROACERT_KIND_BASIN,
  // Trajectories enter an inner set and stay there, perhaps on a cycle.
  ROACERT_KIND_TRAP,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum RoacertKind RoacertKind;
#else
typedef uint32_t RoacertKind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Where a state, or a whole box of states, lies. Compare it with the one value that you need.
enum RoacertPlace
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // A NaN, an infinity, a negative radius, the wrong number of states, or no certificate.
  ROACERT_PLACE_INVALID = 0,
  // Not known to be in the proved set.
  ROACERT_PLACE_OUTSIDE,
  // In the proved set of a basin: the loop converges to its equilibrium from here.
  ROACERT_PLACE_IN_BASIN,
  // In the proved set of a trap: the loop enters V <= c_min and stays there.
  ROACERT_PLACE_IN_TRAP,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum RoacertPlace RoacertPlace;
#else
typedef uint32_t RoacertPlace;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Which controller acts in this tick. Compare it with each value: as a truth value it means nothing.
enum RoacertDecision
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // The estimate is invalid, or further outside the proved set than its error explains. The proof no longer
  // applies: raise an alarm. The certified controller may still be the best one to run.
  ROACERT_DECISION_LOST = 0,
  // The certified controller. The estimate is in the proved set, or within about three radii of it.
  ROACERT_DECISION_RECOVERY,
  // The primary controller. The estimate is in the proved set, and so is the whole box of next states.
  ROACERT_DECISION_PRIMARY,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum RoacertDecision RoacertDecision;
#else
typedef uint32_t RoacertDecision;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Room for a loaded certificate. It points into the certificate's bytes, and may be copied.
typedef struct RoacertCertificate {
  size_t opaque[64];
} RoacertCertificate;

// UTF-8 inside the certificate's bytes, with no NUL after it: print it with "%.*s".
typedef struct RoacertText {
  // Never null.
  const char *data;
  // In bytes.
  size_t length;
} RoacertText;

// The most that one call takes, for firmware to compare with its budget before it accepts an upload.
typedef struct RoacertCost {
  // The multiplications of `roacert_check`, to which its time is nearly proportional.
  size_t products;
  // The same for `roacert_check_box`, with radii of 1 % of the ranges.
  size_t box_products;
  // The operations of the stored dynamics.
  size_t operations;
  // Bytes of stack for any call, on a 32-bit target.
  size_t stack;
} RoacertCost;

// Computes a network. It gets a state and the network's inputs there, writes the outputs, and may use `context`.
typedef void (*RoacertInference)(const float *state, const float *inputs, float *outputs, void *context);

// The answer of a check. It is a struct so that `if (roacert_check(...))` does not compile.
typedef struct RoacertVerdict {
  // Zero is never inside.
  RoacertPlace place;
  // How far V is below c_max, after allowing for rounding; NaN when outside or invalid.
  float margin;
  // Whether V <= c_min is certain. Only ever true in a trap.
  bool reached;
} RoacertVerdict;

// Room for a supervisor. It has its own copy of the radii and of the `RoacertCertificate`, but not of
// the certificate's bytes.
typedef struct RoacertSupervisor {
  size_t opaque[136];
} RoacertSupervisor;

// How a supervisor decides.
typedef struct RoacertSettings {
  // The claim that the firmware relies on: ROACERT_KIND_BASIN or ROACERT_KIND_TRAP.
  uint32_t kind;
  // For each state, how far the true state at the next tick can be from the box's centre.
  // Each must be at least the error of that state's estimate.
  const float *radii;
  // The number of radii.
  size_t count;
  // The primary controller gets control back only with V at most this, which must be below c_max.
  float rearm_level;
  // For how many ticks in a row that must have held first.
  uint32_t dwell;
  // Caps the time of a tick, as in `roacert_check_box_within`. Zero is no cap.
  size_t max_pieces;
} RoacertSettings;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Validates the certificate at the start of `slot`, which may be longer and have any alignment. Its bytes
// must stay in place, unchanged, while `certificate` is in use. A failure leaves `certificate` unloaded.
RoacertStatus roacert_load(struct RoacertCertificate *certificate, const uint8_t *slot, size_t slot_size);

// Whether this is a basin or a trap.
RoacertKind roacert_kind(const struct RoacertCertificate *certificate);

// A hash of the closed loop, which certifying the same file again keeps. `roacert export` prints it too.
uint64_t roacert_fingerprint(const struct RoacertCertificate *certificate);

// The system's name.
struct RoacertText roacert_name(const struct RoacertCertificate *certificate);

// The length of a state, counting the states that a delay adds, and then the setpoints.
size_t roacert_state_count(const struct RoacertCertificate *certificate);

// How many of the last entries of a state are setpoints.
size_t roacert_setpoint_count(const struct RoacertCertificate *certificate);

// What a certificate's calls take at most. Without a certificate, each is `SIZE_MAX`.
struct RoacertCost roacert_cost(const struct RoacertCertificate *certificate);

// The name of the state at `index`.
struct RoacertText roacert_state_name(const struct RoacertCertificate *certificate, size_t index);

// The unit of the state at `index`.
struct RoacertText roacert_state_unit(const struct RoacertCertificate *certificate, size_t index);

// The low end of the range of the state at `index`, rounded up.
float roacert_state_low(const struct RoacertCertificate *certificate, size_t index);

// The high end of the range of the state at `index`, rounded down.
float roacert_state_high(const struct RoacertCertificate *certificate, size_t index);

// The level of the proved set.
float roacert_c_max(const struct RoacertCertificate *certificate);

// A trap's inner level; NaN for a basin.
float roacert_c_min(const struct RoacertCertificate *certificate);

// The sampling period in seconds; NaN for a continuous-time controller.
float roacert_period(const struct RoacertCertificate *certificate);

// Ticks between reading the state and applying the output; -1 for a continuous-time controller.
int32_t roacert_delay(const struct RoacertCertificate *certificate);

// Has `infer` compute the network called `name`, a NUL-terminated string, at each probe of the export in `slot`.
// `input_count` and `output_count` are what `infer` reads and writes: it is not called for a network of other sizes,
// nor for a system without `state_count` states.
RoacertStatus roacert_compare_network(const uint8_t *slot,
                                      size_t slot_size,
                                      const char *name,
                                      size_t state_count,
                                      size_t input_count,
                                      size_t output_count,
                                      RoacertInference infer,
                                      void *context);

// Whether `state` is in the proved set. "In" is exact: no rounding can make it wrong.
struct RoacertVerdict roacert_check(const struct RoacertCertificate *certificate, const float *state, size_t count);

// Whether every state within `radii` of `centre` is in the proved set.
struct RoacertVerdict roacert_check_box(const struct RoacertCertificate *certificate,
                                        const float *centre,
                                        const float *radii,
                                        size_t count);

// `roacert_check_box` in at most `max_pieces` pieces, and at least one. Fewer pieces are just as sound,
// take less time and accept fewer boxes.
struct RoacertVerdict roacert_check_box_within(const struct RoacertCertificate *certificate,
                                               const float *centre,
                                               const float *radii,
                                               size_t count,
                                               size_t max_pieces);

// How many pieces `roacert_check_box` evaluates for these radii, which sets its cost.
size_t roacert_box_pieces(const struct RoacertCertificate *certificate, const float *radii, size_t count);

// V at `state`.
float roacert_value(const struct RoacertCertificate *certificate, const float *state, size_t count);

// dV/dt by the stored dynamics or, for a digital controller, (V(next tick) - V(state)) / period. It is
// advisory. V itself goes to `value`, unless that is null.
float roacert_v_dot(const struct RoacertCertificate *certificate, const float *state, size_t count, float *value);

// dV/dt along a measured `derivative` of the state.
float roacert_v_dot_along(const struct RoacertCertificate *certificate,
                          const float *state,
                          const float *derivative,
                          size_t count);

// Writes V's gradient, and tells whether it could. `gradient` may be `state` itself.
bool roacert_gradient(const struct RoacertCertificate *certificate, const float *state, float *gradient, size_t count);

// Writes the state one tick later under a digital controller, and tells whether it could. It is
// advisory. `next` may be `state` itself.
bool roacert_predict(const struct RoacertCertificate *certificate, const float *state, float *next, size_t count);

// The value at `state` of the system file's signal called `name`, a NUL-terminated string.
float roacert_signal(const struct RoacertCertificate *certificate, const char *name, const float *state, size_t count);

// The value of the system file's constant parameter called `name`, a NUL-terminated string.
float roacert_parameter(const struct RoacertCertificate *certificate, const char *name);

// Sets up a supervisor, which starts tripped. After a failure it always answers ROACERT_DECISION_LOST.
RoacertStatus roacert_supervisor_init(struct RoacertSupervisor *supervisor,
                                      const struct RoacertCertificate *certificate,
                                      const struct RoacertSettings *settings);

// From now on, a decision of ROACERT_DECISION_LOST is repeated, whatever the state, until
// `roacert_supervisor_reset`. That includes the last decision. Call it after `roacert_supervisor_init`.
RoacertStatus roacert_supervisor_latch_lost(struct RoacertSupervisor *supervisor);

// Clears a latched ROACERT_DECISION_LOST and starts again, tripped. The next one is latched too.
RoacertStatus roacert_supervisor_reset(struct RoacertSupervisor *supervisor);

// Decides one tick, with the box centred on `state`: the radii must cover the estimate's error and a
// period's motion.
RoacertDecision roacert_supervisor_update(struct RoacertSupervisor *supervisor, const float *state, size_t count);

// Decides one tick, with the box centred on `predicted`, the next state if the primary controller acts:
// the radii must cover the estimate's error, as a period can grow it, and the prediction's own error.
RoacertDecision roacert_supervisor_update_ahead(struct RoacertSupervisor *supervisor,
                                                const float *state,
                                                const float *predicted,
                                                size_t count);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* ROACERT_H */
