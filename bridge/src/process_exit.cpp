// The bridge's one question to the operating system. The standard library cannot answer it.
#include "tickferry/detail/process_exit.hpp"

#ifdef _WIN32
#include <windows.h>

bool tickferry::detail::other_threads_are_gone() noexcept {
  const FARPROC ending = GetProcAddress(GetModuleHandleW(L"ntdll.dll"), "RtlDllShutdownInProgress");
  return ending != nullptr &&
         reinterpret_cast<BOOLEAN(NTAPI*)()>(reinterpret_cast<void (*)()>(ending))() != 0;
}
#else
bool tickferry::detail::other_threads_are_gone() noexcept { return false; }
#endif
