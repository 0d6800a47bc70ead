#pragma once
#include <chrono>
#include <stdexcept>
#include <string>
#include <thread>

#define CHECK(...) compat::check(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, __LINE__)

namespace compat {

inline void check(bool holds, const char* text, int line) {
  if (!holds) throw std::runtime_error{"line " + std::to_string(line) + ": " + text};
}

template <class Exception, class Call>
bool throws(Call call) {
  try {
    call();
  } catch (const Exception&) {
    return true;
  }
  return false;
}

/// Calls `step` until it returns true, for at most a minute.
template <class Step>
bool until(Step step) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::minutes{1};
  while (!step()) {
    if (std::chrono::steady_clock::now() > end) return false;
    std::this_thread::yield();
  }
  return true;
}

}  // namespace compat
