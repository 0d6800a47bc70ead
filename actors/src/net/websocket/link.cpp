#include "net/websocket/link.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "net/websocket/close_codes.hpp"
#include "tickferry/detail/utf8.hpp"

namespace tickferry::detail::websocket {
namespace {

namespace ws = boost::beast::websocket;
using boost::beast::http::field;

constexpr std::chrono::seconds last_moment{1};
constexpr std::size_t max_departing = 1024;
constexpr std::size_t small_message = 4 << 10;  // a buffer of this size is kept, and not counted

TimePoint time_now() { return std::chrono::steady_clock::now(); }

}  // namespace

bool Links::give_way(std::size_t rivals) {
  const CloseReason reason{Cause::too_many_connections,
                           "the process has no descriptor left, so a stranger gave way; raise ulimit -n"};
  while (!departing.empty()) {
    const std::shared_ptr<Link> oldest = departing.front().lock();
    departing.pop_front();
    if (!oldest || oldest->is_gone()) continue;
    oldest->drop(reason);
    return true;
  }
  std::vector<Link*> strangers;
  std::unordered_map<std::string_view, std::size_t> counts;
  for (const auto& link : all) {
    if (link->is_stranger()) ++counts[strangers.emplace_back(link.get())->machine()];
  }
  if (strangers.size() <= 1) return false;  // or each newcomer would push out the one before
  const auto goes_first = [&](const Link* left, const Link* right) {
    return std::pair{counts[right->machine()], left->began()} <
           std::pair{counts[left->machine()], right->began()};
  };
  Link* const chosen = *std::min_element(strangers.begin(), strangers.end(), goes_first);
  if (counts[chosen->machine()] < rivals) return false;
  chosen->drop(reason);
  return true;
}

Link::Link(Links& links, tcp::StreamPtr stream, std::shared_ptr<Exchange> exchange, const Settings& settings)
    : links_{links},
      exchange_{std::move(exchange)},
      settings_{settings},
      wire_{std::move(stream)},
      timer_{wire_.get_executor()} {
  socket_.auto_fragment(false);
  socket_.read_message_max(settings_.max_stranger_message);
  socket_.control_callback([this](ws::frame_type type, boost::beast::string_view payload) {
    if (type == ws::frame_type::pong) on_pong({payload.data(), payload.size()});
  });
}

void Link::begin() {
  wire_.serve(weak_from_this());
  set_deadline(settings_.timeout);
  watch();
  links_.all.insert(shared_from_this());
}

bool Link::accept(const Upgrade& request, std::string_view address) {
  machine_ = machine_of(address);
  // A browser that offers subprotocols gives up unless one is chosen.
  const std::string chosen = subprotocol_for(request);
  socket_.set_option(ws::stream_base::decorator{[&chosen](ws::response_type& response) {
    response.set(field::server, "tickferry");
    if (!chosen.empty()) response.set(field::sec_websocket_protocol, chosen);
  }});
  ErrorCode error;
  socket_.accept(request, error);
  socket_.set_option(ws::stream_base::decorator{[](ws::response_type& /*no more follow*/) {}});
  wire_.flush();
  error ? leave(reason_for(error)) : wait_for_game();
  return !error;
}

void Link::request_upgrade(const std::string& host, const std::string& target, const std::string& token) {
  is_client_ = true;
  socket_.set_option(ws::stream_base::decorator{[token](ws::request_type& request) {
    request.set(field::user_agent, "tickferry");
    if (!token.empty()) request.set(field::authorization, "Bearer " + token);
  }});
  const auto response = std::make_shared<ws::response_type>();
  socket_.async_handshake(*response, host, target, [self = shared_from_this(), response](ErrorCode error) {
    if (self->state_ != State::handshaking) return;
    if (!error) return self->wait_for_game();
    const std::string_view body = response->body();
    self->drop(
        {Cause::transport_error, error == ws::error::upgrade_declined
                                     ? fmt::format("the server answered {}: {}", response->result_int(),
                                                   printable(body.substr(0, body.find('\n')), 200))
                                     : "the WebSocket handshake failed: " + error.message()});
  });
}

void Link::wait_for_game() {
  state_ = State::waiting;
  set_deadline(settings_.opening_timeout);
  watch();
  exchange_->attach([weak = weak_from_this(), executor = wire_.get_executor()] {
    boost::asio::post(executor, [weak] {
      if (const auto self = weak.lock()) self->obey();
    });
  });
}

void Link::obey() {
  if (state_ >= State::closing) return;
  const Exchange::Orders orders = exchange_->take_orders();
  ByteView rest = orders.messages;
  for (const std::size_t size : orders.sizes) {
    write(rest.first(size));
    rest = rest.subspan(size);
  }
  if (orders.inlet && state_ == State::waiting) {
    inlet_ = orders.inlet;
    state_ = State::open;
    set_deadline(settings_.timeout);
    on_input();
    ping();
    read();
  }
  if (orders.parting) close(*orders.parting);
  wire_.flush();
  if (socket_.is_open() || state_ == State::closing) exchange_->set_unwritten(wire_.unwritten());
  if (orders.resumed && state_ == State::paused) {
    state_ = State::open;
    on_input();
    deliver();
  }
}

void Link::write(ByteView message) {
  if (!socket_.is_open()) return;  // the read that found out is about to say why
  socket_.text(settings_.text && find_invalid_utf8(text_of(message)) == std::string_view::npos);
  ErrorCode ignored;
  socket_.write(boost::asio::buffer(message.data(), message.size()), ignored);
  ++messages_written_;
}

// Beast parks a close and a read inside `socket_`, and for good if a bad frame crosses the close. So their
// handlers must not own the link. The deadline ends that wait.
void Link::close(const Exchange::Parting& parting) {
  if (!socket_.is_open()) return;
  depart(State::closing);
  hurried_ = parting.hurried;
  hurried_ ? set_deadline(last_moment) : put_off_deadline(settings_.timeout);
  watch();
  const CloseFrame frame = close_frame_for(parting.reason);
  socket_.async_close({static_cast<ws::close_code>(frame.code), frame.text},
                      [weak = weak_from_this()](ErrorCode error) {
                        const auto self = weak.lock();
                        if (!self) return;
                        if (!error) self->exchange_->confirm(self->messages_written_);
                        self->leave(error ? self->reason_for(error) : CloseReason{Cause::remote_close});
                      });
}

void Link::wind_down() {
  if (state_ == State::handshaking) return drop({Cause::transport_error, "the runtime has ended"});
  exchange_->part({{Cause::shutdown}, true});
}

// The buffer grows with what has come, and not with what a frame claims.
void Link::read() {
  const std::size_t room = std::clamp<std::size_t>(message_.size(), 1 << 10, 256 << 10);
  socket_.async_read_some(message_.prepare(room),
                          [weak = weak_from_this()](ErrorCode error, std::size_t size) {
                            if (const auto self = weak.lock()) self->on_read(error, size);
                          });
  hold(message_.capacity());
}

void Link::on_input() {
  if (state_ != State::open) return;
  put_off_deadline(settings_.timeout);
  socket_.read_message_max(is_stranger() ? settings_.max_stranger_message : settings_.max_message);
}

void Link::on_read(ErrorCode error, std::size_t size) {
  if (state_ != State::open) return;
  if (error == ws::error::closed) exchange_->confirm(messages_written_);  // it wants no more of them
  if (error) return leave(reason_for(error));
  message_.commit(size);
  socket_.is_message_done() ? deliver() : read();
}

void Link::deliver() {
  const auto whole = message_.data();
  if (inlet_->feed({static_cast<const std::uint8_t*>(whole.data()), whole.size()}) == FeedResult::paused) {
    state_ = State::paused;
    return;
  }
  message_.clear();
  if (message_.capacity() > small_message) message_.shrink_to_fit();
  read();
}

// The runtime's limits count only the messages that it has taken, so these need a total of their own.
void Link::hold(std::size_t bytes) {
  if (bytes <= small_message) bytes = 0;
  if (bytes == held_bytes_) return;
  links_.held_bytes += bytes - std::exchange(held_bytes_, bytes);
  if (bytes == 0) return static_cast<void>(links_.holders.erase(this));
  links_.holders.insert(this);
  while (links_.held_bytes > settings_.max_held_bytes && links_.holders.size() > 1) {
    const auto blame = [](const Link* link) { return std::pair{link->is_stranger(), link->held_bytes_}; };
    const auto milder = [&](const Link* left, const Link* right) { return blame(left) < blame(right); };
    (*std::max_element(links_.holders.begin(), links_.holders.end(), milder))
        ->drop({Cause::receive_overflow,
                "the unfinished messages of all peers exceed limits.total_receive_bytes"});
  }
}

void Link::on_output(std::size_t bytes, Duration waited) {
  const Duration earned = progress_.note_write(bytes, waited, settings_.timeout);
  if (earned != Duration::zero() && (state_ == State::open || state_ == State::closing) && !hurried_)
    put_off_deadline(earned);
  if (socket_.is_open() || state_ == State::closing) exchange_->set_unwritten(wire_.unwritten());
}

void Link::set_deadline(Duration from_now) { deadline_ = after(time_now(), from_now); }

void Link::put_off_deadline(Duration from_now) {
  deadline_ = std::max(deadline_, after(time_now(), from_now));
}

void Link::watch() {
  const TimePoint next_ping = time_now() + settings_.timeout / 3;
  timer_.expires_at(state_ == State::paused ? next_ping : std::min(deadline_, next_ping));
  timer_.async_wait([self = shared_from_this()](ErrorCode cancelled) {
    if (!cancelled && self->state_ != State::gone) self->on_timer();
  });
}

// Beast's own timeout would take a peer that we have paused for a silent one.
void Link::on_timer() {
  watch();
  if (time_now() < deadline_ || state_ == State::paused) {
    if (wire_.unwritten() == 0) ping();
    return;
  }
  if (state_ == State::waiting)
    return drop({Cause::handshake_timeout, "no drain opened it within limits.handshake_timeout"});
  const auto waited = std::chrono::duration_cast<std::chrono::milliseconds>(settings_.timeout);
  drop({Cause::transport_error,
        fmt::format("{} within its timeout of {} ms",
                    state_ == State::handshaking ? "it did not connect" : "the peer did not answer",
                    waited.count())});
}

void Link::ping() {
  if (!socket_.is_open()) return;
  pinged_ = time_now();
  messages_before_ping_ = messages_written_;
  ErrorCode ignored;
  socket_.ping(std::to_string(++pings_).c_str(), ignored);
  wire_.flush();
}

void Link::on_pong(std::string_view payload) {
  if (!inlet_ || payload != std::to_string(pings_)) return;
  inlet_->set_quality(std::chrono::duration<double>{time_now() - pinged_}.count(), 0);
  exchange_->confirm(messages_before_ping_);
}

CloseReason Link::reason_for(ErrorCode error) const {
  if (error == ws::error::closed) {
    const ws::close_reason& given = socket_.reason();
    const CloseFrame frame{given.code, {given.reason.data(), given.reason.size()}};
    return is_client_ ? reason_from_server(frame) : reason_in(frame);
  }
  if (error == ws::error::message_too_big) {
    const std::size_t most = socket_.read_message_max();
    return {Cause::too_large,
            fmt::format("a message exceeds {} bytes, which limits.{} allows", most,
                        most == settings_.max_message ? "max_batch" : "handshake_max_batch")};
  }
  if (error == boost::asio::error::no_buffer_space)
    return {Cause::transport_error, "the peer sends pings, and does not read"};
  if (error == ws::condition::protocol_violation) return {Cause::transport_error, error.message()};
  return {Cause::transport_error, "the connection ended with no close frame: " + error.message()};
}

// No limit on connections counts one that is saying goodbye, and strangers can come in any number.
void Link::depart(State next) {
  if (std::exchange(state_, next) == State::closing || !is_stranger()) return;
  links_.departing.push_back(weak_from_this());
  if (links_.departing.size() <= max_departing) return;
  const std::shared_ptr<Link> oldest = links_.departing.front().lock();
  links_.departing.pop_front();
  if (oldest) oldest->drop({Cause::too_many_connections, "too many strangers are being closed at once"});
}

void Link::leave(const CloseReason& reason) {
  if (state_ >= State::leaving) return;
  depart(State::leaving);
  set_deadline(last_moment);
  watch();
  exchange_->end(reason);
  wire_.finish();
}

void Link::on_finished() { drop({Cause::remote_close}); }

void Link::drop(const CloseReason& reason) {
  if (std::exchange(state_, State::gone) == State::gone) return;
  const auto self = shared_from_this();
  wire_.stream().tcp().close();
  timer_.cancel();
  hold(0);
  links_.all.erase(self);
  exchange_->end(reason);
}

}  // namespace tickferry::detail::websocket
