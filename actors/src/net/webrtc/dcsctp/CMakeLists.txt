# dcSCTP is compiled in, because Debian has it only inside a whole WebRTC, with assertions that end the process.
set(root "${TICKFERRY_DCSCTP_DIR}/src")
file(STRINGS "${root}/net/dcsctp/rx/reassembly_queue.h" known REGEX last_assembled_tsn_watermark_)
if(NOT known)
  message(FATAL_ERROR "TICKFERRY_DCSCTP_DIR must be libtgowt's source of June 2023, and ${TICKFERRY_DCSCTP_DIR} is not")
endif()

# prelude.hpp has what dcSCTP needs of these.
foreach(header absl/algorithm/container absl/functional/bind_front absl/memory/memory absl/strings/string_view
               absl/types/optional api/make_ref_counted api/ref_counted_base api/scoped_refptr api/sequence_checker
               api/task_queue/task_queue_base crc32c/crc32c rtc_base/checks rtc_base/logging
               rtc_base/strings/string_builder rtc_base/strings/string_format)
  file(CONFIGURE OUTPUT include/${header}.h CONTENT "")
endforeach()

file(GLOB_RECURSE sources "${root}/net/dcsctp/*.cc")
list(FILTER sources EXCLUDE REGEX "/dcsctp/(.*_test|.*/(reassembly_streams|task_queue_timeout)|(fuzzers|public|testing)/.*)\\.cc$")
add_library(tickferry_dcsctp OBJECT ${sources})
set_target_properties(tickferry_dcsctp PROPERTIES CXX_STANDARD 20 EXPORT_COMPILE_COMMANDS OFF
                                                  UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(tickferry_dcsctp PRIVATE -w $<$<BOOL:${MINGW}>:-Wa,-mbig-obj>
                       "$<IF:$<BOOL:${MSVC}>,/FI,-include>${CMAKE_CURRENT_SOURCE_DIR}/prelude.hpp")

# Ours. It is apart from the component's other files, because the prelude renames the namespace `webrtc`.
add_library(tickferry_association OBJECT association.cpp)
tickferry_configure_target(tickferry_association)
target_link_libraries(tickferry_association PRIVATE tickferry::config tickferry::platform)

foreach(target tickferry_dcsctp tickferry_association)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden
                                             VISIBILITY_INLINES_HIDDEN ON)
  target_include_directories(${target} SYSTEM PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/include" "${root}")
endforeach()

if(TICKFERRY_INSTALL)
  install(FILES "${TICKFERRY_DCSCTP_DIR}/LICENSE" DESTINATION "${CMAKE_INSTALL_DOCDIR}/third-party" RENAME dcsctp.copyright)
endif()
