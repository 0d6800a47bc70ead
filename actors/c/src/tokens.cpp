#include <filesystem>

#include "handle_table.hpp"
#include "tickferry/token.hpp"

namespace tickferry::c {
namespace {

#ifdef TICKFERRY_C_WITHOUT_TOKENS
/// A build without listeners links nothing that could sign.
struct Signer {
  [[noreturn]] static void refuse() {
    throw std::logic_error{"this library has no tokens, since it was built with TICKFERRY_LISTENERS off"};
  }
  static Signer load(const std::filesystem::path& /*file*/) { refuse(); }
  static Signer parse(std::string_view /*text*/) { refuse(); }
  static std::string issue(const TokenOptions& /*options*/) { refuse(); }
};
#else
using Signer = TokenKey;
#endif

constinit HandleTable<tickferry_token_key, Signer> token_keys;

template <class Make>
tickferry_result make_token_key(tickferry_token_key** key, const Make& make) noexcept {
  return guarded(key, "key", [&] {
    const auto read = [&] {
      try {
        return make();
      } catch (const std::runtime_error& error) {
        throw Refusal{TICKFERRY_BAD_CONFIG, error.what()};
      }
    };
    return token_keys.make(read());
  });
}

}  // namespace
}  // namespace tickferry::c

using namespace tickferry;
using namespace tickferry::c;

tickferry_result tickferry_token_key_load(const char* file, tickferry_token_key** key) {
  return make_token_key(key, [&] {
    const std::string_view name = required(file, "file");
    return Signer::load(std::u8string{name.begin(), name.end()});  // on Windows a narrow name is not UTF-8
  });
}

tickferry_result tickferry_token_key_parse(const void* contents, size_t size, tickferry_token_key** key) {
  return make_token_key(key, [&] {
    return Signer::parse({reinterpret_cast<const char*>(bytes_at(contents, size).data()), size});
  });
}

tickferry_result tickferry_token_key_destroy(tickferry_token_key* key) {
  return guarded([&] { token_keys.destroy(key); });
}

tickferry_result tickferry_token_key_issue(tickferry_token_key* key, const tickferry_token_options* options,
                                           char** token) {
  return guarded(token, "token", [&] {
    const tickferry_token_options given = read_struct(options);
    TokenOptions chosen{.subject = std::string{text_or_empty(given.subject)},
                        .audience = std::string{text_or_empty(given.audience)},
                        .claims = std::string{text_or_empty(given.claims)}};
    set_if_given(chosen.lifetime, given.lifetime);
    return text_for_host(token_keys.at(key).issue(chosen));
  });
}
