# Builds the roacert runtime with cargo, and exports certificates, as part of a CMake project.

# Defines the library `roacert` for a Rust target, such as thumbv7em-none-eabihf.
function(roacert_add_library rust_target)
  set(crate ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  set(outputs ${CMAKE_BINARY_DIR}/cargo)
  if(DEFINED ENV{CARGO_TARGET_DIR})
    set(outputs $ENV{CARGO_TARGET_DIR})
  endif()
  set(folder ${outputs}/${rust_target}/release)
  add_custom_target(roacert_cargo
    COMMAND cargo build --release --manifest-path ${crate}/Cargo.toml --target ${rust_target} --target-dir ${outputs}
      --config "build.build-dir='${outputs}'"
    BYPRODUCTS ${folder}/libroacert.a
    VERBATIM)
  add_library(roacert STATIC IMPORTED GLOBAL)
  set_target_properties(roacert PROPERTIES
    IMPORTED_LOCATION ${folder}/libroacert.a
    INTERFACE_INCLUDE_DIRECTORIES ${crate}/include)
  add_dependencies(roacert roacert_cargo)
endfunction()

# roacert_export(CERTIFICATE OUTPUT [TARGET NAME] ARGUMENT...)
#
# Runs `roacert export` with the arguments whenever the certificate changes. OUTPUT is in the current build
# folder. The program is found on PATH, or given as -DROACERT=FILE.
#
# With TARGET, it also defines the library NAME. Whatever links that, from any directory, is compiled after the
# export and finds it on its include path.
function(roacert_export certificate output)
  cmake_parse_arguments(PARSE_ARGV 2 export "" TARGET "")
  find_program(ROACERT roacert REQUIRED)
  get_filename_component(certificate ${certificate} ABSOLUTE)
  get_filename_component(output ${output} ABSOLUTE BASE_DIR ${CMAKE_CURRENT_BINARY_DIR})
  get_filename_component(folder ${output} DIRECTORY)
  file(MAKE_DIRECTORY ${folder})
  add_custom_command(OUTPUT ${output}
    COMMAND ${ROACERT} export ${certificate} ${export_UNPARSED_ARGUMENTS} -o ${output}
    DEPENDS ${certificate}
    VERBATIM)
  if(DEFINED export_TARGET)
    add_custom_target(${export_TARGET}_export ALL DEPENDS ${output})
    add_library(${export_TARGET} INTERFACE)
    target_include_directories(${export_TARGET} INTERFACE ${folder})
    add_dependencies(${export_TARGET} ${export_TARGET}_export)
  endif()
endfunction()
