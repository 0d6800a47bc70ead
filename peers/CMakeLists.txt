tickferry_find_for_peers()
tickferry_add_library(peers
  src/batching_peer.cpp src/bedrock.cpp src/chain.cpp src/cipher_peer.cpp src/ciphers.cpp src/codec_options.cpp
  src/compression_cache.cpp src/compression_peer.cpp src/compressors.cpp src/datagram_cipher.cpp
  src/diagnosis.cpp src/fault.cpp src/handshake_peer.cpp src/key_pair.cpp src/noise.cpp src/piece_peer.cpp
  src/quick_deflate.cpp)
target_link_libraries(tickferry_peers PRIVATE tickferry_dep::cryptopp tickferry_dep::deflate
                                              tickferry_dep::snappy tickferry_dep::lz4
                                              $<BUILD_INTERFACE:tickferry_dep::xxhash>)
if(TICKFERRY_ISAL)
  target_link_libraries(tickferry_peers PRIVATE tickferry_dep::isal)
  target_compile_definitions(tickferry_peers PRIVATE TICKFERRY_HAS_ISAL)
endif()
