tickferry_add_library(bridge)
tickferry_add_unit(tickferry_bridge jobs
  src/drain.cpp src/drain_site.cpp src/job.cpp src/key_table.cpp src/owner.cpp
  src/site_core.cpp src/submit.cpp src/ticket.cpp)
# Apart, so that they change nothing of how the compiler inlines a drain.
tickferry_add_unit(tickferry_bridge slow_work src/offload_queue.cpp src/task.cpp src/task_table.cpp)
tickferry_add_unit(tickferry_bridge system src/process_exit.cpp) # for windows.h's macros
target_link_libraries(tickferry_bridge PUBLIC Threads::Threads)
