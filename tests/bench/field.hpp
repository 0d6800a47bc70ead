#pragma once
// Designs take turns tick by tick in one process, so that drift in the machine hits all alike.
#include <deque>
#include <functional>

#include "design.hpp"
#include "suites.hpp"

namespace tickferry::bench {

/// A design, its clients, and what was measured of it.
class Entrant {
 public:
  Entrant(std::string design_name, const Shape& shape, detail::Workspace& workspace);

  void come_to_rest() const;
  /// What this thread does `before` and `after` is not counted, but other threads' work meanwhile is.
  void measure(bool counted, const std::function<void()>& before, const std::function<void()>& game,
               const std::function<void()>& after = {});
  void verify_sent(const Tick& tick);
  std::size_t take_wire_bytes() const;
  [[nodiscard]] std::map<std::string, double> figures(std::size_t packets) const;

  const std::string name;
  const std::unique_ptr<Design> design;
  std::deque<Client> clients;
  Samples latency;
  double ticks_added = 0;

 private:
  Samples game_cpu_;
  Samples game_wall_;
  Samples all_cpu_;
};

class Field {
 public:
  using Turn = std::function<void(Entrant&, const Tick&, bool counted)>;

  /// The workload sets the shape's numbers.
  Field(const Workload& workload, std::initializer_list<const char*> names, Shape shape = {});

  /// Plays a tenth as many ticks again first, uncounted, so that buffers have grown.
  Results play(Sharing sharing, const Turn& turn);

 private:
  const Workload& workload_;
  detail::Workspace workspace_;

 public:
  std::deque<Entrant> entrants;
};

}  // namespace tickferry::bench
