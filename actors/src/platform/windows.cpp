#include "platform/native_sockets.hpp"  // before windows.h, which would bring an older Winsock

#include <io.h>
#include <mswsock.h>
#include <windows.h>

#include <timeapi.h>  // after windows.h

#include <atomic>
#include <bit>
#include <cstdio>
#include <memory>
#include <thread>

#include "platform/platform.hpp"

namespace tickferry::detail::platform {
namespace {

using Handle = std::unique_ptr<void, decltype(&CloseHandle)>;

// Where only a mod uses these, they would go with it. Winsock may not be stopped while a DLL unloads, and
// under Wine winmm leaves handles behind each time. So once they are loaded, they stay.
const struct PinnedLibraries {
  PinnedLibraries() noexcept {
    HMODULE pinned = nullptr;
    for (const wchar_t* name : {L"ws2_32.dll", L"winmm.dll"})
      GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_PIN, name, &pinned);
  }
} pinned_libraries;

void CALLBACK cancel_write(void* thread, BOOLEAN /*timed*/) { CancelSynchronousIo(thread); }

}  // namespace

// The mask covers one group of at most 64 processors, and is empty for a process that spans several.
std::size_t usable_cores() {
  DWORD_PTR allowed = 0;
  DWORD_PTR all = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all);
  return allowed != 0 ? static_cast<std::size_t>(std::popcount(allowed))
                      : std::thread::hardware_concurrency();
}

void name_this_thread(std::string_view name) {
  name = name.substr(0, 15);
  // Looked up, since Windows 10 did not have it at first.
  void* const found =
      reinterpret_cast<void*>(GetProcAddress(GetModuleHandleW(L"kernel32.dll"), "SetThreadDescription"));
  if (auto* describe = reinterpret_cast<HRESULT(WINAPI*)(HANDLE, PCWSTR)>(found))
    describe(GetCurrentThread(), std::wstring{name.begin(), name.end()}.c_str());
}

void sleep_briefly(std::chrono::microseconds time) {
  constexpr DWORD high_resolution = 2;  // CREATE_WAITABLE_TIMER_HIGH_RESOLUTION, which older headers lack
  const Handle timer{CreateWaitableTimerExW(nullptr, nullptr, high_resolution, TIMER_ALL_ACCESS),
                     CloseHandle};
  LARGE_INTEGER due{};
  due.QuadPart = time.count() * -10;  // negative: from now, in units of 100 ns
  if (timer && SetWaitableTimer(timer.get(), &due, 0, nullptr, nullptr, FALSE) != 0) {
    WaitForSingleObject(timer.get(), INFINITE);
  } else {
    Sleep(1);
  }
}

void FineTimers::ask(bool wanted) noexcept { wanted ? timeBeginPeriod(1) : timeEndPeriod(1); }

std::chrono::nanoseconds thread_time() { return std::chrono::steady_clock::now().time_since_epoch(); }

// In many versions of Wine the call does nothing.
bool has_process_fence() noexcept {
  return GetProcAddress(GetModuleHandleW(L"ntdll.dll"), "wine_get_version") == nullptr;
}

void fence_all_threads() noexcept { FlushProcessWriteBuffers(); }

std::function<void()> watch_this_thread() {
  const std::shared_ptr<void> thread{OpenThread(SYNCHRONIZE, FALSE, GetCurrentThreadId()), CloseHandle};
  return [thread] { WaitForSingleObject(thread.get(), INFINITE); };
}

ThreadEndHook::ThreadEndHook(void (*at_end)(void*)) : slot_{FlsAlloc(at_end)} {
  if (slot_ == FLS_OUT_OF_INDEXES) {
    throw std::system_error{static_cast<int>(GetLastError()), std::system_category(),
                            "cannot watch for the end of a thread"};
  }
}

ThreadEndHook::~ThreadEndHook() { FlsFree(slot_); }

void ThreadEndHook::arm(const void* value) const noexcept { FlsSetValue(slot_, const_cast<void*>(value)); }

std::optional<std::string> environment_variable(const std::string& name) {
  std::string value(32767, '\0');  // the most that a variable may hold
  SetLastError(ERROR_SUCCESS);
  value.resize(GetEnvironmentVariableA(name.c_str(), value.data(), static_cast<DWORD>(value.size())));
  if (GetLastError() == ERROR_ENVVAR_NOT_FOUND) return std::nullopt;
  return value;
}

void write_quietly(const std::function<void()>& writes) noexcept { writes(); }

// A pipe or a console cannot be asked whether it has room. So a write that waits is cancelled, and the next
// is not tried for a while.
std::optional<std::size_t> offer_to_standard_error(std::string_view text) noexcept {
  constexpr DWORD patience_ms = 20;
  constexpr ULONGLONG rest_ms = 400;
  static std::atomic<ULONGLONG> resting_until{0};
  if (GetTickCount64() < resting_until) return 0;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it is a handle
  auto* const file = reinterpret_cast<HANDLE>(_get_osfhandle(_fileno(stderr)));
  const DWORD type = GetFileType(file);
  const Handle thread{OpenThread(THREAD_TERMINATE, FALSE, GetCurrentThreadId()), CloseHandle};
  HANDLE timer = nullptr;
  if ((type == FILE_TYPE_PIPE || type == FILE_TYPE_CHAR) &&
      CreateTimerQueueTimer(&timer, nullptr, cancel_write, thread.get(), patience_ms, patience_ms,
                            WT_EXECUTEINTIMERTHREAD) == 0) {
    return 0;
  }
  DWORD written = 0;
  const bool failed = WriteFile(file, text.data(), static_cast<DWORD>(text.size()), &written, nullptr) == 0;
  const bool cancelled = failed && GetLastError() == ERROR_OPERATION_ABORTED;
  if (timer != nullptr) DeleteTimerQueueTimer(nullptr, timer, INVALID_HANDLE_VALUE);  // it waits for a call
  if (cancelled) resting_until = GetTickCount64() + rest_ms;
  if (failed && !cancelled) return std::nullopt;
  return written;
}

Descriptor::~Descriptor() {
  if (*this) closesocket(number_);
}

// WSAPoll takes only sockets, so this is one that sends to itself. Being connected, it hears nobody else.
Event::Event() : descriptor_{open_udp_socket()} {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  auto* const own = reinterpret_cast<sockaddr*>(&address);
  int size = sizeof address;
  if (!descriptor_ || bind(get(), own, size) != 0 || getsockname(get(), own, &size) != 0 ||
      connect(get(), own, size) != 0) {
    throw std::system_error{last_socket_error(), "cannot create an event"};
  }
}

void Event::raise() const noexcept { send(get(), "", 1, 0); }

void Event::clear() const noexcept {
  for (char byte = 0; recv(get(), &byte, 1, 0) > 0;) {
  }
}

std::error_code last_socket_error() noexcept { return {WSAGetLastError(), std::system_category()}; }

void start_sockets() {
  static const int error = [] {
    WSADATA details{};
    return WSAStartup(MAKEWORD(2, 2), &details);
  }();
  if (error != 0) throw std::system_error{error, std::system_category(), "cannot start Winsock"};
}

std::string lookup_failure(int code) { return std::system_category().message(code); }

Descriptor open_socket(int family, int type) {
  start_sockets();
  Descriptor opened{
      WSASocketW(family, type, 0, nullptr, 0, WSA_FLAG_OVERLAPPED | WSA_FLAG_NO_HANDLE_INHERIT)};
  u_long on = 1;
  if (opened) ioctlsocket(opened.get(), static_cast<long>(FIONBIO), &on);
  return opened;
}

Descriptor open_udp_socket(bool ipv6) {
  Descriptor opened = open_socket(ipv6 ? AF_INET6 : AF_INET, SOCK_DGRAM);
  if (!opened) return opened;
  const BOOL on = TRUE;
  setsockopt(opened.get(), SOL_SOCKET, SO_EXCLUSIVEADDRUSE, reinterpret_cast<const char*>(&on), sizeof on);
  // Otherwise each datagram to a peer that has gone fails a later read.
  BOOL report = FALSE;
  DWORD unused = 0;
  WSAIoctl(opened.get(), SIO_UDP_CONNRESET, &report, sizeof report, nullptr, 0, &unused, nullptr, nullptr);
  return opened;
}

// Here SO_REUSEADDR would let it take a port that is in use, and with no option another socket could take its
// own.
bool claim_port(NativeSocket listener) {
  const BOOL on = TRUE;
  return setsockopt(listener, SOL_SOCKET, SO_EXCLUSIVEADDRUSE, reinterpret_cast<const char*>(&on),
                    sizeof on) == 0;
}

void keep_from_children(NativeSocket socket) noexcept {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): a socket is a handle
  SetHandleInformation(reinterpret_cast<HANDLE>(socket), HANDLE_FLAG_INHERIT, 0);
}

Descriptor accept_from(NativeSocket listener) {
  Descriptor accepted{accept(listener, nullptr, nullptr)};
  if (accepted) keep_from_children(accepted.get());
  return accepted;
}

bool is_in_progress(std::error_code error) { return error.value() == WSAEWOULDBLOCK; }

void poll_sockets(std::span<pollfd> sockets, int milliseconds) {
  WSAPoll(sockets.data(), static_cast<ULONG>(sockets.size()), milliseconds);
}

}  // namespace tickferry::detail::platform
