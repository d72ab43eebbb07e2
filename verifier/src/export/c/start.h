
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

// Names with "inner" are no part of the interface.
#ifdef __AVR__
#include <avr/pgmspace.h>
#define PREFIX_INNER_FLASH PROGMEM
#define PREFIX_INNER_READ(address) ((int32_t)pgm_read_dword(address))
#else
#define PREFIX_INNER_FLASH
#define PREFIX_INNER_READ(address) (*(address))
#endif
#ifdef __GNUC__
#define PREFIX_INNER_ONCE __attribute__((noinline, unused)) static
#else
#define PREFIX_INNER_ONCE static
#endif

// These fail to compile unless shifting keeps the sign, and a float has 32 bits.
typedef char prefix_inner_signed_shifts[(INT32_C(-8) >> 1) == -4 ? 1 : -1];
typedef char prefix_inner_single_floats[sizeof(float) == sizeof(uint32_t) ? 1 : -1];
