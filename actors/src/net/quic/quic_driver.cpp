// The scheme quic://.
#include <list>

#include "net/quic/dialler.hpp"
#include "net/quic/door.hpp"

namespace tickferry::detail::quic {
namespace {

class QuicDriver final : public TransportDriver {
 public:
  explicit QuicDriver(Logger log) : log_{std::move(log)} {}
  QuicDriver(const QuicDriver&) = delete;
  QuicDriver& operator=(const QuicDriver&) = delete;
  ~QuicDriver() override {
    if (dialler_) dialler_->stop();
  }

  Bound listen(const ListenRequest& request) override { return {doors_.emplace_back(request, log_).port()}; }

  std::unique_ptr<Transport> connect(const ConnectRequest& request) override {
    if (!dialler_) dialler_ = std::make_shared<Dialler>(request.limits);
    return dialler_->connect(request);
  }

  void stop() override {
    for (Door& door : doors_) door.wind_down();
    if (dialler_) dialler_->wind_down();
  }

 private:
  const Logger log_;
  std::list<Door> doors_;
  std::shared_ptr<Dialler> dialler_;
};

std::unique_ptr<TransportDriver> make_driver(const TransportDriver::Logger& log) {
  return std::make_unique<QuicDriver>(log);
}

}  // namespace
}  // namespace tickferry::detail::quic

TICKFERRY_COMPONENT(quic, tickferry::detail::quic::make_driver);
