#include <bit>

#include "endpoints.hpp"
#include "tickferry/config.hpp"

namespace tickferry::c {
namespace {

template <class Make>
tickferry_result make_identity(tickferry_identity** identity, const Make& make) noexcept {
  return guarded(identity, "identity", [&] {
    try {
      return identities.make(make());
    } catch (const ConfigError& error) {
      throw Refusal{TICKFERRY_BAD_CONFIG, error.what()};
    }
  });
}

tickferry_public_key key_for_host(const PublicKey& key) noexcept {
  return std::bit_cast<tickferry_public_key>(key.bytes);
}

}  // namespace
}  // namespace tickferry::c

using namespace tickferry;
using namespace tickferry::c;

tickferry_result tickferry_identity_generate(tickferry_identity** identity) {
  return make_identity(identity, Identity::generate);
}

tickferry_result tickferry_identity_load(const char* file, tickferry_identity** identity) {
  return make_identity(identity, [&] {
    const std::string_view name = required(file, "file");
    return Identity::load(std::u8string{name.begin(), name.end()});  // on Windows a narrow name is not UTF-8
  });
}

tickferry_result tickferry_identity_parse(const char* text, tickferry_identity** identity) {
  return make_identity(identity, [&] { return Identity::parse(required(text, "text")); });
}

tickferry_result tickferry_identity_destroy(tickferry_identity* identity) {
  return guarded([&] { identities.destroy(identity); });
}

tickferry_result tickferry_identity_public_key(tickferry_identity* identity, tickferry_public_key* key) {
  return guarded(key, "key", [&] { return key_for_host(identities.at(identity).public_key()); });
}

tickferry_result tickferry_identity_secret_text(tickferry_identity* identity, char** text) {
  return guarded(text, "text", [&] { return text_for_host(identities.at(identity).to_secret_text()); });
}

tickferry_result tickferry_public_key_parse(const char* text, tickferry_public_key* key) {
  return guarded(key, "key", [&] { return key_for_host(PublicKey::parse(required(text, "text"))); });
}

tickferry_result tickferry_public_key_text(const tickferry_public_key* key, char** text) {
  return guarded(text, "text", [&] { return text_for_host(key_from(*required(key, "key")).to_string()); });
}
