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
  /// The host sets it when the login is over, and its batching peer then sends from a worker.
  template <class Self = BatchingAccess>
  static auto flag(Batching& peer) -> decltype(peer.*&Self::async_enabled_) {
    return peer.*&Self::async_enabled_;
  }
};

template <class Batching>
inline constexpr bool declares_flag = requires(Batching& peer) {
  BatchingAccess<Batching>::flag(peer);
};

/// A spliced connection, as its Splice sees it.
template <class HostPeer, class Batching>
class Spliced {
 public:
  virtual ~Spliced() = default;
  virtual bool detach(std::shared_ptr<HostPeer>& top, std::weak_ptr<Batching>& batching,
                      WorkerFence& fence) = 0;

  bool logged_in = false;
  /// What the game thread touches of the next connection. That is cold by each tick, and a host visits its
  /// connections in the order in which they came.
  Footprint following;
};

/// `Base` comes first, and so keeps its layout.
template <class HostPeer, class Batching, class Base>
class SplicedPeer : public Relay<HostPeer, Base>, public Spliced<HostPeer, Batching> {
 public:
  [[nodiscard]] const Connection& connection() const noexcept { return link_.connection(); }

  /// Once it is attached.
  [[nodiscard]] Footprint footprint(const HostPeer& batching) const {
    Footprint own;
    own.begin(peers_part);
    own.add(&batching, 2 * cache_line_size);
    own.add(this, sizeof *this);
    for (HostPeer* peer = chain_->top.get(); peer != nullptr; peer = Access::below(*peer).get())
      own.add(peer, sizeof(HostPeer));
    own.begin(Footprint::Part::driver);
    link_.add_footprint(own);
    return own;
  }

  void flush(std::function<void()>&& done) override { link_.flush(std::move(done)); }

 protected:
  using Access = HostAccess<HostPeer>;
  using Status = typename Access::Status;
  static constexpr Footprint::Part peers_part = Footprint::Part::actor;  // all that an update touches

  template <class Options>
  SplicedPeer(const std::shared_ptr<SpliceSite>& site, const std::shared_ptr<HostPeer>& top, Route route,
              const Options& options)
      : chain_{std::make_shared<HostChain<HostPeer>>(top, options.in_place_of.lock())},
        floor_{*chain_->floor},
        link_{site,
              chain_,
              route,
              options.worker_may_send,
              {.name = options.name, .pool = options.pool},
              options.in_place_of.expired() ? std::nullopt : std::optional{options.compression}} {}

  /// The first change to the host's chain.
  void add_floor() {
    chain_->add_floor();
    this->lead_to(*chain_->top);
  }

  void update_below() {
    this->following.prefetch(peers_part);
    link_.flush_during_login();
    this->next_->update();
  }

  /// The host's own peers decode, on this thread, so a packet comes when it always did.
  Status read_batch(std::string& batch, const typename Access::Time& time) {
    if (!reading_) this->following.prefetch();
    const Status status = link_.is_open() ? Access::receive(*this->next_, batch, time) : Status::BrokenData;
    reading_ = status == Status::HasData;
    if (status == Status::NoData) link_.note_all_read();
    if (status != Status::HasData) return status;
    return link_.admit(batch, std::exchange(floor_.bytes_read, 0)) ? status : Status::BrokenData;
  }

  const std::shared_ptr<HostChain<HostPeer>> chain_;
  Floor<HostPeer>& floor_;
  SpliceLink link_;
  bool reading_ = false;
};

/// Takes the batching peer's place, so it sees packets.
template <class HostPeer, class Batching>
class ReplacingPeer final : public SplicedPeer<HostPeer, Batching, Batching> {
  using Access = HostAccess<HostPeer>;
  using Status = typename Access::Status;

 public:
  template <class Options>
  ReplacingPeer(const std::shared_ptr<SpliceSite>& site, const std::shared_ptr<Batching>& original,
                const Options& options)
      : ReplacingPeer::SplicedPeer{site, Access::below(*original), Route::by_loop, options},
        original_{original} {}

  void attach() {
    this->add_floor();
    this->peer_ = this->chain_->top;
  }

  void sendPacket(const std::string& packet, typename Access::Delivery /*delivery*/,
                  typename Access::Hint hint) override {
    this->link_.send(bytes_of(packet), hint == Access::Hint::Compressible);
  }

  void update() override {
    follow_host();
    this->update_below();
  }

  bool detach(std::shared_ptr<HostPeer>& top, std::weak_ptr<Batching>& batching,
              WorkerFence& /*fence*/) override {
    std::shared_ptr<HostPeer>& slot = Access::slot_of(top, *this);
    if (!this->link_.finish()) return false;
    this->chain_->remove_floor();
    Access::below(*original_) = this->chain_->top;
    BatchingAccess<Batching>::flag(*original_) = static_cast<bool>(this->async_enabled_);
    batching = original_;
    slot = original_;
    return true;
  }

 protected:
  Status _receivePacket(std::string& packet, const typename Access::Time& time) override {
    follow_host();
    while (!this->link_.take_packet(packet)) {
      if (const Status status = this->read_batch(batch_, time); status != Status::HasData) return status;
    }
    return Status::HasData;
  }

 private:
  void follow_host() {
    if (this->async_enabled_ || this->logged_in) this->link_.end_login();
  }

  const std::shared_ptr<Batching> original_;
  std::string batch_;  // the link reads its packets from here
};

/// Stands over the batching peer, where packets are still on the game thread, and runs the send hooks.
template <class HostPeer>
class Roof final : public Relay<HostPeer> {
  using Access = HostAccess<HostPeer>;

 public:
  Roof(std::shared_ptr<HostPeer> batching, const Connection& connection) : hooks_{connection} {
    this->lead_to(*batching);
    this->peer_ = std::move(batching);
  }

  void sendPacket(const std::string& packet, typename Access::Delivery delivery,
                  typename Access::Hint hint) override {
    if (hooks_.lets_pass(bytes_of(packet))) return this->next_->sendPacket(packet, delivery, hint);
    PacketEvent event{bytes_of(packet)};
    if (!hooks_.run(event)) return;
    if (!event.replaced()) return this->next_->sendPacket(packet, delivery, hint);
    this->next_->sendPacket(std::string{text_of(event.bytes())}, delivery, hint);
  }
  void flush(std::function<void()>&& done) override { this->next_->flush(std::move(done)); }

 protected:
  typename Access::Status _receivePacket(std::string& packet, const typename Access::Time& time) override {
    return Access::receive(*this->next_, packet, time);
  }

 private:
  SendHookRunner hooks_;
};

/// Stands under the batching peer, so it sees batches. They come from the host's worker once the flag is set.
template <class HostPeer, class Batching>
class UnderPeer final : public SplicedPeer<HostPeer, Batching, HostPeer> {
  using Access = HostAccess<HostPeer>;
  using Status = typename Access::Status;

 public:
  template <class Options>
  UnderPeer(const std::shared_ptr<SpliceSite>& site, Batching& above, Route route, const Options& options)
      : UnderPeer::SplicedPeer{site, Access::below(above), route, options}, above_{above} {}

  // Endstone walks to the end of the chain for each packet, and locks every peer on the way. So it is shown
  // the transport next.
  void attach() {
    this->add_floor();
    this->peer_ = this->chain_->transport;
  }

  void sendPacket(const std::string& batch, typename Access::Delivery /*delivery*/,
                  typename Access::Hint hint) override {
    this->link_.send_batch(batch, hint == Access::Hint::Compressible);
  }

  void update() override {
    follow_host();
    this->update_below();
  }

  bool detach(std::shared_ptr<HostPeer>& top, std::weak_ptr<Batching>& /*batching*/,
              WorkerFence& fence) override {
    const auto over = roof.lock();
    std::shared_ptr<HostPeer>* const slot = over ? &Access::slot_of(top, *over) : nullptr;
    if (!this->link_.may_finish()) return false;
    follow_host();
    if (may_use_worker() && !fence.wait(flush_above())) return false;
    if (!this->link_.finish()) return false;
    this->chain_->remove_floor();
    give_flag_back();
    if (over) *slot = Access::below(*over);
    Access::slot_of(Access::below(above_), *this) = this->chain_->top;
    return true;
  }

  std::weak_ptr<HostPeer> roof;

 protected:
  Status _receivePacket(std::string& batch, const typename Access::Time& time) override {
    follow_host();
    for (;;) {
      const Status status = this->read_batch(batch, time);
      if (status != Status::HasData || this->link_.pass_hooks(batch)) return status;
    }
  }

 private:
  void follow_host() {
    if constexpr (declares_flag<Batching>) follow_flag(BatchingAccess<Batching>::flag(above_));
    if (this->logged_in) this->link_.end_login();
    this->link_.catch_up();
  }

  // A batch that must meet the hooks would come back from the host's worker a tick late. So the flag is
  // cleared for that time, behind a flush whose callback tells when that worker has passed on its last batch.
  void follow_flag(auto& flag) {
    if (flag) this->logged_in = true;
    this->link_.follow_hooks();
    if (this->link_.is_direct()) return give_flag_back();
    if (!flag) return;
    this->link_.take_over(flush_above());
    flag = false;
    flag_taken_ = true;
  }

  void give_flag_back() {
    if constexpr (declares_flag<Batching>) {
      if (flag_taken_) BatchingAccess<Batching>::flag(above_) = true;
      flag_taken_ = false;
    }
  }

  [[nodiscard]] bool may_use_worker() const {
    if constexpr (declares_flag<Batching>) return BatchingAccess<Batching>::flag(above_);
    return true;
  }

  FlushHost flush_above() {
    return [this](std::function<void()> fence) { static_cast<HostPeer&>(above_).flush(std::move(fence)); };
  }

  Batching& above_;  // used only inside its calls on the game thread
  bool flag_taken_ = false;
};

}  // namespace tickferry::detail
