#include <fmt/core.h>
#include <CLI/CLI.hpp>

#include <iostream>
#include <stdexcept>
#include <utility>

#include "codec_arguments.hpp"
#include "hex.hpp"
#include "output.hpp"
#include "support/log.hpp"
#include "tickferry/detail/codec.hpp"

namespace tickferry::cli {
namespace {

/// Gives its chain one frame at a time, so that a fault belongs to a line.
class OneFrame final : public Transport {
 public:
  void hold(ByteView frame) { frame_ = frame; }

  [[nodiscard]] TransportTraits traits() const override { return {.polled = true}; }
  bool send(ByteView /*frame*/, Reliability /*reliability*/) override { return false; }
  std::optional<ByteView> receive() override { return std::exchange(frame_, std::nullopt); }

 private:
  std::optional<ByteView> frame_;
};

void decode(const CodecArguments& arguments) {
  OneFrame transport;
  const auto chain = arguments.make_chain(transport, Direction::inbound);
  HexReader reader{arguments.file};
  std::size_t number = 1;
  std::string where;
  // Says why a frame of a datagram cipher gave no packets. A connection would take either without a fault.
  const auto remark = [&](const std::string& what) {
    std::cerr << fmt::format("frame {} ({}) {}\n", number, where, what);
  };
  const detail::CodecState& state = chain->codec().state;
  std::uint64_t discarded = 0;
  bool closed = false;
  try {
    while (const auto words = reader.next()) {
      where = reader.where();
      const Bytes message = join(*words);
      transport.hold(message);
      std::string line;
      while (const auto packet = chain->receive()) {
        if (!line.empty()) line += ' ';
        line += as_hex(*packet);
      }
      if (state.joining != 0) continue;
      print(line += '\n');
      flush_output();
      if (std::exchange(discarded, state.discarded) != state.discarded)
        remark("is dropped: it is unreliable, and repeated, late or damaged");
      if (state.goodbye && !std::exchange(closed, true))
        remark(fmt::format("closes with code {}: {}", state.goodbye->code,
                           detail::printable(state.goodbye->detail)));
      ++number;
    }
    chain->codec().framing().end_input();
  } catch (const Fault& fault) {
    throw std::runtime_error{
        fmt::format("{} at frame {} ({}): {}", to_string(fault.cause()), number, where, fault.what())};
  }
}

}  // namespace

void add_decode(CLI::App& app) {
  const auto arguments = std::make_shared<CodecArguments>();
  CLI::App* command = app.add_subcommand("decode", "Turn frames into batches of packets");
  arguments->add_to(*command, "One frame a line, in hex; for nethernet, one message with its counter");
  command->callback([arguments] { decode(*arguments); });
}

}  // namespace tickferry::cli
