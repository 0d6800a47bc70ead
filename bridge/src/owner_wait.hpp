#pragma once
#include <thread>

namespace tickferry::detail {

class OwnerState;

/// The calling thread's wait for all threads to leave an owner's code. Waits are listed across sites, so that
/// one that could never end is known before it begins. Not under a site's or an owner's lock.
class OwnerWait {
 public:
  explicit OwnerWait(OwnerState& owner);
  OwnerWait(const OwnerWait&) = delete;
  OwnerWait& operator=(const OwnerWait&) = delete;
  ~OwnerWait();

  /// A thread inside the owner that cannot leave while the caller waits, which may be the caller; or no
  /// thread.
  [[nodiscard]] std::thread::id blocker() const noexcept { return blocker_; }

 private:
  std::thread::id find_blocker(std::thread::id caller);

  OwnerState& owner_;
  const std::thread::id thread_ = std::this_thread::get_id();
  std::thread::id blocker_;
  OwnerWait* next_ = nullptr;
  bool on_path_ = false;
};

}  // namespace tickferry::detail
