#include "login/key_server.hpp"

#include <mutex>

#include "net/tcp/server.hpp"

#include <boost/asio/read_until.hpp>
#include <boost/asio/write.hpp>

namespace tickferry::test {

namespace tcp = detail::tcp;

struct KeyServer::Parts {
  Parts(std::shared_ptr<detail::tls::Certificate> certificate, std::string text)
      : reply{std::move(text)},
        server{io,
               detail::platform::listen_on("127.0.0.1", 0),
               {.limits = {8, 8, 1 << 20, std::chrono::minutes{1}},
                .certificate = std::move(certificate),
                .serve = [this](const tcp::StreamPtr& stream) { read(stream); }}} {}

  void read(const tcp::StreamPtr& stream) {
    const auto request = std::make_shared<std::string>();
    boost::asio::async_read_until(*stream, boost::asio::dynamic_buffer(*request), "\r\n\r\n",
                                  [this, stream, request](tcp::ErrorCode error, std::size_t /*size*/) {
                                    if (!error) answer(stream, *request);
                                  });
  }

  void answer(const tcp::StreamPtr& stream, const std::string& request) {
    const std::lock_guard lock{mutex};
    requests.push_back(request);
    if (reply.empty()) return unanswered.push_back(stream);
    boost::asio::async_write(*stream, boost::asio::buffer(reply),
                             [stream](tcp::ErrorCode error, std::size_t) {
                               if (!error) stream->hang_up([stream](tcp::ErrorCode /*error*/) {});
                             });
  }

  const std::string reply;
  boost::asio::io_context io;
  tcp::Server server;
  std::vector<tcp::StreamPtr> unanswered;
  std::mutex mutex;
  std::vector<std::string> requests;
  std::thread thread = tcp::run_on_thread(io, "key-server");
};

KeyServer::KeyServer(const std::string& certificate_file, const std::string& key_file, std::string reply)
    : parts_{std::make_unique<Parts>(std::make_shared<detail::tls::Certificate>(
                                         "", certificate_file, key_file, [](LogLevel, std::string_view) {}),
                                     std::move(reply))} {}

KeyServer::~KeyServer() {
  parts_->io.stop();
  parts_->thread.join();
}

std::uint16_t KeyServer::port() const { return parts_->server.port(); }

std::vector<std::string> KeyServer::requests() const {
  const std::lock_guard lock{parts_->mutex};
  return parts_->requests;
}

}  // namespace tickferry::test
