#pragma once
// Not API: the base of every peer that a splice adds to a host's chain.
#include <array>
#include <bit>
#include <cstddef>
#include <type_traits>

namespace tickferry::detail {

/// Passes the question for the network status on.
template <class HostPeer, class Base>
class StatusRelay : public Base {
 public:
  [[nodiscard]] typename HostPeer::NetworkStatus getNetworkStatus() const override {
    return next_->getNetworkStatus();
  }

 protected:
  void lead_to(HostPeer& next) { next_ = &next; }

  HostPeer* next_ = nullptr;
};

// Any thread. `slot` is the function's offset in the virtual table.
void add_status_relay(const void* relay, const void* next, std::size_t slot);
void remove_status_relay(const void* relay) noexcept;

#if defined(__x86_64__) && defined(__linux__)
/// Endstone declares an empty NetworkStatus, and the server's has 72 bytes. The server then passes the
/// result's address where the declaration expects `this`, which a compiled function would crash on. So the
/// call's registers go untouched to splice/status_relay.cpp, which serves both kinds of caller.
template <class HostPeer, class Base>
requires std::is_empty_v<typename HostPeer::NetworkStatus>
class StatusRelay<HostPeer, Base> : public Base {
 public:
  ~StatusRelay() override { remove_status_relay(this); }

  // The attributes keep every compiler option from putting code in front of the jump.
  __attribute__((naked, no_stack_protector, no_instrument_function, no_profile_instrument_function,
                 no_sanitize("address", "thread", "undefined"))) typename HostPeer::NetworkStatus
  getNetworkStatus() const override {
    asm("jmp splice_relay_status_for_tickferry@PLT");
  }

 protected:
  void lead_to(HostPeer& next) {
    next_ = &next;
    add_status_relay(this, next_,
                     std::bit_cast<std::array<std::size_t, 2>>(&HostPeer::getNetworkStatus)[0] - 1);
  }

  HostPeer* next_ = nullptr;
};
#endif

/// Passes on what a splice leaves alone. A host's header may have made any of these pure.
template <class HostPeer, class Base = HostPeer>
class Relay : public StatusRelay<HostPeer, Base> {
 public:
  void update() override { this->next_->update(); }
  [[nodiscard]] bool isLocal() const override { return this->next_->isLocal(); }
  [[nodiscard]] bool isEncrypted() const override { return this->next_->isEncrypted(); }
  [[nodiscard]] bool isLan() const override { return this->next_->isLan(); }
};

}  // namespace tickferry::detail
