# Has PROGRAM write its completion scripts and man pages into FOLDER.
function(capture file)
  execute_process(COMMAND "${PROGRAM}" ${ARGN} OUTPUT_FILE "${FOLDER}/${file}"
                  COMMAND_ERROR_IS_FATAL ANY)
endfunction()

file(REMOVE_RECURSE "${FOLDER}/man1")
file(MAKE_DIRECTORY "${FOLDER}/man1")
foreach(shell bash zsh fish)
  capture(completion.${shell} --completion ${shell})
endforeach()

# The overview refers to each verb's page.
capture(man1/railspine.1 --manual)
file(STRINGS "${FOLDER}/man1/railspine.1" references REGEX "^\\.BR railspine.+ \\(1\\)$")
foreach(reference IN LISTS references)
  string(REPLACE "\\" "" reference "${reference}")
  string(REGEX REPLACE ".* railspine-([^ ]+) .*" "\\1" verb "${reference}")
  capture(man1/railspine-${verb}.1 --manual ${verb})
endforeach()
