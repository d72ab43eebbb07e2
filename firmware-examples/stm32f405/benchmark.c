// The figures of ../src/bin/benchmark.rs through the C API, for the certificate in the flash sector.

#include "roacert.h"
#include <stdio.h>
#include <stdlib.h>

#define SYSTICK ((volatile uint32_t *)0xE000E010)
enum { CONTROL, RELOAD, CURRENT };
enum { MAX_STATES = 16, SAMPLES = 100, PAINTED_WORDS = 8192 };
#define PAINT 0xC5C55C5Cu

extern const uint8_t certificate_start[], certificate_end[];

static RoacertCertificate certificate;
static size_t n;
static float state[MAX_STATES], narrow[MAX_STATES], wide[MAX_STATES], output[MAX_STATES];

static void idle(void) {}
static void nops(void) { __asm__ volatile(".rept 1000\n nop\n .endr"); }
static void load(void) { roacert_load(&certificate, certificate_start, certificate_end - certificate_start); }
static void check(void) { roacert_check(&certificate, state, n); }
static void v_dot(void) { roacert_v_dot(&certificate, state, n, output); }
static void gradient(void) { roacert_gradient(&certificate, state, output, n); }
static void narrow_box(void) { roacert_check_box(&certificate, state, narrow, n); }
static void wide_box(void) { roacert_check_box(&certificate, state, wide, n); }

typedef struct {
    unsigned instructions, stack;
} Cost;

__attribute__((noipa)) static Cost measure(void (*task)(void)) {
    volatile uint32_t *top, *word;
    __asm__ volatile("mov %0, sp" : "=r"(top));
    for (word = top - PAINTED_WORDS; word < top; word++) *word = PAINT;

    SYSTICK[RELOAD] = 0xFFFFFF, SYSTICK[CURRENT] = 0, SYSTICK[CONTROL] = 5;
    while (SYSTICK[CURRENT] == 0) {}
    (void)SYSTICK[CONTROL];
    uint32_t start = SYSTICK[CURRENT];
    task();
    uint32_t ticks = start - SYSTICK[CURRENT];
    if (SYSTICK[CONTROL] >> 16) __builtin_trap(); // It wrapped.

    for (word = top - PAINTED_WORDS; word < top && *word == PAINT;) word++;
    // SysTick runs at 168 MHz, and each instruction takes 64 ns of QEMU's clock.
    return (Cost){ticks * 125 / (8 * 168), 4 * (top - word)};
}

static void report(const char *name, void (*task)(void), int samples) {
    Cost worst = {0, 0};
    srand(1);
    for (int sample = 0; sample < samples; sample++) {
        for (size_t i = 0; i < n; i++) {
            float low = roacert_state_low(&certificate, i), high = roacert_state_high(&certificate, i);
            state[i] = low + (high - low) * (0.5f + (rand() / (float)RAND_MAX - 0.5f) * sample / samples);
        }
        Cost cost = measure(task);
        if (cost.instructions > worst.instructions) worst.instructions = cost.instructions;
        if (cost.stack > worst.stack) worst.stack = cost.stack;
    }
    printf("%-22s%9u instructions%7u bytes of stack\n", name, worst.instructions - measure(idle).instructions, worst.stack);
}

int main(void) {
    report("1000 nops", nops, 1);
    report("load", load, 1);
    n = roacert_state_count(&certificate);
    if (n == 0) return 2;
    for (size_t i = 0; i < n; i++)
        wide[i] = narrow[i] = 0.01f * (roacert_state_high(&certificate, i) - roacert_state_low(&certificate, i));
    wide[n - 1] *= 15;
    report("check", check, SAMPLES);
    report("V and dV/dt", v_dot, SAMPLES);
    report("gradient", gradient, SAMPLES);
    report("box, 1 %", narrow_box, SAMPLES);
    report("box, one radius 15 %", wide_box, SAMPLES);
    return 0;
}
