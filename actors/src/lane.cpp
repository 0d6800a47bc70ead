#include "lane.hpp"

#include <utility>

namespace tickferry::detail {

void Lane::add_shared(Link& link, const std::shared_ptr<SharedBatch>& batch, SendOptions options) {
  if (open_ == nullptr) open_parcel();
  auto& shared = open_->shared_batches;
  if (shared.empty() || shared.back() != batch) shared.push_back(batch);
  open_->commands.push_back({.link = &link,
                             .size_or_index = static_cast<std::uint32_t>(shared.size() - 1),
                             .kind = Command::Kind::shared_batch,
                             .options = options});
}

void Lane::add_control(Link& link, Control control) {
  if (open_ == nullptr) open_parcel();
  open_->commands.push_back({.link = &link,
                             .size_or_index = static_cast<std::uint32_t>(open_->controls.size()),
                             .kind = Command::Kind::control});
  open_->controls.push_back(std::move(control));
}

void Lane::ship() {
  if (open_ != nullptr) mailbox->post(*std::exchange(open_, nullptr));
}

void Lane::open_parcel() {
  reclaim();
  auto& from = spare_.empty() ? shells_ : spare_;
  if (from.empty()) from.push_back(parcels_.emplace_back(std::make_unique<Parcel>()).get());
  open_ = from.back();
  from.pop_back();
}

void Lane::reclaim() {
  constexpr std::size_t max_spare = 8;
  if (!any_finished_.load(std::memory_order_relaxed)) return;
  {
    const std::lock_guard lock{mutex_};
    any_finished_.store(false, std::memory_order_relaxed);
    reclaiming_.swap(finished_);
  }
  for (Parcel* parcel : reclaiming_) {
    for (Slab* slab : parcel->slabs) arena_.release(slab);
    parcel->slabs.clear();
    if (spare_.size() < max_spare) {
      spare_.push_back(parcel);
    } else {  // after a burst: keep the shell, and let its memory go
      *parcel = Parcel{};
      shells_.push_back(parcel);
    }
  }
  reclaiming_.clear();
}

void Lane::give_back(Parcel& parcel) {
  parcel.commands.clear();
  parcel.shared_batches.clear();
  parcel.controls.clear();
  const std::lock_guard lock{mutex_};
  finished_.push_back(&parcel);
  any_finished_.store(true, std::memory_order_relaxed);
}

}  // namespace tickferry::detail
