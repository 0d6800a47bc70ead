# ngtcp2 is compiled in, because Debian 12's is too old, and internals.c uses what no installed one offers.
file(STRINGS "${TICKFERRY_NGTCP2_DIR}/configure.ac" release REGEX "^AC_INIT")
if(NOT release MATCHES "\\[(1\\.11\\.[0-9]+)\\]")
  message(FATAL_ERROR "TICKFERRY_NGTCP2_DIR must be the source of ngtcp2 1.11, and ${TICKFERRY_NGTCP2_DIR} is not")
endif()
set(PACKAGE_VERSION ${CMAKE_MATCH_1})
set(PACKAGE_VERSION_NUM 0x010b00)
configure_file("${TICKFERRY_NGTCP2_DIR}/lib/includes/ngtcp2/version.h.in" include/ngtcp2/version.h @ONLY)

add_library(tickferry_ngtcp2_headers INTERFACE)
target_include_directories(tickferry_ngtcp2_headers SYSTEM INTERFACE "${CMAKE_CURRENT_BINARY_DIR}/include"
  "${TICKFERRY_NGTCP2_DIR}/lib/includes" "${TICKFERRY_NGTCP2_DIR}/crypto/includes")
target_compile_definitions(tickferry_ngtcp2_headers INTERFACE NGTCP2_STATICLIB $<$<BOOL:${WIN32}>:WIN32>)

enable_language(C)
file(GLOB sources "${TICKFERRY_NGTCP2_DIR}/lib/*.c")
set(back_end "${TICKFERRY_NGTCP2_DIR}/crypto/quictls/quictls.c")
add_library(tickferry_ngtcp2 OBJECT ${sources} "${TICKFERRY_NGTCP2_DIR}/crypto/shared.c" "${back_end}")
set_target_properties(tickferry_ngtcp2 PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
set_property(SOURCE "${back_end}" PROPERTY COMPILE_OPTIONS
             "$<IF:$<BOOL:${MSVC}>,/FI,-include>${CMAKE_CURRENT_SOURCE_DIR}/quictls_calls.h")
# packet_cipher.cpp has these.
foreach(name aead_ctx_encrypt_init aead_ctx_decrypt_init aead_ctx_free cipher_ctx_encrypt_init cipher_ctx_free
             encrypt decrypt hp_mask)
  set_property(SOURCE "${back_end}" APPEND PROPERTY COMPILE_DEFINITIONS ngtcp2_crypto_${name}=ngtcp2_unused_${name})
endforeach()
# A packet passes hundreds of small functions, which only a unit lets the compiler inline.
set_target_properties(tickferry_ngtcp2 PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
foreach(apart crypto/shared.c lib/ngtcp2_bbr.c lib/ngtcp2_dcidtr.c) # private names clash
  set_property(SOURCE "${TICKFERRY_NGTCP2_DIR}/${apart}" PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
endforeach()
set_property(SOURCE "${TICKFERRY_NGTCP2_DIR}/lib/ngtcp2_rtb.c" PROPERTY COMPILE_DEFINITIONS
             ngtcp2_conn_update_rtt=tickferry_ngtcp2_update_rtt)

# Ours, so it has warnings and is linted.
add_library(tickferry_ngtcp2_internals OBJECT internals.c)
if(NOT MSVC)
  target_compile_options(tickferry_ngtcp2_internals PRIVATE -Wall -Wextra $<$<BOOL:${TICKFERRY_WERROR}>:-Werror>)
endif()

foreach(target tickferry_ngtcp2 tickferry_ngtcp2_internals)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden C_STANDARD 11)
  target_include_directories(${target} SYSTEM PRIVATE "${TICKFERRY_NGTCP2_DIR}/lib" "${TICKFERRY_NGTCP2_DIR}/crypto")
  target_link_libraries(${target} PRIVATE tickferry_ngtcp2_headers tickferry_dep::ssl)
  # Its pools would keep what a download once needed. Its assertions would end a host's debug build.
  target_compile_definitions(${target} PRIVATE NOMEMPOOL $<$<NOT:$<BOOL:${TICKFERRY_BUILD_TESTS}>>:NDEBUG>)
  if(NOT WIN32)
    target_compile_definitions(${target} PRIVATE _GNU_SOURCE HAVE_ARPA_INET_H HAVE_NETINET_IN_H HAVE_UNISTD_H
                                                 HAVE_ENDIAN_H HAVE_DECL_BE64TOH=1 HAVE_EXPLICIT_BZERO)
  endif()
  if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=([a-z]+)" AND CMAKE_C_COMPILER_ID STREQUAL CMAKE_CXX_COMPILER_ID)
    target_compile_options(${target} PRIVATE -g1 -fsanitize=${CMAKE_MATCH_1})
  endif()
endforeach()
