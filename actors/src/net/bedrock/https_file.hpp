#pragma once
#include <cstddef>
#include <functional>
#include <string>

#include "net/tcp/tls.hpp"
#include "tickferry/detail/url.hpp"

namespace tickferry::detail::authority {

/// A small file on an HTTPS server. Its errors are std::runtime_error.
class HttpsFile {
 public:
  /// Checks the URL and the authorities, and contacts nobody. The two are the `[bedrock]` table's.
  HttpsFile(const std::string& url, const std::string& ca_file);

  /// Blocks until it has the file, or `give_up` says so. Only the system's lookup of a name cannot be cut
  /// short. It follows no redirect.
  [[nodiscard]] std::string get(std::size_t largest, const std::function<bool()>& give_up) const;

 private:
  Url url_;
  tls::File authorities_;
};

}  // namespace tickferry::detail::authority
