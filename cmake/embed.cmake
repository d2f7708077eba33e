# Writes OUTPUT, a C file that holds each data/NAME.yaml of INPUTS as rspn_data_NAME.
set(code "#include \"catalog/data.h\"\n")
foreach(input IN LISTS INPUTS)
  get_filename_component(name "${input}" NAME_WE)
  file(READ "${input}" hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
  string(APPEND code "const unsigned char rspn_data_${name}[] = {${bytes}0};\n")
endforeach()
file(WRITE "${OUTPUT}" "${code}")
