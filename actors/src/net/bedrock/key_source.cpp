#include "net/bedrock/key_source.hpp"

#include <stdexcept>
#include <utility>

#include "net/bedrock/https_file.hpp"
#include "net/bedrock/issuer_keys.hpp"
#include "tickferry/detail/text_decoder.hpp"
#include "tickferry/detail/utf8.hpp"

namespace tickferry::detail::authority {

KeySource KeySource::of(const BedrockConfig& config, std::function<std::string()> callback) {
  using GiveUp = std::function<bool()>;
  if (callback)
    return {"the callback key_set",
            [call = std::move(callback)](const GiveUp& /*give_up*/) { return call(); }};
  if (config.key_set_file.empty()) {
    return {"bedrock.key_set_url",
            [file = HttpsFile{config.key_set_url, config.ca_file}](const GiveUp& give_up) {
              return file.get(largest_key_set, give_up);
            },
            config.key_set_url == BedrockConfig{}.key_set_url};
  }
  KeySource file{"bedrock.key_set_file: " + printable(config.key_set_file),
                 [path = std::u8string{config.key_set_file.begin(), config.key_set_file.end()}](
                     const GiveUp& /*give_up*/) { return read_text(path, largest_key_set); }};
  try {
    parse_key_set(file.read({}));
  } catch (const std::runtime_error& error) {
    throw std::runtime_error{file.name + ": " + error.what()};
  }
  return file;
}

}  // namespace tickferry::detail::authority
