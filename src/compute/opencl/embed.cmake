# cmake -DPARTS=FILE|FILE... -DOUTPUT=FILE.c -P embed.cmake
# Joins the files into the C string opencl_source. They come in the order of their includes, which are dropped.
string(REPLACE "|" ";" parts "${PARTS}")
set(source "")
foreach(part ${parts})
  file(READ ${part} text)
  string(REGEX REPLACE "#(pragma once|include \"[^\"]*\")" "" text "${text}")
  get_filename_component(name ${part} NAME)
  string(APPEND source "#line 1 \"${name}\"\n${text}")
endforeach()
string(HEX "${source}" digits)
string(REGEX REPLACE ".." "0x\\0," bytes "${digits}")
file(WRITE ${OUTPUT} "const char opencl_source[] = {${bytes}0};\n")
