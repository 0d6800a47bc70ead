# TCP and TLS on Asio, for the HTTP listeners, remoting's files and the transports that need them.
tickferry_add_library(tcp server.cpp stream.cpp tls.cpp ../../platform/${system}_roots.cpp)
set_source_files_properties(../../platform/${system}_roots.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_property(TARGET tickferry_tcp PROPERTY INTERFACE_INCLUDE_DIRECTORIES "") # it has no public header
target_link_libraries(tickferry_tcp PUBLIC tickferry::config
                                    PRIVATE tickferry::platform tickferry_dep::ssl $<BUILD_INTERFACE:tickferry_dep::boost>)
