#include "net/webrtc/dcsctp/association.hpp"

#include <bitset>
#include <chrono>
#include <random>
#include <utility>

#include "net/webrtc/dcsctp/outbox.hpp"
#include "net/webrtc/dcsctp/prelude.hpp"

#include <net/dcsctp/packet/chunk/heartbeat_request_chunk.h>
#include <net/dcsctp/packet/parameter/heartbeat_info_parameter.h>
#include <net/dcsctp/socket/dcsctp_socket.h>

namespace tickferry::detail::sctp {
namespace {

using dcsctp::DurationMs;
using dcsctp::TransmissionControlBlock;

// The guard needs two members that are private. An explicit instantiation may name such a member.
const std::unique_ptr<TransmissionControlBlock>& control_block_of(const dcsctp::DcSctpSocket& socket);
dcsctp::UnwrappedTSN last_assembled_in(const dcsctp::ReassemblyQueue& queue);

template <auto ControlBlock, auto LastAssembled>
struct Internals {
  friend const std::unique_ptr<TransmissionControlBlock>& control_block_of(
      const dcsctp::DcSctpSocket& socket) {
    return socket.*ControlBlock;
  }
  friend dcsctp::UnwrappedTSN last_assembled_in(const dcsctp::ReassemblyQueue& queue) {
    return queue.*LastAssembled;
  }
};
template struct Internals<&dcsctp::DcSctpSocket::tcb_,
                          &dcsctp::ReassemblyQueue::last_assembled_tsn_watermark_>;

dcsctp::DcSctpOptions options_for(std::uint16_t remote_port) {
  dcsctp::DcSctpOptions options;
  options.local_port = own_port;
  options.remote_port = remote_port;
  options.announced_maximum_incoming_streams = options.announced_maximum_outgoing_streams = stream_count;
  options.mtu = largest_packet;
  options.max_receiver_window_buffer_size = 2 * largest_message;
  options.max_message_size = options.max_send_buffer_size = SIZE_MAX;  // the caller bounds these
  options.max_burst = 16;  // or a tick's frame would wait for a round trip after four datagrams
  options.t1_init_timeout = options.t1_cookie_timeout = DurationMs{200};
  options.rto_initial = DurationMs{300};
  options.rto_min = DurationMs{250};   // a peer may delay its acknowledgement for 200 ms
  options.rtt_max = DurationMs{1500};  // it takes the wait for what it has given up for a round trip
  options.rto_max = DurationMs{3000};
  options.max_timer_backoff_duration = options.rto_max;
  options.delayed_ack_max_timeout = DurationMs{50};
  options.max_retransmissions = options.max_init_retransmits = std::nullopt;  // the caller has the deadlines
  options.heartbeat_interval = DurationMs{0};                                 // and the pings
  options.disable_checksum_verification = true;  // DTLS has checked more, and the guard changes packets
  return options;
}

class DcSctp final : public Association, private dcsctp::DcSctpSocketCallbacks {
 public:
  DcSctp(std::uint16_t remote_port, std::uint32_t seed, TimePoint start)
      : start_{start}, random_{seed}, socket_{"", *this, nullptr, options_for(remote_port)} {
    now = start;
    socket_.Connect();
  }

  void receive(ByteView packet) override {
    if (end) return;
    const Bytes screened = guard.screen(packet, progress());
    if (screened.empty()) return;
    socket_.ReceivePacket(screened);
    note_pong(screened);
    if (!is_connected || block() == nullptr) return;
    // Its cookies are not signed, so a peer could begin anew at any time, and with what was never offered.
    if (!first_tag_) first_tag_ = *block()->peer_verification_tag();
    if (first_tag_ != *block()->peer_verification_tag() || block()->capabilities().message_interleaving)
      OnConnectionRestarted();
  }

  void send(Message message, Delivery delivery) override {
    if (end) return;
    const std::size_t size = message.payload.size();
    outbox_.add(std::move(message), delivery);
    ++in_flight.messages;
    (delivery == Delivery::reliable ? in_flight.reliable_bytes : in_flight.unreliable_bytes) += size;
  }

  void reset(std::span<const std::uint16_t> streams) override {
    std::vector<dcsctp::StreamID> fresh;
    for (const std::uint16_t stream : streams) {
      if (stream < stream_count && !was_reset_[stream]) was_reset_.set(*fresh.emplace_back(stream));
    }
    if (fresh.empty()) return;
    hand_over();
    for (const dcsctp::StreamID stream : fresh) {
      for (const Outbox::Entry& dropped : outbox_.remove(*stream)) OnLifecycleEnd(id_of(dropped));
    }
    hand_over();
    resets_pending += fresh.size();
    if (socket_.ResetStreams(fresh) != dcsctp::ResetStreamsStatus::kPerformed) resets_pending -= fresh.size();
  }

  // dcSCTP's own round trip includes the peer's delay in acknowledging, and it pings only when it is idle.
  void ping() override {
    if (!is_connected || block() == nullptr) return;
    pinged_ = now;
    ping_.clear();
    append_big_endian(ping_, static_cast<std::uint64_t>(*TimeMillis()));  // as dcSCTP reads it in the answer
    block()->Send(block()->PacketBuilder().Add(dcsctp::HeartbeatRequestChunk{
        dcsctp::Parameters::Builder{}.Add(dcsctp::HeartbeatInfoParameter{ping_}).Build()}));
  }

  TimePoint advance() override {
    for (;;) {
      Alarm* const first =
          *std::min_element(alarms_.begin(), alarms_.end(),
                            [](const Alarm* left, const Alarm* right) { return left->due < right->due; });
      if (first->due > now && hand_over()) continue;
      if (first->due > now) return std::min(first->due, skip_abandoned());
      first->due = never;
      socket_.HandleTimeout(first->id);
    }
  }

  [[nodiscard]] std::size_t unsent(std::uint16_t stream) const override {
    return outbox_.bytes(stream) + socket_.buffered_amount(dcsctp::StreamID{stream});
  }
  [[nodiscard]] std::size_t congestion_window() const override {
    return block() != nullptr ? block()->cwnd() : 0;
  }
  [[nodiscard]] bool has_all_through(std::uint32_t tsn) const override {
    const std::optional<Guard::Progress> made = progress();
    return made && lead_of(made->acknowledged, tsn) >= 0;
  }
  [[nodiscard]] std::size_t memory() const override {
    const std::optional<Guard::Progress> made = progress();
    return made ? guard.memory(*made) : 0;
  }

 private:
  class Alarm final : public dcsctp::Timeout {
   public:
    explicit Alarm(DcSctp& owner) : owner_{owner} { owner.alarms_.push_back(this); }
    Alarm(const Alarm&) = delete;
    Alarm& operator=(const Alarm&) = delete;
    ~Alarm() override { std::erase(owner_.alarms_, this); }

    void Start(DurationMs duration, dcsctp::TimeoutID timeout) override {
      due = owner_.now + std::chrono::milliseconds{std::max(*duration, 1)};
      id = timeout;
    }
    void Stop() override { due = never; }

    TimePoint due = never;
    dcsctp::TimeoutID id{0};

   private:
    DcSctp& owner_;
  };

  [[nodiscard]] TransmissionControlBlock* block() const { return control_block_of(socket_).get(); }
  [[nodiscard]] std::optional<Guard::Progress> progress() const {
    if (block() == nullptr) return std::nullopt;
    return Guard::Progress{*last_assembled_in(block()->reassembly_queue()).Wrap(),
                           *block()->data_tracker().last_cumulative_acked_tsn(),
                           block()->reassembly_queue().queued_bytes()};
  }

  /// False if dcSCTP has taken nothing.
  bool hand_over() {
    bool any = false;
    while (!end && socket_.buffered_amount(last_stream_) == 0) {
      std::vector<Outbox::Entry> run = outbox_.take_run();
      if (run.empty()) break;
      for (Outbox::Entry& each : run) hand_over(each);
      any = true;
    }
    return any;
  }
  void hand_over(Outbox::Entry& entry) {
    dcsctp::SendOptions options;
    options.unordered = dcsctp::IsUnordered{entry.delivery == Delivery::unordered_once};
    if (entry.delivery != Delivery::reliable) options.max_retransmissions = 0;
    options.lifecycle_id = id_of(entry);
    last_stream_ = dcsctp::StreamID{entry.message.stream};
    const dcsctp::SendStatus status = socket_.Send(
        {last_stream_, dcsctp::PPID{entry.message.protocol}, std::move(entry.message.payload)}, options);
    if (status != dcsctp::SendStatus::kSuccess && !end)
      end = {Cause::remote_close};  // the peer is shutting down
  }

  // dcSCTP limits how often it says what it has given up, and would not try again before its next timeout.
  TimePoint skip_abandoned() {
    if (!is_connected || block() == nullptr ||
        !block()->retransmission_queue().ShouldSendForwardTsn(TimeMillis()))
      return never;
    if (now >= next_skip_) {
      dcsctp::SctpPacket::Builder packet = block()->PacketBuilder();
      block()->MaybeSendForwardTsn(packet, TimeMillis());
      next_skip_ = now + std::chrono::milliseconds{25};
    }
    return next_skip_;
  }

  void note_pong(ByteView packet) {
    ByteView rest = packet.subspan(header_size);
    while (const std::optional<Chunk> chunk = ping_.empty() ? std::nullopt : take_chunk(rest)) {
      if (chunk->type() != ChunkType::heartbeat_ack || !text_of(chunk->bytes).ends_with(text_of(ping_)))
        continue;
      rtt = rtt == Duration::zero() ? now - pinged_ : (rtt + (now - pinged_)) / 2;
      ping_.clear();
    }
  }

  /// A message's size, and a bit for whether it is reliable.
  static dcsctp::LifecycleId id_of(const Outbox::Entry& entry) {
    return dcsctp::LifecycleId{(2 * entry.message.payload.size()) +
                               (entry.delivery == Delivery::reliable ? 1 : 0)};
  }

  dcsctp::SendPacketStatus SendPacketWithStatus(rtc::ArrayView<const std::uint8_t> packet) override {
    output.add({packet.data(), packet.size()});
    return dcsctp::SendPacketStatus::kSuccess;
  }
  std::unique_ptr<dcsctp::Timeout> CreateTimeout() override { return std::make_unique<Alarm>(*this); }
  dcsctp::TimeMs TimeMillis() override {
    return dcsctp::TimeMs{1 + ((now - start_) / std::chrono::milliseconds{1})};
  }
  std::uint32_t GetRandomInt(std::uint32_t low, std::uint32_t high) override {
    return std::uniform_int_distribution<std::uint32_t>{low, high - 1}(random_);
  }

  // dcSCTP makes these calls from a destructor, so they must not throw.
  void without_throwing(const auto& step) noexcept {
    try {
      step();
    } catch (...) {
      end = {Cause::transport_error, "out of memory"};
    }
  }
  void OnMessageReceived(dcsctp::DcSctpMessage message) override {
    const std::uint16_t stream = *message.stream_id();
    const std::uint32_t protocol = *message.ppid();
    without_throwing([&] { messages.push_back({stream, protocol, std::move(message).ReleasePayload()}); });
  }
  void OnIncomingStreamsReset(rtc::ArrayView<const dcsctp::StreamID> streams) override {
    without_throwing([&] {
      for (const dcsctp::StreamID stream : streams) closed_by_peer.push_back(*stream);
      for (std::uint16_t stream = 0; streams.empty() && stream < stream_count; ++stream)
        closed_by_peer.push_back(stream);
    });
  }
  void OnAborted(dcsctp::ErrorKind error, std::string_view why) override {
    if (error == dcsctp::ErrorKind::kPeerReported)
      return OnClosed();  // as a browser does when its page closes
    without_throwing([&] {
      end = error == dcsctp::ErrorKind::kResourceExhaustion
                ? CloseReason{Cause::too_large,
                              "the peer's unfinished messages exceed 512 KiB, and one may have 256"}
                : CloseReason{Cause::transport_error, "SCTP has failed: " + std::string{why}};
    });
  }
  void OnConnectionRestarted() override {
    without_throwing([&] { end = {Cause::transport_error, "the peer has restarted its SCTP association"}; });
  }
  void OnClosed() override { end = {Cause::remote_close}; }
  void OnConnected() override { is_connected = true; }
  void OnError(dcsctp::ErrorKind /*error*/, std::string_view /*why*/) override {}
  void OnStreamsResetPerformed(rtc::ArrayView<const dcsctp::StreamID> streams) override {
    resets_pending -= std::min(resets_pending, streams.size());
  }
  void OnStreamsResetFailed(rtc::ArrayView<const dcsctp::StreamID> streams,
                            std::string_view /*why*/) override {
    OnStreamsResetPerformed(streams);
  }
  void OnLifecycleEnd(dcsctp::LifecycleId id) override {
    --in_flight.messages;
    (*id % 2 != 0 ? in_flight.reliable_bytes : in_flight.unreliable_bytes) -=
        static_cast<std::size_t>(*id / 2);
  }

  const TimePoint start_;
  std::minstd_rand random_;
  std::vector<Alarm*> alarms_;  // never empty, since the socket has three of its own
  std::optional<std::uint32_t> first_tag_;
  std::bitset<stream_count> was_reset_;
  Outbox outbox_;
  dcsctp::StreamID last_stream_{0};  // the only one on which dcSCTP may have something unsent
  TimePoint next_skip_{};
  TimePoint pinged_{};
  Bytes ping_;  // until it is answered
  dcsctp::DcSctpSocket socket_;
};

}  // namespace

std::unique_ptr<Association> Association::connect(std::uint16_t remote_port, std::uint32_t seed,
                                                  TimePoint now) {
  return std::make_unique<DcSctp>(remote_port, seed, now);
}

}  // namespace tickferry::detail::sctp
