if(NOT LINUX)
  message(FATAL_ERROR "The RakNet transport is for Linux only, so leave TICKFERRY_RAKNET_DIR empty")
endif()
get_filename_component(raknet "${TICKFERRY_RAKNET_DIR}" ABSOLUTE BASE_DIR "${CMAKE_BINARY_DIR}")
if(NOT EXISTS "${raknet}/RakPeer.cpp")
  message(FATAL_ERROR "TICKFERRY_RAKNET_DIR must be RakNet's Source folder, but ${raknet} has no RakPeer.cpp")
endif()
file(STRINGS "${raknet}/RakPeerInterface.h" can_set_protocol REGEX SetProtocolVersion)
if(NOT can_set_protocol)
  message(FATAL_ERROR "The RakNet in ${raknet} lacks SetProtocolVersion, so it cannot speak to Bedrock. "
                      "The copy in the npm package raknet-native has it.")
endif()

# The reliability layer, which the transport uses, and RakPeer, which is the tests' client, as one translation unit.
# The rest of the tree is plugins.
set(raknet_sources
  BitStream CCRakNetSlidingWindow DR_SHA1 DS_ByteQueue DS_HuffmanEncodingTree GetTime Itoa LinuxStrings
  LocklessTypes PluginInterface2 RakMemoryOverride RakNetSocket2 RakNetStatistics RakNetTypes RakPeer RakSleep
  RakString RakThread RakWString Rand ReliabilityLayer SignaledEvent SimpleMutex SocketLayer StringCompressor
  StringTable SuperFastHash WSAStartupSingleton)
list(TRANSFORM raknet_sources REPLACE "(.+)" "${raknet}/\\1.cpp")
add_library(tickferry_raknet_objects OBJECT ${raknet_sources})
set_target_properties(tickferry_raknet_objects PROPERTIES
  CXX_STANDARD 14 UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 POSITION_INDEPENDENT_CODE ON
  CXX_VISIBILITY_PRESET hidden EXPORT_COMPILE_COMMANDS OFF)

add_library(tickferry_raknet_headers INTERFACE)
target_include_directories(tickferry_raknet_headers SYSTEM INTERFACE "${raknet}")
# Bedrock's handshake lists 20 addresses.
target_compile_definitions(tickferry_raknet_headers INTERFACE
  MAXIMUM_NUMBER_OF_INTERNAL_IDS=20 _RAKNET_SUPPORT_PacketizedTCP=0 _RAKNET_SUPPORT_TCPInterface=0
  _RAKNET_SUPPORT_EmailSender=0 _RAKNET_SUPPORT_HTTPConnection=0 _RAKNET_SUPPORT_HTTPConnection2=0
  _RAKNET_SUPPORT_TelnetTransport=0)
target_link_libraries(tickferry_raknet_objects PRIVATE tickferry_raknet_headers)
# RakNet would print its socket errors on the host's stdout.
target_compile_options(tickferry_raknet_objects PRIVATE
  -w -fno-strict-aliasing $<$<NOT:$<CONFIG:Debug>>:-O1> "-DRAKNET_DEBUG_PRINTF(...)="
  -include platform/linux_raknet.hpp)
target_include_directories(tickferry_raknet_objects PRIVATE "${PROJECT_SOURCE_DIR}/actors/src")

tickferry_add_transport(raknet datagram.cpp guard.cpp link.cpp raknet_driver.cpp raknet_host.cpp server.cpp
                      $<TARGET_OBJECTS:tickferry_raknet_objects>)
target_link_libraries(tickferry_raknet PRIVATE $<BUILD_INTERFACE:tickferry_raknet_headers>)
