#pragma once
// Not API: the peers that a Splice puts into the host's chain. They translate, and SpliceLink decides.
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "tickferry/detail/splice_chain.hpp"
#include "tickferry/detail/splice_link.hpp"

namespace tickferry::detail {

/// Never constructed.
template <class Batching>
struct BatchingAccess : Batching {
  /// The host sets it when the login is over, and its peers may then send from a worker.
  static auto& logged_in(Batching& peer) { return peer.*&BatchingAccess::async_enabled_; }
};

template <class HostPeer, class Batching>
class Removable {
 public:
  virtual ~Removable() = default;
  virtual bool detach(std::shared_ptr<HostPeer>& top, std::weak_ptr<Batching>& batching) = 0;
};

/// `Base` comes first, and so keeps its layout.
template <class HostPeer, class Batching, class Base>
class SplicedPeer : public Relay<HostPeer, Base>, public Removable<HostPeer, Batching> {
 public:
  [[nodiscard]] const Connection& connection() const noexcept { return link_.connection(); }

  /// The first change to the host's chain.
  void attach() {
    this->peer_ = chain_->top;
    Access::slot_of(this->peer_, *chain_->transport) = chain_->floor;
    chain_->entry = this->peer_.get();
  }

  void flush(std::function<void()>&& done) override { link_.flush(std::move(done)); }

 protected:
  using Access = HostAccess<HostPeer>;
  using Status = typename Access::Status;

  template <class Options>
  SplicedPeer(Endpoint& game, const std::shared_ptr<HostPeer>& top, const Options& options)
      : chain_{chain_from(top, options.in_place_of.lock().get())},
        skipped_{options.in_place_of.lock().get()},
        link_{game,
              std::make_unique<HostTransport<HostPeer>>(chain_, options.worker_may_send),
              std::make_unique<HostCodec<HostPeer>>(*chain_),
              {.name = options.name, .pool = options.pool},
              skipped_ != nullptr ? std::optional{options.compression} : std::nullopt} {}

  void activate() {
    if (!link_.end_login()) return;
    if (skipped_ != nullptr) chain_->entry = Access::below(*skipped_).get();
    link_.activate();
  }

  /// The host's own peers decode, on this thread, so a packet comes when it always did.
  Status read_batch(std::string& batch, const typename Access::Time& time) {
    const Status status = link_.is_open() ? Access::receive(*this->peer_, batch, time) : Status::BrokenData;
    if (status == Status::NoData) link_.note_all_read();
    if (status != Status::HasData) return status;
    return link_.admit(batch, std::exchange(chain_->floor->bytes_read, 0)) ? status : Status::BrokenData;
  }

  /// After SpliceLink::finish().
  void remove_floor() { Access::slot_of(this->peer_, *chain_->floor) = chain_->transport; }

  const std::shared_ptr<HostChain<HostPeer>> chain_;
  HostPeer* const skipped_;  // the host's compression peer, if ours takes its place
  SpliceLink link_;

 private:
  static std::shared_ptr<HostChain<HostPeer>> chain_from(std::shared_ptr<HostPeer> top, HostPeer* skipped) {
    if (skipped != nullptr && !Access::below(*Access::slot_of(top, *skipped)))
      throw std::invalid_argument{"in_place_of names the transport, and not the compression peer"};
    std::shared_ptr<HostPeer> last = top;
    while (Access::below(*last)) last = Access::below(*last);
    return std::make_shared<HostChain<HostPeer>>(
        HostChain<HostPeer>{std::move(top), last, std::make_shared<Floor<HostPeer>>(last)});
  }
};

/// Takes the batching peer's place, so it sees packets.
template <class HostPeer, class Batching>
class ReplacingPeer final : public SplicedPeer<HostPeer, Batching, Batching> {
  using Access = HostAccess<HostPeer>;
  using Status = typename Access::Status;

 public:
  template <class Options>
  ReplacingPeer(Endpoint& game, const std::shared_ptr<Batching>& original, const Options& options)
      : ReplacingPeer::SplicedPeer{game, Access::below(*original), options}, original_{original} {}

  void sendPacket(const std::string& packet, typename Access::Delivery /*delivery*/,
                  typename Access::Hint hint) override {
    this->link_.send(bytes_of(packet), hint == Access::Hint::Compressible);
  }

  void update() override {
    if (this->async_enabled_) this->activate();
    this->link_.flush_during_login();
    this->peer_->update();
  }

  bool detach(std::shared_ptr<HostPeer>& top, std::weak_ptr<Batching>& batching) override {
    std::shared_ptr<HostPeer>& slot = Access::slot_of(top, *this);
    if (!this->link_.finish()) return false;
    this->remove_floor();
    Access::below(*original_) = this->peer_;
    BatchingAccess<Batching>::logged_in(*original_) = static_cast<bool>(this->async_enabled_);
    batching = original_;
    slot = original_;
    return true;
  }

 protected:
  Status _receivePacket(std::string& packet, const typename Access::Time& time) override {
    if (this->async_enabled_) this->activate();
    while (!this->link_.take_packet(packet)) {
      if (const Status status = this->read_batch(batch_, time); status != Status::HasData) return status;
    }
    return Status::HasData;
  }

 private:
  const std::shared_ptr<Batching> original_;
  std::string batch_;  // the link reads its packets from here
};

/// Stands under the batching peer, so it sees batches.
template <class HostPeer, class Batching>
class UnderPeer final : public SplicedPeer<HostPeer, Batching, HostPeer> {
  using Access = HostAccess<HostPeer>;
  using Status = typename Access::Status;

 public:
  template <class Options>
  UnderPeer(Endpoint& game, Batching& above, const Options& options)
      : UnderPeer::SplicedPeer{game, Access::below(above), options}, above_{above} {}

  void sendPacket(const std::string& batch, typename Access::Delivery /*delivery*/,
                  typename Access::Hint hint) override {
    this->link_.send_batch(batch, hint == Access::Hint::Compressible);
  }

  void update() override {
    follow_host();
    this->link_.flush_during_login();
    this->peer_->update();
  }

  bool detach(std::shared_ptr<HostPeer>& /*top*/, std::weak_ptr<Batching>& /*batching*/) override {
    follow_host();
    if (!this->link_.finish()) return false;
    this->remove_floor();
    BatchingAccess<Batching>::logged_in(above_) = logged_in_;
    Access::slot_of(Access::below(above_), *this) = this->peer_;
    return true;
  }

 protected:
  Status _receivePacket(std::string& batch, const typename Access::Time& time) override {
    follow_host();
    for (;;) {
      const Status status = this->read_batch(batch, time);
      if (status != Status::HasData || this->link_.pass_hooks(batch)) return status;
    }
  }

 private:
  // With its flag set, the batching peer sends from the host's own worker, where no hook may run. So the flag
  // is cleared, behind a flush whose callback tells when that worker has passed on its last batch.
  void follow_host() {
    if (auto& flag = BatchingAccess<Batching>::logged_in(above_)) {
      logged_in_ = true;
      this->link_.take_over([&](std::function<void()> fence) { above_.flush(std::move(fence)); });
      flag = false;
    }
    if (logged_in_) this->activate();
    this->link_.catch_up();
  }

  Batching& above_;  // used only inside its calls
  bool logged_in_ = false;
};

}  // namespace tickferry::detail
