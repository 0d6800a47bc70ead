#pragma once
// What every function does at the border with C: check arguments, and turn exceptions into results.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "tickferry/tickferry.h"

namespace tickferry::c {

/// An error whose kind the bridge, which is all that this file may know, has no type for.
class Refusal : public std::runtime_error {
 public:
  Refusal(tickferry_result result, const std::string& why) : std::runtime_error{why}, result_{result} {}
  [[nodiscard]] tickferry_result result() const noexcept { return result_; }

 private:
  tickferry_result result_;
};

/// Inside a catch block. It sets the thread's message.
tickferry_result result_of_current_exception() noexcept;

/// The body of a function. What it returns, if anything, is a count, a truth or an enum.
template <class Body>
tickferry_result guarded(Body&& body) noexcept {
  try {
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
      return TICKFERRY_OK;
    } else {
      return static_cast<tickferry_result>(body());
    }
  } catch (...) {
    return result_of_current_exception();
  }
}

[[noreturn]] void throw_failure_of_callback(tickferry_result result);

/// Throws the thread's message if a host's callback has failed.
inline tickferry_result checked(tickferry_result from_callback) {
  if (from_callback < 0) throw_failure_of_callback(from_callback);
  return from_callback;
}

[[noreturn]] void refuse_null(const char* argument);

template <class Pointer>
Pointer required(Pointer pointer, const char* argument) {
  if (pointer == nullptr) refuse_null(argument);
  return pointer;
}

/// Where a result goes, cleared so that a failed call leaves nothing there.
template <class Value>
Value& cleared(Value* destination, const char* argument) {
  return *required(destination, argument) = Value{};
}

/// guarded(), for a function whose one result is what `body` returns.
template <class Value, class Body>
tickferry_result guarded(Value* destination, const char* argument, Body&& body) noexcept {
  return guarded([&] {
    Value& result = cleared(destination, argument);
    result = body();
  });
}

inline std::span<const std::uint8_t> bytes_at(const void* data, std::size_t size) {
  if (data == nullptr && size != 0) refuse_null("a pointer to bytes");
  return {static_cast<const std::uint8_t*>(data), size};
}

inline std::string_view text_or_empty(const char* text) noexcept { return text != nullptr ? text : ""; }

/// For the host to free with tickferry_text_free().
inline char* text_for_host(const std::string& text) {
  char* const copy = new char[text.size() + 1];
  std::memcpy(copy, text.c_str(), text.size() + 1);
  return copy;
}

template <class Enum>
Enum enum_up_to(Enum last, std::int32_t value, const char* argument) {
  if (value < 0 || value > static_cast<std::int32_t>(last))
    throw std::invalid_argument{std::string{argument} + " cannot be " + std::to_string(value)};
  return static_cast<Enum>(value);
}

/// Zero is the default.
template <class Setting, class Given>
void set_if_given(Setting& setting, Given given) {
  if (given != Given{}) setting = Setting{given};
}

/// The `size` that a struct begins with. Throws if it was not set.
std::size_t size_of_struct(const void* fields);
/// Throws if a field that this release does not have is set.
void refuse_unknown_fields(const void* fields, std::size_t known);

/// A caller's struct, which may be an older or a newer one, or null. It may then have set unknown fields.
template <class Struct>
Struct known_fields(const Struct* given) {
  Struct known{};
  if (given != nullptr) std::memcpy(&known, given, std::min(size_of_struct(given), sizeof known));
  return known;
}

template <class Struct>
Struct read_struct(const Struct* given) {
  if (given != nullptr && given->size == sizeof(Struct)) [[likely]]
    return *given;
  refuse_unknown_fields(given, sizeof(Struct));
  return known_fields(given);
}

/// Takes a caller's struct before any work is done, since a refusal afterwards would lose the result.
template <class Struct>
class Output {
 public:
  explicit Output(Struct* destination)
      : destination_{destination}, size_{destination != nullptr ? size_of_struct(destination) : 0} {}

  void write(Struct value) const noexcept {
    if (destination_ == nullptr) return;
    value.size = size_;
    if (size_ > sizeof value) std::memset(destination_, 0, size_);
    std::memcpy(destination_, &value, std::min(size_, sizeof value));
  }

 private:
  Struct* destination_;
  std::size_t size_;
};

/// A host's context, which is freed exactly once. Each function makes one before anything can fail.
class Context {
 public:
  Context(void* context, tickferry_free free) noexcept : context_{context}, free_{free} {}
  Context(Context&& other) noexcept : context_{other.context_}, free_{std::exchange(other.free_, nullptr)} {}
  Context& operator=(Context&&) = delete;
  ~Context() {
    if (free_ != nullptr) free_(context_);
  }

  [[nodiscard]] void* get() const noexcept { return context_; }
  /// For a std::function, which must be copyable.
  std::shared_ptr<const Context> share() { return std::make_shared<const Context>(std::move(*this)); }

 private:
  void* context_;
  tickferry_free free_;
};

}  // namespace tickferry::c
