#pragma once
#include <condition_variable>
#include <cstdint>
#include <map>
#include <mutex>

#include "attachment.hpp"
#include "boundary.hpp"
#include "tickferry/connection.hpp"

namespace tickferry::c {

class EndpointBinding;

/// The connections on their way to one site. They have no handle meanwhile, and the site may never be drained
/// again, so its binding must be able to find them at its end. It lasts as long as the runtime.
class Arrivals {
 public:
  struct Expected {
    Connection connection;
    std::shared_ptr<Attachment> attachment;
    tickferry_arrival_handler handler;
    Context context;
  };
  using Waiting = std::map<std::uint64_t, Expected>;

  /// Whether this thread is inside bring(), where it cannot wait in close().
  static bool bringing() noexcept;

  /// The connection's game thread. As Connection::move_to(), but it throws if the site has no binding.
  bool bring(Expected expected);

  // The site's game thread.
  void open(EndpointBinding& binding);
  /// Waits for the calls of bring(), so all that it returns belong to this site.
  Waiting close();

 private:
  void arrive(std::uint64_t number);

  std::mutex mutex_;  // never held while the host is called
  std::condition_variable settled_;
  EndpointBinding* binding_ = nullptr;
  int unsettled_ = 0;
  std::uint64_t last_number_ = 0;
  Waiting waiting_;
};

}  // namespace tickferry::c
