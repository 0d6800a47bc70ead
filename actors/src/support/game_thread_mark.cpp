#include "support/game_thread_mark.hpp"

#include <mutex>
#include <utility>

#include "platform/platform.hpp"
#include "tickferry/detail/flag_lock.hpp"
#include "tickferry/detail/process_exit.hpp"
#include "tickferry/detail/thread_tag.hpp"

namespace tickferry::detail {
namespace {

// A thread may end while its endpoint is being destroyed, so it finds the marks through this list.
constinit FlagLock marks_lock;
constinit GameThreadMark* first_mark = nullptr;

}  // namespace

GameThreadMark::GameThreadMark(std::atomic<const void*>& tag) : tag_{tag} {
  const std::lock_guard lock{marks_lock};
  hook_ = first_mark != nullptr ? first_mark->hook_ : std::make_shared<platform::ThreadEndHook>(&take_down);
  next_ = std::exchange(first_mark, this);
}

GameThreadMark::~GameThreadMark() {
  const std::lock_guard lock{marks_lock};
  GameThreadMark** link = &first_mark;
  while (*link != this) link = &(*link)->next_;
  *link = next_;
}

void GameThreadMark::set() noexcept {
  if (tag_.load(std::memory_order_relaxed) == this_thread_tag()) return;
  hook_->arm(this_thread_tag());
  tag_ = this_thread_tag();
}

// A mark's own address is no thread's tag, and unlike null it says that the game has begun.
void GameThreadMark::take_down(void* ended) noexcept {
  if (other_threads_are_gone()) return;
  const std::lock_guard lock{marks_lock};
  for (GameThreadMark* mark = first_mark; mark != nullptr; mark = mark->next_) {
    const void* expected = ended;
    mark->tag_.compare_exchange_strong(expected, mark);
  }
}

}  // namespace tickferry::detail
