#include <winsock2.h>
// The rest need windows.h, which that brings.
#include <malloc.h>
#include <psapi.h>
#include <tlhelp32.h>

#include <array>
#include <filesystem>
#include <map>
#include <random>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "support/system.hpp"

namespace tickferry::test {
namespace {

namespace fs = std::filesystem;

template <class Function>
Function* system_function(const wchar_t* library, const char* name) {
  return reinterpret_cast<Function*>(
      reinterpret_cast<void (*)()>(GetProcAddress(GetModuleHandleW(library), name)));
}

std::optional<std::size_t> passed(int count) {
  if (count < 0 && WSAGetLastError() == WSAEWOULDBLOCK) return std::nullopt;
  return count < 0 ? 0 : static_cast<std::size_t>(count);
}

/// Each with its flags. Wine's GetProcessHandleCount() always says 0, so the numbers are tried one by one.
std::map<std::uintptr_t, DWORD> all_handles() {
  std::map<std::uintptr_t, DWORD> handles;
  for (std::uintptr_t number = 4, last = 0; number < last + 2048; number += 4) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    if (DWORD flags = 0; GetHandleInformation(reinterpret_cast<HANDLE>(number), &flags) != 0)
      handles[last = number] = flags;
  }
  return handles;
}

/// As the C library will split it again.
std::string quoted(const std::string& word) {
  std::string text = "\"";
  std::size_t slashes = 0;
  for (const char letter : word) {
    if (letter == '"') text.append(slashes + 1, '\\');
    slashes = letter == '\\' ? slashes + 1 : 0;
    text += letter;
  }
  return text.append(slashes, '\\') + '"';
}

std::wstring wide(const std::string& text) {
  return fs::path{std::u8string{text.begin(), text.end()}}.wstring();
}

HANDLE open_for_child(const std::string& file, DWORD access) {
  SECURITY_ATTRIBUTES inherited{sizeof inherited, nullptr, TRUE};
  return CreateFileW(wide(file).c_str(), access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                     &inherited, OPEN_EXISTING, 0, nullptr);
}

/// A process has one console at a time. This leaves the test's own, and outlives the Ctrl-C that it sends
/// there.
void join_console_of(std::int64_t process) {
  static const BOOL deaf = SetConsoleCtrlHandler([](DWORD) -> BOOL { return TRUE; }, TRUE);
  FreeConsole();
  for (int attempt = 0; AttachConsole(static_cast<DWORD>(process)) == 0; ++attempt, Sleep(10)) {
    if (deaf == 0 || attempt == 6000) throw std::runtime_error{"the child has no console"};
  }
}

const std::string own_console = "its own console";

}  // namespace

void set_environment(const char* name, const char* value) { _putenv_s(name, value != nullptr ? value : ""); }

std::string make_temporary_folder() {
  for (std::random_device random;;) {
    const fs::path path = fs::temp_directory_path() / ("tickferry-" + std::to_string(random()));
    if (fs::create_directory(path)) return path.generic_string();
  }
}

// GCC 12's remove_all() holds a folder open while it tries to remove it, and may never return.
void remove_folder(const std::string& folder) {
  const std::vector<fs::path> inside{fs::recursive_directory_iterator{folder}, {}};
  std::error_code ignored;  // a child's console may hold a file for a moment longer
  for (auto path = inside.rbegin(); path != inside.rend(); ++path) fs::remove(*path, ignored);
  fs::remove(folder, ignored);
}

std::set<std::uint64_t> thread_ids() {
  std::set<std::uint64_t> threads;
  HANDLE snapshot = CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0);
  THREADENTRY32 entry{};
  entry.dwSize = sizeof entry;
  for (BOOL more = Thread32First(snapshot, &entry); more != 0; more = Thread32Next(snapshot, &entry)) {
    if (entry.th32OwnerProcessID == GetCurrentProcessId()) threads.insert(entry.th32ThreadID);
  }
  CloseHandle(snapshot);
  return threads;
}

std::string this_thread_name() {
  wchar_t* name = nullptr;
  system_function<HRESULT WINAPI(HANDLE, PWSTR*)>(L"kernel32.dll", "GetThreadDescription")(GetCurrentThread(),
                                                                                           &name);
  std::string text = fs::path{name}.string();
  LocalFree(name);
  return text;
}

std::vector<std::size_t> allowed_cores() {
  DWORD_PTR allowed = 0;
  DWORD_PTR all = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all);
  std::vector<std::size_t> cores;
  for (std::size_t core = 0; core < 64; ++core) {
    if ((allowed >> core & 1U) != 0) cores.push_back(core);
  }
  return cores;
}

void pin_to(std::size_t core) { SetThreadAffinityMask(GetCurrentThread(), DWORD_PTR{1} << core); }

// tests/windows/run.sh starts Wine in such a network.
bool keep_to_loopback() { return std::getenv("TICKFERRY_ONLY_LOOPBACK") != nullptr; }

std::size_t heap_in_use() {
  auto* const heap = reinterpret_cast<HANDLE>(_get_heap_handle());  // NOLINT(performance-no-int-to-ptr)
  std::size_t bytes = 0;
  HeapLock(heap);
  for (PROCESS_HEAP_ENTRY entry{}; HeapWalk(heap, &entry) != 0;) {
    if ((entry.wFlags & PROCESS_HEAP_ENTRY_BUSY) != 0) bytes += entry.cbData;
  }
  HeapUnlock(heap);
  return bytes;
}

std::size_t resident_bytes() {
  PROCESS_MEMORY_COUNTERS memory{};
  GetProcessMemoryInfo(GetCurrentProcess(), &memory, sizeof memory);
  return memory.WorkingSetSize;
}

std::size_t open_descriptors() { return all_handles().size(); }

std::set<std::string> inheritable_descriptors() {
  std::set<std::string> found;
  for (const auto& [number, flags] : all_handles()) {
    if ((flags & HANDLE_FLAG_INHERIT) == 0) continue;
    sockaddr_in own{};
    int size = sizeof own;
    getsockname(number, reinterpret_cast<sockaddr*>(&own), &size);
    found.insert(std::to_string(number) + " port " + std::to_string(ntohs(own.sin_port)));
  }
  return found;
}

std::optional<std::size_t> send_some(std::intptr_t socket, std::span<const char> bytes) {
  return passed(send(static_cast<SOCKET>(socket), bytes.data(), static_cast<int>(bytes.size()), 0));
}

std::optional<std::size_t> receive_some(std::intptr_t socket, std::span<char> room) {
  return passed(recv(static_cast<SOCKET>(socket), room.data(), static_cast<int>(room.size()), 0));
}

void finish_sending_on(std::intptr_t socket) { shutdown(static_cast<SOCKET>(socket), SD_SEND); }

bool can_share_port(std::uint16_t port) {
  const SOCKET rival = socket(AF_INET, SOCK_STREAM, 0);
  const BOOL on = TRUE;
  setsockopt(rival, SOL_SOCKET, SO_REUSEADDR, reinterpret_cast<const char*>(&on), sizeof on);
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_port = htons(port);
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  const bool let_in = bind(rival, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
  closesocket(rival);
  return let_in;
}

std::string refused_text() { return std::system_category().message(WSAECONNREFUSED); }
std::string port_taken_text() { return std::system_category().message(WSAEADDRINUSE); }

Library::Library(const std::string& file)
    : handle_{LoadLibraryW(fs::absolute(wide(file)).make_preferred().c_str())} {
  if (handle_ == nullptr)
    throw std::system_error{static_cast<int>(GetLastError()), std::system_category(), file};
}

Library::~Library() { FreeLibrary(static_cast<HMODULE>(handle_)); }

bool Library::is_loaded(const std::string& file) {
  return GetModuleHandleW(fs::path{wide(file)}.filename().c_str()) != nullptr;
}

void* Library::address_of(const char* name) const {
  void* const address = reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(handle_), name));
  if (address == nullptr) throw std::runtime_error{std::string{"the library has no "} + name};
  return address;
}

struct Child::State {
  PROCESS_INFORMATION process{};
  HANDLE input = nullptr;
  HANDLE output = nullptr;
};

Child::Child(const std::vector<std::string>& words, const Streams& streams)
    : state_{std::make_unique<State>()} {
  STARTUPINFOW start{};
  start.cb = sizeof start;
  if (streams.in.empty()) {
    CreatePipe(&start.hStdInput, &state_->input, nullptr, 0);
    CreatePipe(&state_->output, &start.hStdOutput, nullptr, 0);
    for (HANDLE end : {start.hStdInput, start.hStdOutput})
      SetHandleInformation(end, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
  } else if (streams.in != own_console) {
    start.hStdInput = open_for_child(streams.in, GENERIC_READ);
    start.hStdOutput = open_for_child(streams.out, GENERIC_WRITE);
    start.hStdError = open_for_child(streams.err, GENERIC_WRITE);
  }
  const bool redirected = start.hStdInput != nullptr;
  if (redirected) start.dwFlags = STARTF_USESTDHANDLES;
  std::string line;
  for (const std::string& word : words) line += quoted(word) + ' ';
  const BOOL started = CreateProcessW(nullptr, wide(line).data(), nullptr, nullptr, redirected ? TRUE : FALSE,
                                      CREATE_NO_WINDOW, nullptr, nullptr, &start, &state_->process);
  for (HANDLE given : {start.hStdInput, start.hStdOutput, start.hStdError}) {
    if (given != nullptr) CloseHandle(given);
  }
  if (started == 0) throw std::runtime_error{"cannot start " + words[0]};
}

Child::~Child() {
  TerminateProcess(state_->process.hProcess, 1);
  WaitForSingleObject(state_->process.hProcess, INFINITE);
  for (HANDLE held : {state_->process.hProcess, state_->process.hThread, state_->input, state_->output}) {
    if (held != nullptr) CloseHandle(held);
  }
}

std::int64_t Child::id() const { return state_->process.dwProcessId; }

std::string Child::read_line() const {
  std::string line;
  DWORD count = 0;
  for (char next = 0; ReadFile(state_->output, &next, 1, &count, nullptr) != 0 && next != '\n';) {
    if (next != '\r') line += next;
  }
  return line;
}

void Child::close_input() {
  if (state_->input != nullptr) CloseHandle(std::exchange(state_->input, nullptr));
}

void Child::interrupt() const {
  join_console_of(id());
  GenerateConsoleCtrlEvent(CTRL_C_EVENT, 0);
}

void Child::pause() const {
  system_function<LONG NTAPI(HANDLE)>(L"ntdll.dll", "NtSuspendProcess")(state_->process.hProcess);
}

std::optional<int> Child::status() {
  DWORD code = 0;
  if (WaitForSingleObject(state_->process.hProcess, 0) != WAIT_OBJECT_0) return std::nullopt;
  GetExitCodeProcess(state_->process.hProcess, &code);
  return static_cast<int>(code);
}

struct OnTerminal::State {
  std::optional<Child> child;

  /// Opened for each use, since interrupt() joins the console anew.
  template <class Use>
  static void with(const char* device, Use use) {
    HANDLE handle = open_for_child(device, GENERIC_READ | GENERIC_WRITE);
    use(handle);
    CloseHandle(handle);
  }
};

OnTerminal::OnTerminal(const std::vector<std::string>& words) : state_{std::make_unique<State>()} {
  join_console_of(state_->child.emplace(words, Child::Streams{own_console}).id());
}

OnTerminal::~OnTerminal() { FreeConsole(); }

bool OnTerminal::has_shown(const std::string& text) {
  std::string screen(1 << 16, '\0');
  DWORD count = 0;
  State::with("CONOUT$", [&](HANDLE handle) {
    ReadConsoleOutputCharacterA(handle, screen.data(), static_cast<DWORD>(screen.size()), {0, 0}, &count);
  });
  return screen.find(text) != std::string::npos;
}

bool OnTerminal::is_taken_over() const {
  DWORD mode = 0;
  State::with("CONOUT$", [&](HANDLE handle) { GetConsoleMode(handle, &mode); });
  return (mode & ENABLE_VIRTUAL_TERMINAL_PROCESSING) != 0;
}

void OnTerminal::press(char key) const {
  INPUT_RECORD input{};
  input.EventType = KEY_EVENT;
  input.Event.KeyEvent = {TRUE, 1, 0, 0, {static_cast<WCHAR>(key)}, 0};
  DWORD count = 0;
  State::with("CONIN$", [&](HANDLE handle) { WriteConsoleInputW(handle, &input, 1, &count); });
}

Child& OnTerminal::child() const { return *state_->child; }

}  // namespace tickferry::test
