/* STM32F405RG: 1 MiB of flash in 12 sectors, of which the last, 128 KiB, is the certificate's. */
MEMORY {
  FLASH       (rx) : ORIGIN = 0x08000000, LENGTH = 896K
  CERTIFICATE (r)  : ORIGIN = 0x080E0000, LENGTH = 128K
  RAM         (rw) : ORIGIN = 0x20000000, LENGTH = 128K
}

certificate_start = ORIGIN(CERTIFICATE);
certificate_end = ORIGIN(CERTIFICATE) + LENGTH(CERTIFICATE);
stack_top = ORIGIN(RAM) + LENGTH(RAM);

ENTRY(reset)

SECTIONS {
  .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > FLASH
  .ARM.exidx : { *(.ARM.exidx*) } > FLASH
  .data : ALIGN(8) { data_start = .; *(.data*) data_end = .; } > RAM AT > FLASH
  data_image = LOADADDR(.data);
  .bss : ALIGN(8) { bss_start = .; *(.bss*) *(COMMON) bss_end = .; } > RAM
  /* Where newlib's heap starts, for printf. */
  end = ALIGN(8);
}
