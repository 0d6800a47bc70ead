// The least that any design must do: copy each packet and its length to a reused buffer.
#include "design.hpp"

namespace tickferry::bench {
namespace {

class Floor final : public Design {
 public:
  explicit Floor(Shape shape) : Design{"floor", shape}, batches_(shape.connections) {}

  void send(Packets packets) override {
    for (detail::Buffer& batch : batches_) {
      std::uint8_t* cursor = batch.data();
      const std::uint8_t* end = cursor + batch.capacity();
      for (const ByteView packet : packets) {
        if (const std::size_t room = packet.size() + detail::max_varint_size;
            room > static_cast<std::size_t>(end - cursor)) {
          batch.set_size(static_cast<std::size_t>(cursor - batch.data()));
          cursor = batch.extend(room);
          end = batch.data() + batch.capacity();
        }
        cursor = detail::write_packet(cursor, packet);
      }
      batch.set_size(static_cast<std::size_t>(cursor - batch.data()));
    }
  }
  void flush() override {
    for (detail::Buffer& batch : batches_) batch.clear();
  }
  [[nodiscard]] bool encodes() const override { return false; }

 private:
  std::vector<detail::Buffer> batches_;
};

}  // namespace

std::unique_ptr<Design> make_floor(Shape shape) { return std::make_unique<Floor>(shape); }

}  // namespace tickferry::bench
