// Start-up for an STM32F405, with standard output and the exit status going to the debugger by semihosting.

#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define CPACR (*(volatile uint32_t *)0xE000ED88)
#define FPU_FULL_ACCESS (0xFu << 20)

extern char stack_top[], data_image[], data_start[], data_end[], bss_start[], bss_end[];
void initialise_monitor_handles(void);
int main(void);

void reset(void) {
    CPACR |= FPU_FULL_ACCESS;
    __asm__ volatile("dsb\n isb" ::: "memory");
    memcpy(data_start, data_image, data_end - data_start);
    memset(bss_start, 0, bss_end - bss_start);
    initialise_monitor_handles();
    int status = main();
    fflush(stdout);
    _exit(status);
}

static void fault(void) { _exit(3); }

__attribute__((section(".vectors"), used)) static const struct {
    char *stack;
    void (*reset)(void), (*nmi)(void), (*hard_fault)(void);
} vectors = {stack_top, reset, fault, fault};
