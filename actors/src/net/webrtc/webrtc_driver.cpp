// The schemes webrtc:// and nethernet://.
#include <list>
#include <stdexcept>

#include "net/webrtc/door.hpp"

namespace tickferry::detail::webrtc {
namespace {

class WebRtcDriver final : public TransportDriver {
 public:
  explicit WebRtcDriver(Logger log) : log_{std::move(log)} {}

  Bound listen(const ListenRequest& request) override {
    Door& door = doors_.emplace_back(request, log_);
    if (request.url.scheme->format != Format::nethernet) return {door.port()};
    return {door.port(), [&door](std::string_view text) { door.set_status(text); }};
  }

  std::unique_ptr<Transport> connect(const ConnectRequest& request) override {
    throw std::invalid_argument{std::string{request.url.scheme->name} +
                                ":// can only listen, since tickferry has no WebRTC client"};
  }

  void stop() override {
    for (Door& door : doors_) door.wind_down();
  }

 private:
  const Logger log_;
  std::list<Door> doors_;
};

std::unique_ptr<TransportDriver> make_driver(const TransportDriver::Logger& log) {
  return std::make_unique<WebRtcDriver>(log);
}

}  // namespace
}  // namespace tickferry::detail::webrtc

TICKFERRY_COMPONENT(webrtc, tickferry::detail::webrtc::make_driver);
