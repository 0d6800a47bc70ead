# The structs of snapshot.hpp are the one list of the snapshot's fields, and C++20 cannot name a struct's members.
# This writes, under the folder `generated`, what the code and the page's type check need to know of them:
#   tickferry/detail/snapshot_fields.hpp
#   snapshot/index.d.ts
# It also runs alone: cmake -Dgenerated=FOLDER -P THIS_FILE
cmake_minimum_required(VERSION 3.25)
block()
  set(headers "${CMAKE_CURRENT_LIST_DIR}/../../actors/include/tickferry")
  file(READ "${headers}/snapshot.hpp" text)
  string(REGEX REPLACE "//[^\n]*" "" text "${text}")
  string(REPLACE ";" "," text "${text}") # a semicolon would divide CMake's lists
  string(REGEX MATCHALL "struct [A-Za-z]+ {([^{}]|{})*}" structs "${text}")
  set(cpp "")
  set(typescript "")
  foreach(struct IN LISTS structs)
    string(REGEX MATCH "struct ([A-Za-z]+) {(.*)}" _ "${struct}")
    set(name "${CMAKE_MATCH_1}")
    string(REGEX MATCHALL "[^, \r\n][^,]*" members "${CMAKE_MATCH_2}")
    set(fields "")
    string(APPEND typescript "interface ${name} {\n")
    foreach(member IN LISTS members)
      if(NOT member MATCHES "^(std::vector<)?([A-Za-z0-9_:]+)>? ([a-z0-9_]+)({}| = [a-z0-9]+)$")
        message(FATAL_ERROR "snapshot.hpp: ${name} has '${member}', which is not 'TYPE NAME{}' or 'TYPE NAME = 0'.")
      endif()
      list(APPEND fields "field(\"${CMAKE_MATCH_3}\", self.${CMAKE_MATCH_3})")
      string(REPLACE "std::vector<" "[]" brackets "${CMAKE_MATCH_1}")
      set(line "  ${CMAKE_MATCH_3}: ${CMAKE_MATCH_2}${brackets};\n")
      string(REGEX REPLACE ": (std::uint64_t|double)" ": number" line "${line}")
      string(REPLACE ": std::string" ": string" line "${line}")
      string(APPEND typescript "${line}")
    endforeach()
    string(APPEND typescript "}\n")
    list(JOIN fields ",\n                    " fields)
    string(APPEND cpp "\ntemplate <MaybeConst<${name}> T>\nauto fields(T& self) noexcept {\n"
                      "  return std::tuple{${fields}};\n}\n")
  endforeach()
  configure_file("${headers}/detail/snapshot_fields.hpp.in" "${generated}/tickferry/detail/snapshot_fields.hpp" @ONLY)
  file(CONFIGURE OUTPUT "${generated}/snapshot/index.d.ts" CONTENT "${typescript}" @ONLY)
endblock()
