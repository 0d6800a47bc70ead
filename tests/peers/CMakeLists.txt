tickferry_add_test(peers_test SOURCES chain_test.cpp compression_test.cpp vectors_test.cpp
                   LIBRARIES tickferry::peers tickferry_dep::cryptopp tickferry_dep::deflate tickferry_dep::zlib
                             tickferry_dep::json)
