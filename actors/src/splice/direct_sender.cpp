#include "splice/direct_sender.hpp"

#include "core/pipeline.hpp"
#include "game/connection_state.hpp"
#include "game/endpoint_state.hpp"

namespace tickferry::detail {

CloseReason refusal_for(Cause cause) {
  const char* detail = "the host sent a packet that met a send limit";
  if (cause == Cause::too_large) detail = "the host sent a packet above limits.max_batch";
  if (cause == Cause::empty_packet) detail = "the host sent a packet of no bytes";
  if (cause == Cause::truncated_batch) detail = "the host sent a batch whose last packet is cut off";
  return {cause, detail};
}

DirectSender::DirectSender(HostPeers& host, const Connection& connection)
    : host_{host},
      id_{connection.id()},
      counters_{Session::behind(connection).connection.sent_by_guests},
      endpoint_{&Session::behind(connection).endpoint()},
      codecs_{endpoint_->runtime.guest_codecs},
      cache_bytes_{endpoint_->runtime.config->network.compression_cache} {}

// The workspace is only a first one: each batch brings its own.
void DirectSender::enable_compression(const CompressionOptions& options) {
  codec_ = std::make_unique<Codec>(static_cast<Transport&>(*this),
                                   ChainOptions{.format = Format::nethernet, .piece_size = 0},
                                   endpoint_->codec_thread.workspace);
  codec_->enable_compression(options, Direction::outbound);
}

bool DirectSender::sees_hooks() const noexcept {
  return endpoint_ != nullptr ? endpoint_->out.hooks.any() : had_hooks_;
}

void DirectSender::leave_endpoint() noexcept {
  had_hooks_ = sees_hooks();
  endpoint_ = nullptr;
}

void DirectSender::send_batch(const std::string& batch, bool compressible) {
  if (fault_) return;
  const TimePoint began = endpoint_ != nullptr ? endpoint_->shared.now() : never;
  try {
    encode(batch, compressible);
  } catch (...) {
    fault_ = reason_of_current_exception(Cause::peer_error);
  }
  if (endpoint_ != nullptr)
    counters_.nanoseconds.add(static_cast<std::uint64_t>((endpoint_->shared.now() - began).count()));
}

void DirectSender::encode(const std::string& batch, bool compressible) {
  const GuestCodecs::Loan thread = codecs_->borrow(cache_bytes_);
  bool only_small = true;
  const ByteView packets = check(bytes_of(batch), *thread, only_small);
  if (packets.empty()) return;
  if (endpoint_ != nullptr)
    endpoint_->shared.recorder.offer(id_, Direction::outbound, packets, endpoint_->shared.now());

  const std::uint64_t before = counters_.wire_bytes.get();
  if (codec_) {
    codec_->state.workspace = &thread->workspace;
    codec_->send_batch(packets, {.compressible = compressible}, only_small);
  } else if (packets.size() == batch.size()) {
    counters_.wire_bytes.add(host_.send(batch, compressible, nullptr));
  } else {
    counters_.wire_bytes.add(host_.send(batch.substr(0, packets.size()), compressible, nullptr));
  }
  thread->out.wire_bytes.add(counters_.wire_bytes.get() - before);
}

ByteView DirectSender::check(ByteView batch, CodecThread& thread, bool& only_small) {
  const std::size_t most =
      endpoint_ != nullptr ? thread.limits.of(endpoint_->shared.limits).max_batch : SIZE_MAX;
  const Typing typing = wire_format(Format::nethernet).typing;
  std::size_t good = 0;
  std::uint64_t packets = 0;
  for (ByteView rest = batch; !rest.empty(); ++packets) {
    const auto size = read_varint(rest);
    const bool whole = size && *size <= rest.size();
    if (!whole || *size == 0 || varint_size(*size) + *size > most) {
      const Cause of_size = whole && *size == 0 ? Cause::empty_packet : Cause::too_large;
      fault_ = refusal_for(whole ? of_size : Cause::truncated_batch);
      break;
    }
    thread.out.types[type_of(typing, rest.first(*size))].add({1, *size});
    only_small = only_small && *size < large_packet;
    rest = rest.subspan(*size);
    good = batch.size() - rest.size();
  }
  counters_.packets.add(packets);
  counters_.batch_bytes.add(good);
  return batch.first(good);
}

bool DirectSender::send(ByteView payload, Reliability /*reliability*/) {
  counters_.wire_bytes.add(host_.send(std::string{text_of(payload)}, false, nullptr));
  return true;
}

}  // namespace tickferry::detail
