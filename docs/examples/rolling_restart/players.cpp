// Players who send numbered packets throughout a restart. Each has one Connection, and no code for moving.
// Usage: restart_players URL SERVER_KEY NAME..., in the folder that run.sh prepares.
//
// It prints a word when each stage is reached, and fails at once if any connection closes.
#include <algorithm>
#include <filesystem>
#include <iostream>
#include <sstream>
#include <thread>
#include <tickferry/runtime.hpp>
#include <tickferry/token.hpp>
#include <vector>

namespace {

using namespace std::chrono_literals;

constexpr auto patience = 1min;

struct Progress {
  std::uint64_t sent = 0;
  std::uint64_t counted = 0;  // by the last answer
  std::string server{};       // which gave that answer
};

class Crowd {
 public:
  Crowd(std::string url, const tickferry::PublicKey& key) : url_{std::move(url)}, key_{key} {
    game_.on_packet([](const tickferry::Connection& from, tickferry::Packet packet) {
      Progress& progress = *from.get<Progress>();
      std::istringstream{std::string{tickferry::text_of(packet.bytes())}} >> progress.server >>
          progress.counted;
    });
    game_.on_close([this](const tickferry::Connection& /*gone*/, const tickferry::CloseReason& reason) {
      failure_ = "a player saw a close: " + std::string{to_string(reason.cause)} + ' ' + reason.detail;
    });
  }

  /// A real client gets its token from the matchmaker, and never has the token key.
  void join(const std::string& name) {
    tickferry::ConnectOptions dialling{.server_key = key_, .timeout = patience};
    dialling.token = tickferry::TokenKey::load("token.key").issue({.subject = name, .audience = "old"});
    dialling.simulate = {.loss = 0.05, .delay = 10ms};  // so that packets are on their way at the hand-over
    players_.emplace_back(game_.connect(url_, dialling)).emplace<Progress>();
  }

  template <class Condition>
  void play_until_each(const Condition& holds) {
    const auto deadline = std::chrono::steady_clock::now() + patience;
    const auto is_there = [&](const tickferry::Connection& each) { return holds(*each.get<Progress>()); };
    while (!std::all_of(players_.begin(), players_.end(), is_there)) {
      if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error{"the players are stuck"};
      tick();
    }
  }

  void fall_silent() { talking_ = false; }

 private:
  void tick() {
    for (const tickferry::Connection& player : players_) {
      if (talking_) player.send(tickferry::bytes_of(std::to_string(++player.get<Progress>()->sent)));
    }
    game_.flush();
    std::this_thread::sleep_for(5ms);
    game_.drain();
    if (!failure_.empty()) throw std::runtime_error{failure_};
  }

  std::string url_;
  tickferry::PublicKey key_;
  std::string failure_;
  bool talking_ = true;
  tickferry::Runtime runtime_;
  tickferry::Endpoint& game_ = runtime_.endpoint();
  std::vector<tickferry::Connection> players_;
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 5) {
    std::cerr << "usage: restart_players URL SERVER_KEY NAME NAME...\n";
    return 2;
  }
  const auto is_on_old = [](const Progress& each) { return each.server == "old"; };
  const auto is_on_new = [](const Progress& each) { return each.server == "new"; };
  Crowd crowd{argv[1], tickferry::PublicKey::parse(argv[2])};

  for (int name = 3; name < argc - 1; ++name) crowd.join(argv[name]);
  crowd.play_until_each(is_on_old);
  std::cout << "playing" << std::endl;
  crowd.play_until_each(is_on_new);

  crowd.join(argv[argc - 1]);  // the matchmaker had sent this one to the old server just before the restart
  crowd.play_until_each(is_on_new);
  std::cout << "moved" << std::endl;

  crowd.play_until_each([](const Progress& /*each*/) { return std::filesystem::exists("old.exited"); });
  // A server counts a packet only if it is the next one, so equal totals mean that each was counted once.
  crowd.fall_silent();
  crowd.play_until_each([&](const Progress& each) { return is_on_new(each) && each.counted == each.sent; });
  std::cout << "complete" << std::endl;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
