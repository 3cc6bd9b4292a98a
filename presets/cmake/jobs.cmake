# Schedules cuext's compile and link jobs. A job is a JSON file that `cuext internal-job` carries out, so no flag or
# path of the user's passes through CMake, Ninja or a shell. ./cuext is a link to the running cuext.

# cuext_job(<number> [<numbers of the jobs that must finish first>...])
function(cuext_job number)
  list(TRANSFORM ARGN REPLACE "(.+)" "${CMAKE_SOURCE_DIR}/\\1.result" OUTPUT_VARIABLE inputs)
  add_custom_command(
    OUTPUT "${CMAKE_SOURCE_DIR}/${number}.result"
    COMMAND "${CMAKE_SOURCE_DIR}/cuext" internal-job "${CMAKE_SOURCE_DIR}/${number}.json"
    DEPENDS ${inputs}
    COMMENT "job ${number}"
    VERBATIM)
endfunction()

# cuext_run(<numbers of all jobs>...)
# Of the jobs that are ready, Ninja starts those first that come first here.
function(cuext_run)
  list(TRANSFORM ARGN REPLACE "(.+)" "${CMAKE_SOURCE_DIR}/\\1.result" OUTPUT_VARIABLE results)
  add_custom_target(modules ALL DEPENDS ${results})
endfunction()
