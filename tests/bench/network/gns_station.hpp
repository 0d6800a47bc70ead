#pragma once
// GameNetworkingSockets 1.6, as its manual advises for speed. This is a header, so that a build without that
// library has no source file left over.
#include <steam/isteamnetworkingutils.h>
#include <steam/steamnetworkingsockets.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <mutex>
#include <stdexcept>
#include <unordered_map>
#include <utility>

#include "network/station.hpp"
#include "platform/platform.hpp"
#include "platform/udp_socket.hpp"

namespace tickferry::bench {

/// The library has one service thread for a whole process, which runs while one of these lives.
class GnsUser {
 public:
  GnsUser() {
    const std::lock_guard lock{mutex_};
    SteamNetworkingSockets_SetServiceThreadInitCallback([] { detail::platform::name_this_thread("gns"); });
    SteamNetworkingErrMsg error{};
    if (users_ == 0 && !GameNetworkingSockets_Init(nullptr, error)) throw std::runtime_error{error};
    ++users_;
  }
  GnsUser(const GnsUser&) = delete;
  GnsUser& operator=(const GnsUser&) = delete;
  ~GnsUser() {
    const std::lock_guard lock{mutex_};
    if (--users_ == 0) GameNetworkingSockets_Kill();
  }

 private:
  static inline std::mutex mutex_;
  static inline std::size_t users_ = 0;
};

/// It reads through one poll group, and sends a tick's messages in one call and without Nagle's delay.
class GnsStation final : public Station {
 public:
  explicit GnsStation(Setup setup) : setup_{std::move(setup)} {
    options_.emplace_back().SetInt64(k_ESteamNetworkingConfig_ConnectionUserData, group_);
    options_.emplace_back().SetPtr(k_ESteamNetworkingConfig_Callback_ConnectionStatusChanged,
                                   reinterpret_cast<void*>(&on_status));
    if (setup_.rate == 0) return;
    constexpr int buffer = 16 << 20;
    for (const auto name : {k_ESteamNetworkingConfig_SendRateMin, k_ESteamNetworkingConfig_SendRateMax})
      options_.emplace_back().SetInt32(name, static_cast<int>(setup_.rate));
    for (const auto name : {k_ESteamNetworkingConfig_SendBufferSize, k_ESteamNetworkingConfig_RecvBufferSize,
                            k_ESteamNetworkingConfig_RecvBufferMessages})
      options_.emplace_back().SetInt32(name, buffer);
  }
  GnsStation(const GnsStation&) = delete;
  GnsStation& operator=(const GnsStation&) = delete;
  ~GnsStation() override {
    for (SteamNetworkingMessage_t* message : unflushed_) message->Release();
    for (const HSteamNetConnection peer : peers_) sockets_.CloseConnection(peer, 0, nullptr, false);
    if (door_ != k_HSteamListenSocket_Invalid) sockets_.CloseListenSocket(door_);
    sockets_.DestroyPollGroup(group_);
  }

  // It cannot pick a port itself.
  std::uint16_t listen() override {
    namespace platform = detail::platform;
    for (int attempt = 0; attempt < 8; ++attempt) {
      const std::uint16_t port = platform::local_port(
          platform::UdpSocket{platform::SocketAddress::parse("127.0.0.1", 0), true}.get());
      door_ = sockets_.CreateListenSocketIP(on_loopback(port), option_count(), options_.data());
      if (door_ != k_HSteamListenSocket_Invalid) return port;
    }
    throw std::runtime_error{"GameNetworkingSockets cannot listen"};
  }
  void connect(std::uint16_t port) override {
    const HSteamNetConnection peer =
        sockets_.ConnectByIPAddress(on_loopback(port), option_count(), options_.data());
    if (!sockets_.SetConnectionPollGroup(peer, group_))
      throw std::runtime_error{"GameNetworkingSockets cannot connect"};
    number_of(peer);
  }

  void send(std::size_t peer, ByteView packet, SendOptions options) override {
    SteamNetworkingMessage_t* const message =
        unflushed_.emplace_back(utilities_.AllocateMessage(static_cast<int>(packet.size())));
    std::memcpy(message->m_pData, packet.data(), packet.size());
    message->m_conn = peers_[peer];
    message->m_idxLane = options.channel;
    message->m_nFlags = detail::may_be_lost(options.reliability) ? k_nSteamNetworkingSend_UnreliableNoNagle
                                                                 : k_nSteamNetworkingSend_ReliableNoNagle;
    unflushed_bytes_ += packet.size();
  }
  bool wants_download(std::size_t peer) override {
    // The download leaves room for the snapshots in the send buffer, which they share.
    const std::size_t enough = std::max<std::size_t>(setup_.rate / 10, 128 << 10);
    if (!std::exchange(has_lanes_, true)) {
      constexpr std::array priorities{0, 1};
      sockets_.ConfigureConnectionLanes(peers_[peer], priorities.size(), priorities.data(), nullptr);
    }
    SteamNetConnectionRealTimeStatus_t status{};
    sockets_.GetConnectionRealTimeStatus(peers_[peer], &status, 0, nullptr);
    return static_cast<std::size_t>(status.m_cbPendingReliable) + unflushed_bytes_ < enough;
  }
  // With a full send buffer, a snapshot is lost, and a reliable message is offered again in the next tick.
  void flush() override {
    using Message = SteamNetworkingMessage_t;
    if (has_lanes_)
      std::stable_partition(unflushed_.begin(), unflushed_.end(),
                            [](Message* each) { return each->m_idxLane == 0; });
    results_.resize(unflushed_.size());
    sockets_.SendMessages(static_cast<int>(unflushed_.size()), unflushed_.data(), results_.data(), false);
    unflushed_bytes_ = 0;
    std::erase_if(unflushed_, [this](Message* left) {
      if (left == nullptr) return true;
      if ((left->m_nFlags & k_nSteamNetworkingSend_Reliable) == 0) return left->Release(), true;
      return unflushed_bytes_ += left->GetSize(), false;
    });
    for (const int64 result : results_) {
      if (result < 0 && result != -k_EResultLimitExceeded)
        throw std::runtime_error{"GameNetworkingSockets has refused a message with " +
                                 std::to_string(-result)};
    }
  }
  void drain() override {
    sockets_.RunCallbacks();
    std::array<SteamNetworkingMessage_t*, 256> messages{};
    for (int count = 0;
         (count = sockets_.ReceiveMessagesOnPollGroup(group_, messages.data(), messages.size())) > 0;) {
      for (SteamNetworkingMessage_t* message : std::span{messages}.first(static_cast<std::size_t>(count))) {
        setup_.on_packet(number_of(message->m_conn), static_cast<std::uint8_t>(message->m_idxLane),
                         {static_cast<const std::uint8_t*>(message->m_pData), message->GetSize()});
        message->Release();
      }
    }
  }

 private:
  static SteamNetworkingIPAddr on_loopback(std::uint16_t port) {
    SteamNetworkingIPAddr address{};
    address.SetIPv4(0x7f000001, port);
    return address;
  }
  /// In the drain of any station, so a connection carries its poll group with it.
  static void on_status(SteamNetConnectionStatusChangedCallback_t* change) {
    const SteamNetConnectionInfo_t& info = change->m_info;
    if (info.m_eState != k_ESteamNetworkingConnectionState_Connecting ||
        info.m_hListenSocket == k_HSteamListenSocket_Invalid)
      return;
    SteamNetworkingSockets()->SetConnectionPollGroup(change->m_hConn,
                                                     static_cast<HSteamNetPollGroup>(info.m_nUserData));
    SteamNetworkingSockets()->AcceptConnection(change->m_hConn);
  }

  [[nodiscard]] int option_count() const { return static_cast<int>(options_.size()); }
  std::size_t number_of(HSteamNetConnection peer) {
    const auto [entry, is_new] = numbers_.try_emplace(peer, peers_.size());
    if (is_new) peers_.push_back(peer);
    return entry->second;
  }

  const Setup setup_;
  const GnsUser user_;
  ISteamNetworkingSockets& sockets_ = *SteamNetworkingSockets();
  ISteamNetworkingUtils& utilities_ = *SteamNetworkingUtils();
  const HSteamNetPollGroup group_ = sockets_.CreatePollGroup();
  std::vector<SteamNetworkingConfigValue_t> options_;
  HSteamListenSocket door_ = k_HSteamListenSocket_Invalid;
  std::vector<HSteamNetConnection> peers_;
  std::unordered_map<HSteamNetConnection, std::size_t> numbers_;
  std::vector<SteamNetworkingMessage_t*> unflushed_;
  std::size_t unflushed_bytes_ = 0;
  std::vector<int64> results_;
  bool has_lanes_ = false;  // for its one download
};

}  // namespace tickferry::bench
