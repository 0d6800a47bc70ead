# Copy this folder anywhere, and build it against an installed tickferry:  cmake -B build && cmake --build build
cmake_minimum_required(VERSION 3.25)
project(bedrock_server LANGUAGES CXX)

find_package(tickferry REQUIRED COMPONENTS core bedrock OPTIONAL_COMPONENTS raknet webrtc)

add_executable(bedrock_server game.cpp main.cpp packets.cpp)
target_link_libraries(bedrock_server PRIVATE tickferry::core tickferry::bedrock
                      $<$<BOOL:${tickferry_raknet_FOUND}>:tickferry::raknet>
                      $<$<BOOL:${tickferry_webrtc_FOUND}>:tickferry::webrtc>)
target_compile_definitions(bedrock_server PRIVATE HAS_RAKNET=$<BOOL:${tickferry_raknet_FOUND}>
                                                  HAS_WEBRTC=$<BOOL:${tickferry_webrtc_FOUND}>)
