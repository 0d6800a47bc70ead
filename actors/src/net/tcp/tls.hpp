#pragma once
// TLS contexts, from PEM files. What cannot be made throws std::runtime_error, which names the setting, the
// file and the cause.
#include <chrono>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "tickferry/config.hpp"

struct evp_pkey_st;
struct ssl_ctx_st;
struct x509_st;

namespace tickferry::detail::tls {

using Context = std::shared_ptr<ssl_ctx_st>;

struct File {
  std::string setting;
  std::string path;
};

/// For both ends of mutual TLS.
Context mutual_context(const File& chain, const File& key, const File& authorities);
/// For a client. With no path it trusts the system's authorities, which takes a while.
Context client_context(const File& authorities);

/// For a peer that knows the key or the fingerprint, and so it never expires.
std::shared_ptr<x509_st> self_signed(evp_pkey_st* key, const std::string& name);

/// A client's contexts, by their `ca_file`, since a bundle of authorities is slow to load and large. One
/// thread at a time.
class Trusts {
 public:
  /// `prepare` is called for each new context.
  explicit Trusts(void (*prepare)(ssl_ctx_st*) = nullptr) noexcept : prepare_{prepare} {}

  /// As client_context(). It loads the file again if that has been written.
  const Context& of(const std::string& ca_file);

 private:
  struct Loaded {
    std::filesystem::file_time_type written;
    Context context;
  };

  void (*prepare_)(ssl_ctx_st*);
  std::map<std::string, Loaded> loaded_;
};

/// A server's certificate chain and key, which may be renewed in their files. One thread at a time.
class Certificate {
 public:
  using Logger = std::function<void(LogLevel, std::string_view)>;

  /// The two settings are `certificate_file` and `key_file`, after `table`.
  Certificate(const std::string& table, const std::string& chain_file, const std::string& key_file,
              Logger log);

  /// For a new connection. It reads the files at most once a second, and keeps the old pair until they hold
  /// a good one.
  const Context& context(std::chrono::steady_clock::time_point now);

 private:
  /// False if the files are as they were.
  bool load();

  const File chain_;
  const File key_;
  const Logger log_;
  Context context_;
  std::size_t loaded_ = 0;  // a hash of the files' text
  std::string complaint_;   // the last, so that it is logged once
  std::chrono::steady_clock::time_point next_look_{};
};

}  // namespace tickferry::detail::tls
