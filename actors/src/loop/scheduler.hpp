#pragma once
// What the actors of a loop do with their messages. They share a thread, which is why they may also call each
// other directly.
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <unordered_map>
#include <variant>
#include <vector>

#include "loop/arrivals.hpp"
#include "loop/command_grouper.hpp"
#include "loop/command_queue.hpp"
#include "loop/driver.hpp"
#include "loop/report_queue.hpp"

namespace tickferry::detail {

class Scheduler;

/// A connection's actor, but for its mailbox.
class ConnectionTask : public ConnectionMailbox {
 public:
  struct Order {
    const Command* command;
    CommandList* list;
  };
  struct Poke {};
  /// The last is an end at a shutdown.
  using Message = std::variant<Order, Poke, Control::Kind>;

  ConnectionTask(Scheduler& loop, std::shared_ptr<Driver> driver) : loop_{loop}, driver_{std::move(driver)} {}

  void handle(const Message& message);
  /// Puts it in the actor's mailbox.
  virtual void post(Message message) = 0;

  // For the scheduler.
  /// True if it had no order waiting.
  bool order(const Command& command, CommandList& list) {
    post(Order{&command, &list});
    return orders_++ == 0;
  }
  void ask_for_turn() {
    if (!std::exchange(turn_pending_, true)) post(Poke{});
  }
  void grant_handshake() {
    line_ = Line::granted;
    ask_for_turn();
  }

 private:
  enum class Line : std::uint8_t { out, waiting, granted };  // of those that have a handshake to do

  /// The memory that the actor itself touches for a message.
  [[nodiscard]] virtual Footprint footprint() = 0;
  void poke(const void* frame) override;
  void execute(const Command& command, CommandList& list);
  void take_input();
  void take_turn();
  void decode_frame();
  [[nodiscard]] bool may_work() const noexcept { return orders_ == 0 && driver_->wants_work(); }
  void note_footprint();

  Scheduler& loop_;
  const std::shared_ptr<Driver> driver_;
  std::size_t orders_ = 0;
  Line line_ = Line::out;
  bool turn_pending_ = false;
  bool has_received_ = false;
};

/// A loop's own actor, but for its mailbox. It passes the sites' commands and the transports' input to the
/// connections' actors, a slice at a time, and gathers their reports.
class Scheduler {
 public:
  /// What it needs of the actor system.
  class Actors : public LoopMailbox {
   public:
    /// The actor ends once this is dropped and its mailbox is empty.
    virtual std::shared_ptr<ConnectionTask> spawn(std::shared_ptr<Driver> driver) = 0;
    /// To that site's bridge actor.
    virtual void deliver(std::size_t site, ReportList reports) = 0;
  };

  Scheduler(Actors& actors, CodecThread& thread) : actors_{actors}, thread_{thread} {}

  /// In the order of the sites' numbers, before the first message.
  void add_site(ReportQueue& queue) { sites_.emplace_back(*this, sites_.size(), queue); }
  void handle(LoopMessage& message);

  // For its tasks.
  /// Any thread.
  void note_arrival(Arrivals::Arrival arrival) {
    if (arrivals_.add(arrival)) actors_.post(Step::input);
  }
  void prefetch(Footprint::Part part) noexcept { arrivals_.prefetch(part); }
  /// Each order's turn calls it for each part, the actor's last, to fetch that of an order in the next slice.
  void prefetch_order(Footprint::Part part) noexcept;
  void activate(Driver& driver, std::size_t site) {
    driver.move_to_loop(thread_, sites_[site], *driver.task);
  }
  /// A step of a handshake costs as much as a hundred frames, so the others' work comes between any two.
  void line_up(Driver& driver);

 private:
  struct Site final : ReportSink {
    Site(Scheduler& owner, std::size_t index, ReportQueue& reports)
        : loop{owner}, number{index}, queue{reports} {}

    void report(const Report& report, ByteView payload) override;
    void pass_on();

    Scheduler& loop;
    const std::size_t number;
    ReportQueue& queue;
    ReportList gathered;
    bool gathering = false;
    Fifo<CommandList*> lists;
    std::size_t next_command = 0;
    bool continuing = false;
  };

  void take_step(Step step);
  void poke_slice();
  void pass_on();
  void fan_out_slice(Site& site);
  void fan_out_all();
  /// True if that woke an actor.
  bool fan_out_next(Site& site);
  bool fan_out_control(const Command& command, CommandList& list);
  void apply_standing_order(Driver& driver) const;

  Actors& actors_;
  CodecThread& thread_;
  std::deque<Site> sites_;
  std::vector<Site*> gathering_sites_;
  std::span<const Command> upcoming_;  // not handed out yet, so their drivers are alive
  std::size_t gathered_reports_ = 0;
  std::size_t continuing_ = 0;  // sites
  std::optional<Control::Kind> standing_order_;
  bool stopped_ = false;
  bool reading_ = false;  // another slice of input follows, which does the work of a gather
  bool gathering_ = false;
  std::unordered_map<Driver*, std::shared_ptr<ConnectionTask>> tasks_;
  Fifo<std::shared_ptr<ConnectionTask>> handshakes_;
  CommandGrouper grouper_;
  Arrivals arrivals_;
};

}  // namespace tickferry::detail
