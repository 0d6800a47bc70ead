#pragma once
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "../platform.hpp"
#include "message.hpp"
#include "responder.hpp"

namespace tickferry::detail::http {

/// Serves one request per connection. One thread gathers heads and sends answers for all clients, so a client
/// that is silent or stops reading holds no worker.
class Listener {
 public:
  /// `name` starts the names of its threads.
  Listener(platform::Descriptor socket, const std::string& name, std::size_t workers, Route route);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  /// Waits for the routes that are running, and for no client.
  ~Listener();

 private:
  using Time = std::chrono::steady_clock::time_point;

  struct Client {
    enum class Stage : std::uint8_t { receiving, sending, closing };
    platform::Descriptor socket;  // empty once it is done with
    Time deadline{};
    Stage stage = Stage::receiving;
    std::string bytes{};  // the request, then the answer
    std::size_t sent = 0;

    void answer(std::string response);
  };

  void stop();
  void work(Responder& responder);

  // The I/O thread.
  void serve();
  bool collect_answers();
  void accept();
  void advance(Client& client);
  void receive(Client& client);
  void shed();

  const platform::Descriptor socket_;
  const Route route_;
  const platform::Event wake_;
  const platform::Event stopping_event_;

  std::vector<Client> clients_;  // the I/O thread's, oldest first
  Time accept_again_{};          // likewise

  std::mutex mutex_;
  std::condition_variable work_ready_;
  std::deque<Client> requests_;
  std::vector<Client> answered_;
  bool stopping_ = false;
  bool workers_gone_ = false;

  std::vector<std::thread> workers_;
  std::thread io_;
};

}  // namespace tickferry::detail::http
