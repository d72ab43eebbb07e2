cmake_minimum_required(VERSION 3.20)
set(CMAKE_TOOLCHAIN_FILE ${CMAKE_CURRENT_LIST_DIR}/toolchain.cmake)
project(roacert_stm32f405 C)

set(ROACERT_SOURCE ${CMAKE_CURRENT_LIST_DIR}/../..)
include(${ROACERT_SOURCE}/runtime/c/roacert.cmake)
roacert_add_library(thumbv7em-none-eabihf)

# Sector 11, as in stm32f405.ld.
set(CERTIFICATE ${ROACERT_SOURCE}/certs/pendulum-digital.cert)
roacert_export(${CERTIFICATE} certificate.hex TARGET certificate --format hex --address 0x080E0000)
roacert_export(${CERTIFICATE} digital.h TARGET digital --format c --prefix digital)
roacert_export(${ROACERT_SOURCE}/examples/handover/pendulum-handover.cert pendulum.h TARGET pendulum --format plain-c --prefix pendulum)

add_compile_options(-std=c11 -O2 -Wall -Wextra -Wpedantic -Werror)
add_link_options(-T${CMAKE_CURRENT_LIST_DIR}/stm32f405.ld -Wl,--gc-sections -Wl,-z,noexecstack)

add_executable(supervisor.elf supervisor.c startup.c)
target_link_libraries(supervisor.elf PRIVATE pendulum)
add_executable(slot.elf slot.c startup.c)
target_link_libraries(slot.elf PRIVATE digital roacert)
add_executable(benchmark.elf benchmark.c startup.c)
target_link_libraries(benchmark.elf PRIVATE roacert)
foreach(program supervisor.elf slot.elf benchmark.elf)
  target_link_options(${program} PRIVATE -nostartfiles --specs=rdimon.specs)
  target_link_libraries(${program} PRIVATE m)
endforeach()

# Loading and checking with nothing else, not even the C library, for their size.
add_executable(load-and-check.elf load-and-check.c)
target_link_libraries(load-and-check.elf PRIVATE roacert)
target_link_options(load-and-check.elf PRIVATE -nostdlib)
