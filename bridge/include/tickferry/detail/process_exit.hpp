#pragma once
// Not API.

namespace tickferry::detail {

/// Whether the process is ending and has killed its other threads, as Windows does before it runs a DLL's
/// static destructors. Nothing may then wait for one of them, or take a lock that it may have held.
bool other_threads_are_gone() noexcept;

}  // namespace tickferry::detail
