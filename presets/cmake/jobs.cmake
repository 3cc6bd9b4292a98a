# Schedules cuext's compile and link jobs. A job is a JSON file that `cuext internal-job` carries out, so no flag or
# path of the user's passes through CMake, Ninja or a shell. ./cuext is a link to the running cuext.

# cuext_job(<number> <turn> [<turns of the jobs that must finish first>...])
# Of the jobs that are ready, Ninja starts the one whose turn sorts first: CMake writes them in that order.
# With exec, an interrupted Ninja waits for the job itself, and not only for the shell around it.
function(cuext_job number turn)
  add_custom_command(
    OUTPUT "${turn}"
    COMMAND exec "${CMAKE_SOURCE_DIR}/cuext" internal-job "${CMAKE_SOURCE_DIR}/${number}.json"
    DEPENDS ${ARGN}
    COMMENT "job ${number}"
    VERBATIM)
  set_source_files_properties("${turn}" PROPERTIES SYMBOLIC ON)
endfunction()
