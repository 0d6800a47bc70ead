#include <CLI/CLI.hpp>
#include <cstdint>
#include <stdexcept>

#include "codec_arguments.hpp"
#include "hex.hpp"
#include "output.hpp"
#include "whole_number.hpp"

namespace tickferry::cli {
namespace {

class FramePrinter final : public Transport {
 public:
  [[nodiscard]] TransportTraits traits() const override { return {}; }
  bool send(ByteView frame, Reliability /*reliability*/) override {
    print(as_hex(frame) + '\n');
    return true;
  }
  void flush() override { flush_output(); }
};

void encode(const CodecArguments& arguments) {
  FramePrinter transport;
  const auto chain = arguments.make_chain(transport, Direction::outbound);
  HexReader reader{arguments.file};
  while (const auto packets = reader.next()) {
    try {
      for (const Bytes& packet : *packets) chain->send(packet);
      chain->flush();
    } catch (const Fault& fault) {
      throw std::runtime_error{
          fmt::format("{} at {}: {}", to_string(fault.cause()), reader.where(), fault.what())};
    }
  }
}

}  // namespace

void add_encode(CLI::App& app) {
  const auto arguments = std::make_shared<CodecArguments>();
  CLI::App* command = app.add_subcommand("encode", "Turn batches of packets into frames");
  arguments->add_to(*command, "One batch a line: packets in hex, with spaces between them");
  command
      ->add_option("--threshold", arguments->threshold,
                   "Compress a batch of this many bytes or more; 0: never")
      ->capture_default_str()
      ->transform(whole_number(0, UINT32_MAX));
  command->add_flag("--plain-if-larger", arguments->plain_if_larger,
                    "Send a batch plain if compression made it larger, as a runtime does");
  command->callback([arguments] { encode(*arguments); });
}

}  // namespace tickferry::cli
