#include "listener.hpp"

#include <algorithm>
#include <array>
#include <iterator>

namespace tickferry::detail::http {
namespace {

constexpr std::size_t max_head_bytes = 16 << 10;
constexpr std::size_t max_clients = 128;  // with the I/O thread; as many again may wait for a worker
constexpr std::size_t max_unsent_bytes = 64 << 20;
constexpr std::chrono::milliseconds accept_pause{50};

std::chrono::steady_clock::time_point now() { return std::chrono::steady_clock::now(); }

}  // namespace

void Listener::Client::answer(std::string response) {
  stage = Stage::sending;
  bytes = std::move(response);
  deadline = now() + client_patience;
}

Listener::Listener(platform::Descriptor socket, const std::string& name, std::size_t workers, Route route)
    : socket_{std::move(socket)}, route_{std::move(route)} {
  try {
    for (std::size_t index = 0; index < workers; ++index) {
      workers_.emplace_back([this, label = name + "-" + std::to_string(index),
                             responder = std::make_unique<Responder>(route_, stopping_event_)] {
        platform::name_this_thread(label);
        work(*responder);
      });
    }
    io_ = std::thread{[this, label = name + "-io"] {
      platform::name_this_thread(label);
      serve();
    }};
  } catch (...) {
    stop();
    throw;
  }
}

Listener::~Listener() { stop(); }

void Listener::stop() {
  std::unique_lock lock{mutex_};
  stopping_ = true;
  lock.unlock();
  stopping_event_.raise();
  work_ready_.notify_all();
  for (std::thread& worker : workers_) worker.join();

  lock.lock();
  workers_gone_ = true;
  lock.unlock();
  wake_.raise();
  if (io_.joinable()) io_.join();
}

void Listener::work(Responder& responder) {
  std::unique_lock lock{mutex_};
  for (;;) {
    work_ready_.wait(lock, [&] { return stopping_ || !requests_.empty(); });
    if (stopping_) return;
    Client client = std::move(requests_.front());
    requests_.pop_front();
    lock.unlock();
    try {
      client.answer(responder.respond(client.socket.get(), client.bytes));
    } catch (...) {
      client.answer({});  // out of memory: the client loses its answer, and the game keeps its process
    }
    lock.lock();
    answered_.push_back(std::move(client));
    wake_.raise();
  }
}

void Listener::serve() {
  std::vector<platform::Watch> watches;
  for (bool last_round = false; !last_round;) {
    const bool accepting = now() >= accept_again_;
    Time deadline = accepting ? Time::max() : accept_again_;
    watches.clear();
    for (const Client& client : clients_) {
      watches.push_back({client.socket.get(), client.stage == Client::Stage::sending});
      deadline = std::min(deadline, client.deadline);
    }
    watches.push_back({wake_.get()});
    watches.push_back({accepting ? socket_.get() : -1});
    platform::wait_for_any(watches, deadline);

    const std::size_t watched = clients_.size();
    last_round = collect_answers();
    if (watches.back().ready) accept();
    for (std::size_t index = 0; index < clients_.size(); ++index) {
      if (index >= watched || watches[index].ready) advance(clients_[index]);
    }
    shed();
  }
}

/// True if there will be no more.
bool Listener::collect_answers() {
  wake_.clear();
  const std::lock_guard lock{mutex_};
  std::move(answered_.begin(), answered_.end(), std::back_inserter(clients_));
  answered_.clear();
  return workers_gone_;
}

void Listener::accept() {
  if (platform::Descriptor socket = platform::accept_from(socket_.get())) {
    clients_.push_back({std::move(socket), now() + client_patience});
  } else {
    accept_again_ = now() + accept_pause;  // with no descriptor left, the listener would stay ready for ever
  }
}

void Listener::advance(Client& client) {
  const int socket = client.socket.get();
  if (client.stage == Client::Stage::receiving) {
    receive(client);
  } else if (client.stage == Client::Stage::sending) {
    const auto sent = platform::send_some(socket, std::string_view{client.bytes}.substr(client.sent));
    client.sent += sent.value_or(0);
    if (sent == 0U) {
      client.socket = platform::Descriptor{};
    } else if (client.sent == client.bytes.size()) {
      platform::finish_sending(socket);
      client.stage = Client::Stage::closing;
      std::string{}.swap(client.bytes);
    }
  } else {
    // Closing with a refused body unread would reset the connection, and could destroy the answer.
    std::array<char, 16384> discarded{};
    if (platform::receive_some(socket, discarded) == 0U) client.socket = platform::Descriptor{};
  }
}

void Listener::receive(Client& client) {
  std::array<char, max_head_bytes> block{};
  const auto count =
      platform::receive_some(client.socket.get(), {block.data(), block.size() - client.bytes.size()});
  client.bytes.append(block.data(), count.value_or(0));
  if (count == 0U) {
    client.socket = platform::Descriptor{};
  } else if (client.bytes.find(end_of_head) != std::string::npos) {
    const std::lock_guard lock{mutex_};
    if (stopping_ || requests_.size() >= max_clients) {
      client.answer(Refusal{503, stopping_ ? "the listener is stopping" : "too many requests are waiting"}
                        .on_the_wire());
    } else {
      requests_.push_back(std::move(client));
      work_ready_.notify_one();
    }
  } else if (client.bytes.size() == max_head_bytes) {
    client.answer(Refusal{431, "the request line and headers exceed 16 KiB"}.on_the_wire());
  } else if (client.bytes.starts_with('\x16') || client.bytes.find("\n\n") != std::string::npos) {
    client.answer(
        Refusal{400, "this listener speaks HTTP without TLS, with lines that end in CR LF"}.on_the_wire());
  }
}

/// Drops the clients that are done or late, and the oldest ones beyond the limits.
void Listener::shed() {
  const Time time = now();
  std::size_t count = 0;
  std::size_t unsent = 0;
  for (auto client = clients_.rbegin(); client != clients_.rend(); ++client) {
    if (!client->socket) continue;
    const bool sending = client->stage == Client::Stage::sending;
    if (time >= client->deadline || ++count > max_clients || (sending && unsent > max_unsent_bytes)) {
      client->socket = platform::Descriptor{};
    } else if (sending) {
      unsent += client->bytes.size();
    }
  }
  std::erase_if(clients_, [](const Client& client) { return !client.socket; });
}

}  // namespace tickferry::detail::http
