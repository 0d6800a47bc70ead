#include "net/quic/link.hpp"

#include <algorithm>
#include <utility>

#include "net/driver.hpp"
#include "net/quic/ngtcp2/tls_session.hpp"
#include "tickferry/detail/utf8.hpp"

namespace tickferry::detail::quic {
namespace {

/// What may be left for it to deliver when nobody watches any more, and in a hurry.
constexpr std::size_t unwatched_bytes = std::size_t{64} << 10U;
constexpr std::size_t last_word_bytes = std::size_t{16} << 10U;

/// The detail of a fault may tell of the host's insides.
Farewell farewell_for(const CloseReason& reason) {
  if (reason.cause != Cause::local_close) return {0, std::string{to_string(reason.cause)}};
  return {reason.code, printable(reason.detail, longest_reason)};
}

}  // namespace

LinkSettings::LinkSettings(Format format, const Limits& limits, std::optional<Duration> its_timeout,
                           const LinkSimulation& simulate)
    : max_frame{largest_frame(format, limits.max_batch), "limits.max_batch, as a frame"},
      max_stranger_frame{largest_frame(format, std::min(limits.handshake_max_batch, limits.max_batch)),
                         "limits.handshake_max_batch, as a frame"},
      max_stranger_unfinished{limits.handshake_receive_bytes, "limits.handshake_receive_bytes"},
      timeout{its_timeout.value_or(std::chrono::seconds{30})},
      simulation{simulate} {}

Link::Link(std::shared_ptr<Hub> hub, Side side, const LinkSettings& settings, std::uint32_t number)
    : working_set{hub->working_sets.take()},
      hub_{std::move(hub)},
      settings_{settings},
      line_{settings.simulation, number},
      receiver_{side, side == Side::server ? settings.max_stranger_frame : settings.max_frame},
      is_stranger_{side == Side::server} {}

Link::~Link() {
  hub_->held.charge(charged_, 0);
  hub_->working_sets.give_back(working_set);
}

void Link::receive(const UdpSocket::Incoming& datagram, TimePoint now) {
  {
    const Lock lock{inbox_mutex_};
    if (inbox_.size() >= inbox_room_) return;
    inbox_.push_back({datagram.path, Buffer{{datagram.bytes.data(), datagram.size}}, now});
    if (turn_asked_) return;
  }
  wake();
}

void Link::note_working_set() noexcept {
  working_set.clear();
  working_set.add(WorkingSet::both, counts(), 1);
  working_set.add(WorkingSet::both, this, sizeof *this);
  peer_->add_to(working_set);
  for (const Inbound* each : {&receiver_.inbound, &undelivered_}) {
    working_set.add(WorkingSet::reading, each->frames.data(), sizeof(Inbound::Frame));
    working_set.add(WorkingSet::reading, each->bytes.data(), cache_line_size);
  }
  sender_.add_to(working_set);
}

void Link::wake() { ask_for_turn(false); }

void Link::ask_for_turn(bool even_if_asked) {
  const Lock lock{inbox_mutex_};
  if (std::exchange(turn_asked_, true) && !even_if_asked) return;
  if (rank_ == Hub::Rank::established && inlet_ && !leaves_actor_ && inlet_->request_work()) return;
  hub_->enqueue(shared_from_this(), rank_);
}

void Link::start(std::shared_ptr<ActorInlet> inlet) {
  {
    const Lock lock{mutex_};
    const Lock inbox_lock{inbox_mutex_};
    inlet_ = std::move(inlet);
    reports_to_ = inlet_.get();
  }
  wake();
}

void Link::take(ByteView frame, const ActorTransport::Sending& how) {
  prefetch(this, sizeof *this);
  const Lock lock{mutex_};
  if (end_) return;
  if (!lookahead_.has_begun()) {
    lookahead_.begin(working_set, WorkingSet::writing);
    hub_->working_sets.note_writing_turn(working_set);
  }
  sender_.add(frame, how, may_be_lost(how.reliability) ? read_clock(nullptr) : now_);
  if (reports_to_ != nullptr) report_backlog(*reports_to_);
}

void Link::set_priority(std::uint8_t channel, int priority) {
  const Lock lock{mutex_};
  sender_.set_priority(channel, priority);
}

void Link::redirect(const std::string& url, const std::string& token) {
  {
    const Lock lock{mutex_};
    if (end_) return;
    sender_.add_last_message(Message::redirect, redirect_body(url, token).view());
    if (reports_to_ != nullptr) report_backlog(*reports_to_);
  }
  wake();
}

bool Link::is_ready_to_close() {
  const Lock lock{mutex_};
  owes_writable_ = sender_.unsent() > unwatched_bytes;
  return !owes_writable_;
}

void Link::close(const CloseReason& reason, bool in_a_hurry) {
  Lock lock{mutex_};
  Duration patience = settings_.timeout;
  if (in_a_hurry)
    patience = sender_.unsent() <= last_word_bytes ? std::chrono::milliseconds{750} : Duration{};
  // It waits for a handshake only if there is something to tell the peer.
  const bool has_words = reason.cause == Cause::local_close && (reason.code != 0 || !reason.detail.empty());
  if (!(peer_ && peer_->is_established()) && sender_.backlog() == 0 && !has_words) patience = {};
  lock.unlock();
  begin_closing({Cause::remote_close}, farewell_for(reason), read_clock(nullptr) + patience);
}

void Link::refuse(CloseReason reason, Farewell farewell) {
  begin_closing(std::move(reason), std::move(farewell), TimePoint{});
}

// An actor that has been asked for a turn may never take it now.
void Link::begin_closing(CloseReason reason, Farewell farewell, TimePoint deadline) {
  {
    const Lock lock{mutex_};
    const bool cannot_wait = deadline == TimePoint{};
    if (closing_ && !cannot_wait) return;
    if (closing_) farewell = closing_->farewell;
    if (closing_ && closing_->reason.is_fault()) reason = closing_->reason;
    closing_ = {std::move(reason), std::move(farewell), deadline};
    const Lock inbox_lock{inbox_mutex_};
    leaves_actor_ = true;
  }
  ask_for_turn(true);
}

void Link::retire_for(Link& next) {
  const std::scoped_lock lock{mutex_, next.mutex_};
  retired_ = true;
  next.line_.sent_bytes += line_.sent_bytes;
  for (const Sender::Lane& lane : sender_.lanes()) {
    if (reports_to_ != nullptr && lane.unsent_reported != 0) reports_to_->set_unsent(lane.number, 0);
  }
  if (reports_to_ != nullptr) std::exchange(reports_to_, nullptr)->set_backlog(0);
}

void Link::use_socket(std::shared_ptr<UdpSocket> socket) {
  const Lock lock{mutex_};
  line_.socket = std::move(socket);
}

bool Link::is_delivering() {
  const Lock lock{mutex_};
  return !end_ || line_.is_sending();
}

void Link::drop() {
  wind_down();
  {
    const Lock lock{mutex_};
    if (closing_) closing_->deadline = {};
  }
  work(true);
  use_socket(nullptr);
  hub_->remove(*this);
  Lock lock{mutex_};
  reports_to_ = nullptr;
  Lock inbox_lock{inbox_mutex_};
  const std::shared_ptr<ActorInlet> last = std::move(inlet_);
  inbox_lock.unlock();
  lock.unlock();
}

void Link::transmit(const Path& path, ByteView datagrams, std::size_t each) {
  lookahead_.step();
  line_.send(path, datagrams, each, now_);
}

void Link::work(bool by_hub) {
  std::shared_ptr<ActorInlet> inlet;  // first, since to let go of it may end the connection
  prefetch(this, sizeof *this);
  {
    const Lock lock{inbox_mutex_};
    if (!by_hub && rank_ != Hub::Rank::established) return;  // a handshake is not for a loop
  }
  const Lock turn{turn_mutex_};
  {
    const Lock lock{inbox_mutex_};
    turn_asked_ = false;
    in_hand_.swap(inbox_);
    inlet = inlet_;
  }
  const auto attempt = [this](const auto& step) {
    try {
      step();
    } catch (const std::exception& error) {
      refuse({Cause::transport_error, error.what()}, farewell_for({Cause::transport_error}));
    }
  };
  TimePoint wanted = never;
  attempt([&] { wanted = read(inlet.get(), by_hub); });
  in_hand_.clear();
  if (in_hand_.capacity() > 16) in_hand_ = {};
  Outcome outcome;
  attempt([&] { outcome = write(inlet.get()); });
  outcome.due = std::min(outcome.due, wanted);
  conclude(outcome, inlet.get());
}

TimePoint Link::read(ActorInlet* inlet, bool by_hub) {
  const auto has_ended = [this] {
    const Lock lock{mutex_};
    return end_.has_value();
  };
  const bool may_start = by_hub && !heard_ && !has_ended();
  const News news = take_in(inlet, may_start ? next_start(read_clock(nullptr)) : std::nullopt);
  heard_ = news.heard;
  if (inlet != nullptr) deliver(*inlet);
  return follow(news, now_);
}

Link::News Link::take_in(ActorInlet* inlet, std::optional<Start> start) {
  constexpr std::size_t player_window = std::size_t{8} << 20U;
  const Lock lock{mutex_};
  now_ = read_clock(nullptr);
  if (!in_hand_.empty()) prefetch(in_hand_.data(), sizeof(Datagram));
  if (!lookahead_.has_begun()) lookahead_.begin(working_set, WorkingSet::reading);
  if (start) {
    line_.socket = std::move(start->socket);
    peer_ = std::make_unique<Peer>(static_cast<Peer::Network&>(*this), sender_, receiver_,
                                   std::move(start->setup), now_);
  }
  if (!peer_) return {.ended = end_.has_value()};
  if (is_stranger_ && inlet != nullptr && !inlet->is_stranger()) {
    is_stranger_ = false;
    receiver_.max_frame = settings_.max_frame;
    peer_->give_credit(player_window);
  }
  line_.receive(in_hand_, *peer_, now_);
  lookahead_.step();

  News news{peer_->has_heard(), peer_->is_established(), peer_->end().has_value(), peer_->needs_retry(),
            std::exchange(receiver_.token, {})};
  news.confirmed = peer_->is_confirmed();
  if (inlet == nullptr || !undelivered_.frames.empty()) return news;
  if (receiver_.inbound.frames.empty()) news.redirect = std::exchange(receiver_.redirect, {});
  std::swap(undelivered_, receiver_.inbound);
  if (retired_) undelivered_ = {};
  return news;
}

// It stops at a pause, and goes on in the turn that Transport::resume() asks for.
void Link::deliver(ActorInlet& inlet) {
  for (; delivered_ < undelivered_.frames.size(); ++delivered_) {
    const Inbound::Frame& frame = undelivered_.frames[delivered_];
    const std::size_t begin = delivered_ == 0 ? 0 : undelivered_.frames[delivered_ - 1].end;
    const ByteView bytes = undelivered_.bytes.view().subspan(begin, frame.end - begin);
    if (frame.reliable) {
      if (inlet.feed_on(frame.channel, bytes, Reliability::reliable_ordered) == FeedResult::paused) return;
    } else if (inlet.offer(frame.channel, bytes) && frame.receipt) {
      receipts_due_.push_back(*frame.receipt);
    }
  }
  undelivered_.frames.clear();
  if (undelivered_.frames.capacity() > 16) undelivered_ = {};
  undelivered_.bytes.clear_and_trim(512);
  delivered_ = 0;
}

Link::Outcome Link::write(ActorInlet* inlet) {
  const Lock lock{mutex_};
  now_ = read_clock(nullptr);
  const bool is_taking = inlet != nullptr && undelivered_.frames.empty();
  if (peer_ && !peer_->end()) answer(is_taking);
  receipts_due_.clear();
  lookahead_.step();
  const bool had_ended = end_.has_value();
  const TimePoint peer_due = send();
  const bool has_just_ended = end_ && !had_ended;  // which follow() hears of in another turn
  if (end_ && peer_) {
    receiver_.drop_unfinished();
    charge();
  }

  lookahead_.end();
  if (peer_ && turns_taken_++ % 8 == 0) note_working_set();

  Outcome outcome{.due = std::min(peer_due, line_.advance(now_))};
  outcome.finished = end_ && peer_due == never && !line_.is_sending();
  if (outcome.finished) line_.socket.reset();
  const bool has_more = !receiver_.inbound.frames.empty() || receiver_.redirect;
  if ((is_taking && has_more) || has_just_ended) outcome.due = now_;
  if (peer_) {
    const Lock inbox_lock{inbox_mutex_};
    rank_ = peer_->is_established() ? Hub::Rank::established : Hub::Rank::handshaking;
    inbox_room_ = !peer_->is_established() ? 64 : is_stranger_ ? 128 : 2048;
  }
  if (inlet == nullptr) return outcome;
  if (closing_ || (is_taking && !has_more)) outcome.end = end_;
  if (outcome.end && retired_)
    outcome.end = {Cause::transport_error, "the server that redirected it did not take its last packets"};
  report(*inlet, outcome);
  return outcome;
}

void Link::answer(bool is_taking) {
  sender_.add_receipts(receipts_due_);
  if (is_taking && receiver_.inbound.frames.empty()) peer_->give_credit();
  const NamedLimit& own = settings_.max_stranger_unfinished;
  const bool exceeds_own = is_stranger_ && receiver_.unfinished() > own.value;
  if (charge() && !exceeds_own) return;
  const CloseReason reason{
      Cause::receive_overflow,
      "unfinished frames exceed " + (exceeds_own ? own.text() : "its share of limits.total_receive_bytes")};
  peer_->close(reason, farewell_for(reason), now_);
}

bool Link::charge() noexcept {
  return hub_->held.charge(charged_, peer_->memory() + receiver_.size() + undelivered_.size());
}

TimePoint Link::send() {
  // One that is refused is not told that its frames have come.
  const bool is_refused = closing_ && closing_->deadline == TimePoint{} && !end_;
  const TimePoint due = peer_ && !(is_refused && !peer_->end()) ? peer_->send(now_) : never;
  if (peer_ && !end_) end_ = peer_->end();
  if (end_ || !closing_) return due;
  const bool is_done = peer_ && peer_->is_confirmed() && sender_.is_done();
  if (!is_done && now_ < closing_->deadline) return std::min(due, closing_->deadline);

  if (reports_to_ != nullptr) report_backlog(*reports_to_);
  end_ = closing_->reason;
  if (!end_->is_fault() && sender_.backlog() != 0)
    end_ = {Cause::transport_error, "the peer did not take the last frames"};
  if (!peer_) return sender_.give_up(), never;
  peer_->close(*end_, closing_->farewell, now_);
  return peer_->send(now_);
}

void Link::report(ActorInlet& inlet, Outcome& outcome) {
  outcome.verdicts = std::exchange(sender_.verdicts, {});
  if (sender_.stale_packets != 0) inlet.count_stale(std::exchange(sender_.stale_packets, 0));
  if (reports_to_ == nullptr) return;
  outcome.writable = sender_.unsent() <= unwatched_bytes && std::exchange(owes_writable_, false);
  if (end_) return;  // the backlog stays as it was, since that is what was lost
  report_backlog(inlet);
  if (!peer_ || !peer_->is_established()) return;
  inlet.set_quality(std::chrono::duration<double>{peer_->rtt()}.count(), peer_->controller().loss());
  inlet.set_link({static_cast<std::uint64_t>(peer_->controller().rate()), line_.sent_bytes, peer_->heard()});
}

void Link::report_backlog(ActorInlet& inlet) {
  for (Sender::Lane& lane : sender_.lanes()) {
    if (lane.number != control_lane && std::exchange(lane.unsent_reported, lane.unsent()) != lane.unsent())
      inlet.set_unsent(lane.number, lane.unsent());
  }
  if (const std::size_t backlog = sender_.backlog(); std::exchange(backlog_reported_, backlog) != backlog)
    inlet.set_backlog(backlog);
}

void Link::conclude(const Outcome& outcome, ActorInlet* inlet) {
  for (const auto& [number, arrived] : outcome.verdicts) inlet->give_receipt(number, arrived);
  if (outcome.writable) inlet->writable();
  if (outcome.end) {
    Lock lock{mutex_};
    // A connection must not go on with a gap in what it has sent.
    const bool reports = std::exchange(reports_to_, nullptr) != nullptr || (retired_ && sender_.lost_frames);
    lock.unlock();
    if (reports) inlet->ended(*outcome.end);
    const Lock inbox_lock{inbox_mutex_};
    inlet_.reset();
  }
  if (outcome.finished) hub_->remove(*this);
  outcome.due <= read_clock(nullptr) ? wake() : hub_->arm(*this, outcome.due);
}

}  // namespace tickferry::detail::quic
