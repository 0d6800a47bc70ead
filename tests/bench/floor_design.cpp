// The least that a design with a batch for each connection must do: copy each packet and its length to a
// reused buffer.
#include "design.hpp"

namespace tickferry::bench {
namespace {

class Floor final : public Design {
 public:
  explicit Floor(const Shape& shape) : Design{shape}, batches_(shape.connections) {}

  void send(Sends sends) override {
    for (const Send& send : sends) {
      if (send.to != Send::everyone) {
        append(batches_[send.to], send.packet());
      } else {
        for (detail::Buffer& batch : batches_) append(batch, send.packet());
      }
    }
  }
  void flush() override {
    for (detail::Buffer& batch : batches_) batch.clear();
  }

 private:
  static void append(detail::Buffer& batch, ByteView packet) {
    const std::size_t size = batch.size();
    const std::size_t room = size + packet.size() + detail::max_varint_size;
    if (room > batch.capacity()) batch.reserve(2 * room);
    std::uint8_t* const begin = batch.data();
    batch.set_size(static_cast<std::size_t>(detail::write_packet(begin + size, packet) - begin));
  }

  std::vector<detail::Buffer> batches_;
};

}  // namespace

std::unique_ptr<Design> make_floor(const Shape& shape) { return std::make_unique<Floor>(shape); }

}  // namespace tickferry::bench
