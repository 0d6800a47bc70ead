# A toolchain file that builds for 64-bit Windows on Debian, and runs the tests under Wine.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR x86_64)
set(CMAKE_C_COMPILER x86_64-w64-mingw32-gcc-posix)
set(CMAKE_CXX_COMPILER x86_64-w64-mingw32-g++-posix)
set(CMAKE_CROSSCOMPILING_EMULATOR wine)
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES TICKFERRY_DEPENDENCY_PREFIX)

# Nothing of the build machine's may be found.
set(CMAKE_FIND_ROOT_PATH /usr/x86_64-w64-mingw32 ${TICKFERRY_DEPENDENCY_PREFIX})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
foreach(kind LIBRARY INCLUDE PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()

# Programs and DLLs import nothing but the system's own DLLs. The prefix has a thread library that can be unloaded.
foreach(kind EXE SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT "-static \"-L${TICKFERRY_DEPENDENCY_PREFIX}/lib\"")
endforeach()
