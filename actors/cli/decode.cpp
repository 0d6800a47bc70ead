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

/// Says why a frame of a datagram cipher gave no packets. A connection would take either without a fault.
class Remarks {
 public:
  void after_frame(const Chain& chain, std::size_t number, const std::string& where) {
    const auto say = [&](const std::string& what) {
      std::cerr << fmt::format("frame {} ({}) {}\n", number, where, what);
    };
    const std::uint64_t discarded = chain.codec().state.discarded;
    if (std::exchange(discarded_, discarded) != discarded)
      say("is dropped: it is unreliable, and repeated, late or damaged");
    const CloseReason* goodbye = chain.codec().state.goodbye.get();
    if (goodbye != nullptr && !std::exchange(closed_, true))
      say(fmt::format("closes with code {}: {}", goodbye->code, detail::printable(goodbye->detail)));
  }

 private:
  std::uint64_t discarded_ = 0;
  bool closed_ = false;
};

void decode(const CodecArguments& arguments) {
  OneFrame transport;
  const auto chain = arguments.make_chain(transport, Direction::inbound);
  HexReader reader{arguments.file};
  Remarks remarks;
  std::size_t number = 1;
  std::string where;
  try {
    while (const auto words = reader.next()) {
      where = reader.where();
      const Bytes message = join(*words);
      transport.hold(message);
      std::string line;
      while (const auto packet = chain->receive()) {
        if (!line.empty()) line += ' ';
        append_hex(line, *packet);
      }
      if (chain->codec().state.joining != 0) continue;
      print(line += '\n');
      flush_output();
      remarks.after_frame(*chain, number++, where);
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
