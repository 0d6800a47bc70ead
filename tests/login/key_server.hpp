#pragma once
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace tickferry::test {

/// An HTTPS server on loopback, with a thread of its own. Any thread.
class KeyServer {
 public:
  /// It gives each request `reply`, as it is, and then hangs up. If that is empty, it never answers.
  KeyServer(const std::string& certificate_file, const std::string& key_file, std::string reply);
  ~KeyServer();

  [[nodiscard]] std::uint16_t port() const;
  [[nodiscard]] std::vector<std::string> requests() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace tickferry::test
