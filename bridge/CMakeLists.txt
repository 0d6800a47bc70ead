tickferry_add_library(bridge
  src/drain.cpp src/drain_site.cpp src/job.cpp src/key_table.cpp src/owner.cpp src/owner_wait.cpp
  src/site_core.cpp src/submit.cpp src/ticket.cpp)
target_link_libraries(tickferry_bridge PUBLIC Threads::Threads)
