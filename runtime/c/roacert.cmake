# Builds the roacert runtime with cargo, and exports certificates, as part of a CMake project.

# Defines the library `roacert` for a Rust target, such as thumbv7em-none-eabihf.
function(roacert_add_library rust_target)
  set(crate ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  set(outputs ${CMAKE_BINARY_DIR}/cargo)
  if(DEFINED ENV{CARGO_TARGET_DIR})
    set(outputs $ENV{CARGO_TARGET_DIR})
  endif()
  set(library ${outputs}/${rust_target}/release/libroacert.a)
  add_custom_target(roacert_cargo
    COMMAND cargo build --release --manifest-path ${crate}/Cargo.toml --target ${rust_target} --target-dir ${outputs}
    BYPRODUCTS ${library}
    VERBATIM)
  add_library(roacert STATIC IMPORTED GLOBAL)
  set_target_properties(roacert PROPERTIES IMPORTED_LOCATION ${library} INTERFACE_INCLUDE_DIRECTORIES ${crate}/include)
  add_dependencies(roacert roacert_cargo)
endfunction()

# Runs `roacert export` with the remaining arguments whenever the certificate changes. `output` is in the
# build folder. The program is found on PATH, or given as -DROACERT=FILE.
function(roacert_export certificate output)
  find_program(ROACERT roacert REQUIRED)
  get_filename_component(certificate ${certificate} ABSOLUTE)
  add_custom_command(OUTPUT ${output}
    COMMAND ${ROACERT} export ${certificate} ${ARGN} -o ${output}
    DEPENDS ${certificate}
    VERBATIM)
endfunction()
