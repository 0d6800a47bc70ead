# Defines tickferry_dep::NAME for third-party libraries. Several of them ship no CMake package on Debian,
# so all are found the same way. The installed package uses this file too.
include("${CMAKE_CURRENT_LIST_DIR}/TickferryVersions.cmake")

# What static libraries need of the system, and so must follow them in a link.
set(tickferry_system_libraries "")
if(WIN32)
  set(tickferry_system_libraries ws2_32 mswsock winmm iphlpapi psapi crypt32 bcrypt)
endif()

# tickferry_find(NAME HEADER h PACKAGE debian-name [LIBRARY names...] [DEFINE ...] [NEEDS targets...] [OPTIONAL])
# With OPTIONAL, a missing or unsupported library is no error: `tickferry_missing` then says what to install.
function(tickferry_find name)
  set_property(GLOBAL PROPERTY TICKFERRY_FIND_${name} ${ARGN}) # the installed package repeats the call
  if(TARGET tickferry_dep::${name})
    return()
  endif()
  cmake_parse_arguments(PARSE_ARGV 1 arg "OPTIONAL" "HEADER;PACKAGE" "LIBRARY;DEFINE;NEEDS")
  if(arg_OPTIONAL AND tickferry_missing)
    return()
  endif()
  set(include_hint "")
  if(TICKFERRY_DEPENDENCY_PREFIX)
    set(include_hint HINTS "${TICKFERRY_DEPENDENCY_PREFIX}/include")
  endif()
  find_path(TICKFERRY_${name}_INCLUDE "${arg_HEADER}" ${include_hint})
  set(library "")
  if(arg_LIBRARY)
    if(TICKFERRY_DEPENDENCY_PREFIX)
      list(TRANSFORM arg_LIBRARY REPLACE "(.+)" "lib\\1.a" OUTPUT_VARIABLE archives)
      find_library(TICKFERRY_${name}_LIBRARY NAMES ${archives} PATHS "${TICKFERRY_DEPENDENCY_PREFIX}"
                   PATH_SUFFIXES lib lib64 lib/${CMAKE_LIBRARY_ARCHITECTURE} NO_DEFAULT_PATH)
    endif()
    find_library(TICKFERRY_${name}_LIBRARY NAMES ${arg_LIBRARY})
    set(library "${TICKFERRY_${name}_LIBRARY}")
  endif()
  if(NOT TICKFERRY_${name}_INCLUDE OR (arg_LIBRARY AND NOT library))
    set(remedy "tickferry needs ${name} (${arg_HEADER}). On Debian, install ${arg_PACKAGE}.")
  else()
    tickferry_check_version(${name} "${TICKFERRY_${name}_INCLUDE}" remedy)
  endif()
  if(remedy)
    if(NOT arg_OPTIONAL)
      message(FATAL_ERROR "${remedy}")
    endif()
    set(tickferry_missing "${remedy}" PARENT_SCOPE)
    return()
  endif()
  if(library) # as a location and not a link item, so that CMake puts an archive before those that it needs
    add_library(tickferry_dep::${name} UNKNOWN IMPORTED GLOBAL)
    set_target_properties(tickferry_dep::${name} PROPERTIES IMPORTED_LOCATION "${library}")
  else()
    add_library(tickferry_dep::${name} INTERFACE IMPORTED GLOBAL)
  endif()
  target_include_directories(tickferry_dep::${name} INTERFACE "${TICKFERRY_${name}_INCLUDE}")
  target_compile_definitions(tickferry_dep::${name} INTERFACE ${arg_DEFINE})
  target_link_libraries(tickferry_dep::${name} INTERFACE ${arg_NEEDS} ${tickferry_system_libraries})
  set_property(GLOBAL APPEND PROPERTY TICKFERRY_FOUND ${name})
endfunction()

function(tickferry_find_for_peers)
  tickferry_find(cryptopp HEADER cryptopp/aes.h LIBRARY cryptopp PACKAGE libcrypto++-dev)
  tickferry_find(deflate HEADER libdeflate.h LIBRARY deflate PACKAGE libdeflate-dev)
  tickferry_find(snappy HEADER snappy.h LIBRARY snappy PACKAGE libsnappy-dev)
  tickferry_find(lz4 HEADER lz4.h LIBRARY lz4 PACKAGE liblz4-dev)
  tickferry_find(xxhash HEADER xxhash.h PACKAGE libxxhash-dev DEFINE XXH_INLINE_ALL)

  set(isal isal HEADER isa-l/igzip_lib.h LIBRARY isal PACKAGE libisal-dev)
  if(NOT DEFINED TICKFERRY_ISAL)
    tickferry_find(${isal} OPTIONAL)
  endif()
  set(found OFF)
  if(TARGET tickferry_dep::isal)
    set(found ON)
  endif()
  option(TICKFERRY_ISAL "Deflate batches of small packets with ISA-L, which is much quicker" ${found})
  if(TICKFERRY_ISAL)
    tickferry_find(${isal})
  endif()
endfunction()

function(tickferry_find_for_config)
  tickferry_find(fmt HEADER fmt/core.h LIBRARY fmt PACKAGE libfmt-dev)
  tickferry_find(toml HEADER toml++/toml.h PACKAGE libtomlplusplus-dev)
  tickferry_find(utf8proc HEADER utf8proc.h LIBRARY utf8proc PACKAGE libutf8proc-dev DEFINE UTF8PROC_STATIC)
endfunction()

function(tickferry_find_for_core)
  tickferry_find(caf HEADER caf/all.hpp LIBRARY caf_core caf_core_static PACKAGE libcaf-dev)
  tickferry_find(spdlog HEADER spdlog/logger.h LIBRARY spdlog PACKAGE libspdlog-dev
                 DEFINE SPDLOG_COMPILED_LIB SPDLOG_FMT_EXTERNAL NEEDS tickferry_dep::fmt)
endfunction()

function(tickferry_find_for_enet)
  tickferry_find(enet HEADER enet/enet.h LIBRARY enet PACKAGE libenet-dev)
endfunction()

function(tickferry_find_for_json)
  tickferry_find(json HEADER nlohmann/json.hpp PACKAGE nlohmann-json3-dev)
endfunction()

function(tickferry_find_for_command)
  tickferry_find(cli11 HEADER CLI/CLI.hpp PACKAGE libcli11-dev)
endfunction()

function(tickferry_find_for_token)
  tickferry_find_for_json()
  tickferry_find(crypto HEADER openssl/crypto.h LIBRARY crypto PACKAGE libssl-dev)
  if(TICKFERRY_crypto_LIBRARY MATCHES "\\.so$")
    target_compile_definitions(tickferry_dep::crypto INTERFACE TICKFERRY_SHARED_OPENSSL)
  endif()
  tickferry_find(jwt HEADER jwt/algorithm.hpp PACKAGE libcpp-jwt-dev)
endfunction()

function(tickferry_find_for_listeners)
  tickferry_find_for_token()
  tickferry_find(ssl HEADER openssl/ssl.h LIBRARY ssl PACKAGE libssl-dev NEEDS tickferry_dep::crypto)
  tickferry_find(caf_io HEADER caf/io/all.hpp LIBRARY caf_io caf_io_static PACKAGE libcaf-dev
                 NEEDS tickferry_dep::caf)
  tickferry_find(caf_openssl HEADER caf/openssl/all.hpp LIBRARY caf_openssl caf_openssl_static
                 PACKAGE libcaf-dev NEEDS tickferry_dep::caf_io tickferry_dep::ssl)
  # Headers alone, compiled in under another name, because the host may have a Boost of its own.
  # Beast asserts wrongly on an empty chunked body that arrives in pieces, which would end a debug host.
  # Without completion ports, Asio on Windows works as on Linux, and starts no thread of its own.
  # Left to itself, Asio 1.74 uses std::result_of, which libc++ has removed.
  tickferry_find(boost HEADER boost/beast/http.hpp PACKAGE libboost-dev
                 DEFINE boost=tickferry_boost BOOST_DISABLE_ASSERTS BOOST_ASIO_DISABLE_IOCP BOOST_ALL_NO_LIB
                        BOOST_ASIO_HAS_STD_INVOKE_RESULT BOOST_ASIO_DISABLE_BOOST_DATE_TIME)
  # Some of its headers spell their includes through macros, and so look under that name.
  set(alias "${PROJECT_BINARY_DIR}/boost_alias")
  file(MAKE_DIRECTORY "${alias}")
  file(CREATE_LINK "${TICKFERRY_boost_INCLUDE}/boost" "${alias}/tickferry_boost" RESULT refusal SYMBOLIC)
  if(refusal) # Windows lets few users make links
    file(COPY "${TICKFERRY_boost_INCLUDE}/boost/" DESTINATION "${alias}/tickferry_boost")
  endif()
  set_property(TARGET tickferry_dep::boost APPEND PROPERTY INTERFACE_INCLUDE_DIRECTORIES "${alias}")
endfunction()

# ngtcp2 is compiled from source, which config/setup.sh leaves in its cache.
function(tickferry_find_for_quic)
  find_path(TICKFERRY_NGTCP2_DIR lib/ngtcp2_conn.c NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH
            PATHS "$ENV{XDG_CACHE_HOME}/tickferry/ngtcp2" "$ENV{HOME}/.cache/tickferry/ngtcp2"
            DOC "The source of ngtcp2 1.11; enables tickferry::quic")
  if(NOT TICKFERRY_NGTCP2_DIR)
    set(level WARNING)
    if(TICKFERRY_BUILD_TESTS)
      set(level FATAL_ERROR)
    endif()
    message(${level} "There is no quic:// without the source of ngtcp2 1.11. `bash docs/demo.sh` fetches it, "
                     "or name its folder with -DTICKFERRY_NGTCP2_DIR.")
  endif()
endfunction()

# So is dcSCTP, which only tests/run.sh fetches.
function(tickferry_find_for_webrtc)
  find_path(TICKFERRY_DCSCTP_DIR src/net/dcsctp/socket/dcsctp_socket.cc NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH
            PATHS "$ENV{XDG_CACHE_HOME}/tickferry/libtgowt" "$ENV{HOME}/.cache/tickferry/libtgowt"
            DOC "The source of Debian 13's libtgowt, which holds dcSCTP; enables tickferry::webrtc")
  if(NOT TICKFERRY_DCSCTP_DIR)
    set(level STATUS)
    if(TICKFERRY_BUILD_TESTS)
      set(level FATAL_ERROR)
    endif()
    message(${level} "There is no webrtc:// or nethernet:// without the source of dcSCTP. `bash tests/run.sh` fetches it, "
                     "or name libtgowt's folder with -DTICKFERRY_DCSCTP_DIR.")
  endif()
endfunction()
