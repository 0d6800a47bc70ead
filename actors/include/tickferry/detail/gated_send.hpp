#pragma once
// Not API: the rest of a send that fits its batch. With a send hook every packet passes the gate, and a call
// into the library would cost as much as the hook's own. So the usual case is inlined. Its tests are nested,
// because GCC loses a hint that is on several together.
#include "tickferry/detail/game_closure.hpp"
#include "tickferry/detail/open_batch.hpp"
#include "tickferry/packet.hpp"
#include "tickferry/send_result.hpp"

namespace tickferry::detail {

/// The whole of such a send, for any hooks and inside any other call.
SendResult send_through_hooks(OpenBatch& batch, ByteView packet, bool compressible);
// These finish what pass_hook() has begun, and end its turn.
SendResult finish_hooked_send(OpenBatch& batch, PacketEvent& event, bool compressible);
SendResult resume_hooked_send(OpenBatch& batch, PacketEvent& event, bool compressible);  // no hook has run
SendResult fail_hooked_send(OpenBatch& batch);  // inside a catch block

/// With one branch.
template <class... Flags>
[[gnu::always_inline]] inline bool any_is_set(Flags... flags) noexcept {
  return (static_cast<unsigned>(flags) | ...) != 0;
}

#ifdef __cpp_exceptions  // or else only the library can catch what a hook throws
[[gnu::always_inline]] inline bool pass_hook(SendGate& gate, OpenBatch& batch, ByteView& packet,
                                             bool compressible, SendResult& result) {
  using Hook = HookSummary::Hook;
  const GameClosure& closure = *gate.hooks.only;
  const Hook& hook = *gate.hooks.function;  // one load nearer than through its closure
  gate.busy = true;
  PacketEvent event{packet};
  bool ran = false;
  try {
    ran = closure.lend_directly<Hook>([&](const Hook& /*same*/) { hook(*batch.handle, event); },
                                      GameClosure::Nesting::none);
  } catch (...) {
    result = fail_hooked_send(batch);
    return false;
  }
  if (!ran) [[unlikely]] {
    result = resume_hooked_send(batch, event, compressible);
    return false;
  }
  if (!any_is_set(event.cancelled(), event.replaced(), gate.has_waiting, gate.hooks.any_removed)) [[likely]] {
    if (!event.owns_bytes()) [[likely]] {  // which saves its destructor
      packet = event.bytes();
      if (batch.has_room(packet)) [[likely]] {  // unless the hook has made a call on this connection
        gate.busy = false;
        return true;
      }
    }
  }
  result = finish_hooked_send(batch, event, compressible);
  return false;
}
#endif

/// For a packet that fits the batch. True if only its copy is left to do; otherwise the send has its
/// `result`.
[[gnu::always_inline]] inline bool pass_gate(SendGate& gate, OpenBatch& batch, ByteView& packet,
                                             bool compressible, SendResult& result) {
  if (!gate.busy) [[likely]] {
    if (gate.hooks.only != nullptr) [[likely]] {
#ifdef __cpp_exceptions
      if (!gate.in_drain) [[likely]] {
        if (gate.untimed.take(packet.front())) [[likely]]
          return pass_hook(gate, batch, packet, compressible, result);
      }
#endif
    } else if (!gate.hooks.hooked[packet.front()]) [[likely]] {
      return true;
    }
  }
  result = send_through_hooks(batch, packet, compressible);
  return false;
}

/// The packet fits the batch.
[[gnu::always_inline]] inline SendResult send_fitting(SendGate& gate, OpenBatch& batch, ByteView packet,
                                                      bool compressible) {
  if (batch.gated) {
    if (SendResult result{}; !pass_gate(gate, batch, packet, compressible, result)) return result;
    batch.follow_log();
  }
  batch.append_bytes(packet, compressible);
  return SendResult::queued;
}

}  // namespace tickferry::detail
