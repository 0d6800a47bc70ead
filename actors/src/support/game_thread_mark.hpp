#pragma once
#include <atomic>
#include <memory>

namespace tickferry::detail {

namespace platform {
class ThreadEndHook;
}

/// Keeps the game thread's tag where a send looks for it, and takes it down when that thread ends, since the
/// next thread may get the same tag. The site knows who the game thread is; this only saves asking it.
class GameThreadMark {
 public:
  explicit GameThreadMark(std::atomic<const void*>& tag);
  GameThreadMark(const GameThreadMark&) = delete;
  GameThreadMark& operator=(const GameThreadMark&) = delete;
  ~GameThreadMark();

  /// Game thread.
  void set() noexcept;

 private:
  static void take_down(void* ended) noexcept;

  std::atomic<const void*>& tag_;
  std::shared_ptr<const platform::ThreadEndHook> hook_;  // one for all marks, as a process can have few
  GameThreadMark* next_ = nullptr;
};

}  // namespace tickferry::detail
