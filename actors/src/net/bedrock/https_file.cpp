#include "net/bedrock/https_file.hpp"

#include <fmt/core.h>

#include <optional>
#include <stdexcept>

#include "net/resolver.hpp"
#include "net/tcp/stream.hpp"

#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>

namespace tickferry::detail::authority {
namespace {

namespace http = boost::beast::http;

Url https_url(std::string_view text) {
  constexpr std::string_view scheme = "https://";
  if (!text.starts_with(scheme)) {
    throw std::runtime_error{
        "bedrock.key_set_url: it must begin with https://, since whoever can change the keys on their way "
        "can log in as anyone"};
  }
  try {
    return Url::parse("wss://" +
                      std::string{text.substr(scheme.size())});  // which has the same form and port
  } catch (const std::invalid_argument& error) {
    throw std::runtime_error{std::string{"bedrock.key_set_url: "} + error.what()};
  }
}

/// One request, whose steps each block.
class Download {
 public:
  explicit Download(const std::function<bool()>& give_up) : give_up_{give_up} {}

  void connect(const Address& server, const tls::Context& trust) {
    const Resolved resolved = look_up_host(server.host);
    if (!resolved.failure.empty()) throw std::runtime_error{resolved.failure};
    tcp::ErrorCode error;
    for (const std::string& host : resolved.hosts) {
      // An address that never answers must leave time for the others.
      if (&host != &resolved.hosts.back()) stream_.tcp().expires_after(std::chrono::seconds{3});
      stream_.connect({host, server.port}, note_outcome());
      error = wait();
      stream_.tcp().expires_never();
      if (!error) break;
    }
    if (error) throw std::runtime_error{"cannot connect: " + error.message()};
    stream_.connect_tls(trust, server.host, note_outcome());
    if (error = wait(); error) throw std::runtime_error{stream_.tls_failure(error)};
  }

  std::string exchange(const std::string& request, std::size_t largest) {
    const auto note = [this](tcp::ErrorCode error, std::size_t /*size*/) { outcome_ = error; };
    boost::asio::async_write(stream_, boost::asio::buffer(request), note);
    if (const tcp::ErrorCode error = wait()) throw std::runtime_error{"cannot ask: " + error.message()};

    // Beast overlooks its limit for a body that comes in one piece with the header, so they are read apart.
    reply_.body_limit(largest);
    http::async_read_header(stream_, input_, reply_, note);
    tcp::ErrorCode error = wait();
    if (const unsigned status = error ? 200 : reply_.get().result_int(); status != 200) {
      throw std::runtime_error{fmt::format("it answers with the status {}{}", status,
                                           status / 100 == 3 ? ", and a redirect is not followed" : "")};
    }
    if (!error && !reply_.is_done()) {
      http::async_read(stream_, input_, reply_, note);
      error = wait();
    }
    if (error == http::error::body_limit)
      throw std::runtime_error{fmt::format("its answer has over {} KiB", largest >> 10U)};
    if (error) throw std::runtime_error{"its answer cannot be read: " + error.message()};
    return std::move(reply_.get().body());
  }

 private:
  tcp::Stream::Done note_outcome() {
    return [this](tcp::ErrorCode error) { outcome_ = error; };
  }

  tcp::ErrorCode wait() {
    io_.restart();
    while (!outcome_) {
      if (give_up_()) abandon();
      io_.run_one_for(std::chrono::milliseconds{20});
    }
    return *std::exchange(outcome_, std::nullopt);
  }

  // The operation under way refers to this object, so it is brought to its end first.
  [[noreturn]] void abandon() {
    stream_.tcp().close();
    io_.run();
    throw std::runtime_error{"it has not answered in time"};
  }

  const std::function<bool()>& give_up_;
  boost::asio::io_context io_{1};
  tcp::Stream stream_{io_.get_executor()};
  boost::beast::flat_buffer input_{64 << 10};
  http::response_parser<http::string_body> reply_;
  std::optional<tcp::ErrorCode> outcome_;
};

}  // namespace

HttpsFile::HttpsFile(const std::string& url, const std::string& ca_file)
    : url_{https_url(url)}, authorities_{"bedrock.ca_file", ca_file} {
  if (!ca_file.empty()) tls::client_context(authorities_);
}

std::string HttpsFile::get(std::size_t largest, const std::function<bool()>& give_up) const {
  std::string host = url_.address.text();
  if (url_.address.port == url_.scheme->port) host.erase(host.rfind(':'));
  Download download{give_up};
  download.connect(url_.address, tls::client_context(authorities_));
  return download.exchange(fmt::format("GET {} HTTP/1.1\r\nHost: {}\r\nUser-Agent: tickferry\r\n"
                                       "Accept: application/json\r\nConnection: close\r\n\r\n",
                                       url_.path.empty() ? "/" : url_.path, host),
                           largest);
}

}  // namespace tickferry::detail::authority
