# Which versions of its dependencies tickferry works with. The oldest are Debian 12's. There is a newest only where we
# reach inside the library, or work around a fault of it. The installed package uses this file too.

# tickferry_versions(NAME TITLE OLDEST NEWEST|any IN HEADER... MACROS NAME... [DIVIDE MAJOR MINOR])
# With DIVIDE, the one macro holds the whole version, and these are the weights of its first two parts.
function(tickferry_versions name)
  set_property(GLOBAL PROPERTY TICKFERRY_VERSIONS_${name} ${ARGN})
endfunction()

tickferry_versions(boost Boost 1.74 any IN boost/version.hpp MACROS BOOST_VERSION DIVIDE 100000 100)
tickferry_versions(caf CAF 0.17.6 0.17.6 IN caf/config.hpp caf/detail/build_config.hpp
                   MACROS CAF_VERSION DIVIDE 10000 100)
tickferry_versions(cli11 CLI11 2.1 any IN CLI/Version.hpp MACROS CLI11_VERSION_MAJOR CLI11_VERSION_MINOR)
tickferry_versions(crypto OpenSSL 3.0 any IN openssl/opensslv.h MACROS OPENSSL_VERSION_MAJOR OPENSSL_VERSION_MINOR)
tickferry_versions(cryptopp Crypto++ 8.7 any IN cryptopp/config_ver.h MACROS CRYPTOPP_VERSION DIVIDE 100 10)
tickferry_versions(deflate libdeflate 1.14 any IN libdeflate.h
                   MACROS LIBDEFLATE_VERSION_MAJOR LIBDEFLATE_VERSION_MINOR)
tickferry_versions(enet ENet 1.3.17 1.3.18 IN enet/enet.h
                   MACROS ENET_VERSION_MAJOR ENET_VERSION_MINOR ENET_VERSION_PATCH)
tickferry_versions(fmt fmt 9.1 any IN fmt/core.h fmt/base.h MACROS FMT_VERSION DIVIDE 10000 100)
tickferry_versions(isal ISA-L 2.30 any IN isa-l.h MACROS ISAL_MAJOR_VERSION ISAL_MINOR_VERSION)
tickferry_versions(json nlohmann-json 3.11 any IN nlohmann/detail/abi_macros.hpp nlohmann/json.hpp
                   MACROS NLOHMANN_JSON_VERSION_MAJOR NLOHMANN_JSON_VERSION_MINOR)
tickferry_versions(lz4 lz4 1.9 any IN lz4.h MACROS LZ4_VERSION_MAJOR LZ4_VERSION_MINOR)
tickferry_versions(rapidjson RapidJSON 1.1 any IN rapidjson/rapidjson.h
                   MACROS RAPIDJSON_MAJOR_VERSION RAPIDJSON_MINOR_VERSION)
tickferry_versions(snappy snappy 1.1 any IN snappy-stubs-public.h MACROS SNAPPY_MAJOR SNAPPY_MINOR)
tickferry_versions(spdlog spdlog 1.10 any IN spdlog/version.h MACROS SPDLOG_VER_MAJOR SPDLOG_VER_MINOR)
tickferry_versions(toml toml++ 3.3 3.4 IN toml++/impl/version.h toml++/impl/version.hpp
                   MACROS TOML_LIB_MAJOR TOML_LIB_MINOR)
tickferry_versions(utf8proc utf8proc 2.8 any IN utf8proc.h MACROS UTF8PROC_VERSION_MAJOR UTF8PROC_VERSION_MINOR)
tickferry_versions(xxhash xxHash 0.8 any IN xxhash.h MACROS XXH_VERSION_MAJOR XXH_VERSION_MINOR)

# Sets `result` to why the headers under `folder` will not do, or to nothing.
function(tickferry_check_version name folder result)
  set(${result} "" PARENT_SCOPE)
  get_property(rule GLOBAL PROPERTY TICKFERRY_VERSIONS_${name})
  if(NOT rule)
    return()
  endif()
  list(POP_FRONT rule title oldest newest)
  cmake_parse_arguments(arg "" "" "IN;MACROS;DIVIDE" ${rule})

  set(defines "")
  foreach(header IN LISTS arg_IN)
    if(EXISTS "${folder}/${header}")
      file(STRINGS "${folder}/${header}" lines REGEX "^# *define +[A-Z0-9_]+[ \t]+[0-9]+")
      string(APPEND defines ";${lines}")
    endif()
  endforeach()
  set(parts "")
  foreach(macro IN LISTS arg_MACROS)
    if(defines MATCHES "define +${macro}[ \t]+([0-9]+)")
      list(APPEND parts ${CMAKE_MATCH_1})
    endif()
  endforeach()
  list(JOIN parts . version)
  if(arg_DIVIDE AND NOT version STREQUAL "")
    list(POP_FRONT arg_DIVIDE major minor)
    math(EXPR first "${version} / ${major}")
    math(EXPR second "${version} % ${major} / ${minor}")
    math(EXPR third "${version} % ${minor}")
    set(version ${first}.${second}.${third})
  endif()

  set(works "${oldest} to ${newest}")
  if(newest STREQUAL "any")
    set(works "${oldest} or later")
    set(newest "${version}")
  elseif(newest STREQUAL oldest)
    set(works "${oldest} only")
  endif()
  if(version STREQUAL "")
    set(version "of an unknown version")
  elseif(version VERSION_GREATER_EQUAL oldest AND version VERSION_LESS_EQUAL newest)
    return()
  endif()
  set(${result} "tickferry works with ${title} ${works}, but ${folder} has ${title} ${version}." PARENT_SCOPE)
endfunction()
