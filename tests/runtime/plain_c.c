// Replays the cases of cases.h on the header export.h, and prints each one's place, decision and V in hexadecimal.

#include "export.h"
#include "cases.h"
#include <stdio.h>

#ifdef __AVR__
#include <avr/interrupt.h>
#include <avr/io.h>
#include <avr/sleep.h>

static int send(char letter, FILE *stream) {
    (void)stream;
    loop_until_bit_is_set(UCSR0A, UDRE0);
    UDR0 = letter;
    return 0;
}
#endif

int main(void) {
#ifdef __AVR__
    UCSR0B = 1 << TXEN0;
    fdevopen(send, NULL);
#endif
#ifdef HAS_RULE
    it_supervisor supervisor;
    it_start(&supervisor, 2, false);
#endif
    for (unsigned k = 0; k < sizeof cases / sizeof cases[0]; k++) {
        float state[IT_STATES];
        int32_t scaled[IT_STATES];
        for (int i = 0; i < IT_STATES; i++) {
            const int32_t bits = IT_INNER_READ(&cases[k][i]);
            memcpy(&state[i], &bits, sizeof bits);
            scaled[i] = IT_INNER_READ(&cases[k][IT_STATES + i]);
        }
        int decision = 0;
#ifdef HAS_RULE
        decision = (int)it_update_f32(&supervisor, state);
#endif
        printf("<%x %x %lx>\n", (unsigned)it_check_f32(state), (unsigned)decision, (unsigned long)it_inner_v(scaled));
    }
#ifdef __AVR__
    // The simulator ends when nothing can wake the processor.
    cli();
    sleep_mode();
#endif
    return 0;
}
