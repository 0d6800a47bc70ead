#include "identities.hpp"

#include "tickferry/config.hpp"

namespace tickferry::c {
namespace {

static_assert(sizeof(tickferry_public_key) == sizeof(Key));

template <class Make>
tickferry_result make_identity(tickferry_identity** identity, const Make& make) noexcept {
  return guarded([&] {
    tickferry_identity*& made = cleared(identity, "identity");
    try {
      made = identities.make(HeldIdentity{make()});
    } catch (const ConfigError& error) {
      throw Refusal{TICKFERRY_BAD_CONFIG, error.what()};
    }
  });
}

void write_key(const PublicKey& key, tickferry_public_key& destination) noexcept {
  std::copy(key.bytes.begin(), key.bytes.end(), destination.bytes);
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
  return guarded([&] {
    tickferry_public_key& found = cleared(key, "key");
    write_key(identities.at(identity).identity.public_key(), found);
  });
}

tickferry_result tickferry_identity_secret_text(tickferry_identity* identity, char** text) {
  return guarded([&] {
    char*& made = cleared(text, "text");
    made = text_for_host(identities.at(identity).identity.to_secret_text());
  });
}

tickferry_result tickferry_public_key_parse(const char* text, tickferry_public_key* key) {
  return guarded([&] {
    tickferry_public_key& found = cleared(key, "key");
    write_key(PublicKey::parse(required(text, "text")), found);
  });
}

tickferry_result tickferry_public_key_text(const tickferry_public_key* key, char** text) {
  return guarded([&] {
    char*& made = cleared(text, "text");
    made = text_for_host(key_from(*required(key, "key")).to_string());
  });
}
