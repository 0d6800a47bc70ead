tickferry_find_for_peers()
tickferry_add_library(peers
  src/core/chain.cpp src/core/codec.cpp src/core/codec_options.cpp src/core/compression_cache.cpp
  src/core/compression_peer.cpp src/core/compressors.cpp src/core/fault.cpp src/core/quick_deflate.cpp
  src/formats/diagnosis.cpp src/formats/formats.cpp src/formats/stream_framing.cpp
  src/formats/bedrock/format.cpp src/formats/bedrock/key_pair.cpp src/formats/bedrock/packet.cpp
  src/formats/custom/format.cpp
  src/formats/native/datagram_cipher.cpp src/formats/native/format.cpp src/formats/native/handshake.cpp
  src/formats/native/noise.cpp
  src/formats/nethernet/format.cpp
  src/formats/raw/format.cpp)
target_include_directories(tickferry_peers PRIVATE src)
target_link_libraries(tickferry_peers PRIVATE tickferry_dep::cryptopp tickferry_dep::deflate
                                              tickferry_dep::snappy tickferry_dep::lz4
                                              $<BUILD_INTERFACE:tickferry_dep::xxhash>)
if(TICKFERRY_ISAL)
  target_link_libraries(tickferry_peers PRIVATE tickferry_dep::isal)
  target_compile_definitions(tickferry_peers PRIVATE TICKFERRY_HAS_ISAL)
endif()
