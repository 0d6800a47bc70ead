// MinGW's thread library never closes its own handles, nor frees its thread-local index. Linked into a DLL,
// it would leave them behind at each unload, and abort the process once the indexes ran out.
// config/build_dependencies.sh makes a copy of it that calls these functions in place of the system's. They
// close what is left, last of all.
#include <stdlib.h>
#include <windows.h>

static SRWLOCK lock = SRWLOCK_INIT;
static HANDLE* handles;
static size_t count;
static size_t capacity;
static DWORD thread_local_index = TLS_OUT_OF_INDEXES;

static HANDLE remember(HANDLE handle) {
  if (handle == NULL) return NULL;
  AcquireSRWLockExclusive(&lock);
  if (count == capacity) {
    HANDLE* larger = (HANDLE*)realloc((void*)handles, (2 * capacity + 64) * sizeof *handles);
    if (larger != NULL) handles = larger, capacity = 2 * capacity + 64;
  }
  if (count < capacity) handles[count++] = handle;
  ReleaseSRWLockExclusive(&lock);
  return handle;
}

static BOOL WINAPI close_handle(HANDLE handle) {
  AcquireSRWLockExclusive(&lock);
  for (size_t index = count; index-- > 0;) {  // most are short-lived, and so near the end
    if (handles[index] != handle) continue;
    handles[index] = handles[--count];
    break;
  }
  ReleaseSRWLockExclusive(&lock);
  return CloseHandle(handle);
}

static HANDLE WINAPI create_event(SECURITY_ATTRIBUTES* security, BOOL manual, BOOL set, const char* name) {
  return remember(CreateEventA(security, manual, set, name));
}

static HANDLE WINAPI create_semaphore(SECURITY_ATTRIBUTES* security, LONG start, LONG most,
                                      const char* name) {
  return remember(CreateSemaphoreA(security, start, most, name));
}

static BOOL WINAPI duplicate_handle(HANDLE from, HANDLE handle, HANDLE to, HANDLE* copy, DWORD access,
                                    BOOL inherit, DWORD options) {
  return DuplicateHandle(from, handle, to, copy, access, inherit, options) && remember(*copy) != NULL;
}

static DWORD WINAPI allocate_index(void) { return thread_local_index = TlsAlloc(); }

BOOL(WINAPI* const tickferry_CloseHandle)(HANDLE) = close_handle;
HANDLE(WINAPI* const tickferry_CreateEventA)(SECURITY_ATTRIBUTES*, BOOL, BOOL, const char*) = create_event;
HANDLE(WINAPI* const tickferry_CreateSemaphoreA)
(SECURITY_ATTRIBUTES*, LONG, LONG, const char*) = create_semaphore;
BOOL(WINAPI* const tickferry_DuplicateHandle)
(HANDLE, HANDLE, HANDLE, HANDLE*, DWORD, BOOL, DWORD) = duplicate_handle;
DWORD(WINAPI* const tickferry_TlsAlloc)(void) = allocate_index;

static void close_the_rest(void) {
  if (!TryAcquireSRWLockExclusive(&lock)) return;  // the process is ending, and its holder is gone
  while (count > 0) CloseHandle(handles[--count]);
  free((void*)handles);
  handles = NULL;
  capacity = 0;
  ReleaseSRWLockExclusive(&lock);
  if (thread_local_index != TLS_OUT_OF_INDEXES) TlsFree(thread_local_index);
}

extern IMAGE_DOS_HEADER __ImageBase;

// First to register, so last to run. Not in a program, whose other threads still run while it exits.
__attribute__((constructor(101))) static void close_at_unload(void) {
  if ((HMODULE)&__ImageBase != GetModuleHandleW(NULL)) atexit(close_the_rest);
}
