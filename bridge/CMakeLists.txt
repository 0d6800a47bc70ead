tickferry_add_library(bridge
  src/drain.cpp src/drain_site.cpp src/job.cpp src/key_table.cpp src/offload_queue.cpp src/owner.cpp
  src/process_exit.cpp src/site_core.cpp src/submit.cpp src/task.cpp src/task_table.cpp src/ticket.cpp)
set_source_files_properties(src/process_exit.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON) # for windows.h's macros
target_link_libraries(tickferry_bridge PUBLIC Threads::Threads)
