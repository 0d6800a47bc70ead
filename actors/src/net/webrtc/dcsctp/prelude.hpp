#pragma once
// What dcSCTP takes from Abseil and from the rest of WebRTC, in the standard library's terms. So it needs
// neither, logs nothing, and throws where it would end the process.
#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <limits>
#include <memory>
#include <numeric>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

// The names here are dcSCTP's choice.
// NOLINTBEGIN

// The host may have a WebRTC of its own.
#define absl tickferry_absl
#define dcsctp tickferry_dcsctp
#define rtc tickferry_rtc
#define webrtc tickferry_webrtc
#define crc32c_value tickferry::detail::sctp::checksum

namespace tickferry::detail::sctp {
std::uint32_t checksum(const std::uint8_t* bytes, std::size_t size);
}

namespace absl {

using std::bind_front;
using std::make_optional;
using std::nullopt;
using std::optional;
using std::string_view;

template <class T>
std::unique_ptr<T> WrapUnique(T* owned) {
  return std::unique_ptr<T>{owned};
}

#define TICKFERRY_OVER_CONTAINER(ALGORITHM)                                     \
  auto c_##ALGORITHM(auto&& container, auto&&... more) {                        \
    return std::ALGORITHM(std::begin(container), std::end(container), more...); \
  }
TICKFERRY_OVER_CONTAINER(accumulate)
TICKFERRY_OVER_CONTAINER(adjacent_find)
TICKFERRY_OVER_CONTAINER(any_of)
TICKFERRY_OVER_CONTAINER(count_if)
TICKFERRY_OVER_CONTAINER(lower_bound)
TICKFERRY_OVER_CONTAINER(sort)
TICKFERRY_OVER_CONTAINER(upper_bound)

}  // namespace absl

namespace webrtc {

struct SequenceChecker {};
struct TaskQueueBase {
  enum class DelayPrecision { kLow, kHigh };
};

}  // namespace webrtc

namespace rtc {

struct RefCountInterface {};
template <class T>
using scoped_refptr = std::shared_ptr<T>;
template <class T, class Argument>
std::shared_ptr<T> make_ref_counted(Argument&& argument) {
  return std::make_shared<T>(std::forward<Argument>(argument));
}

std::string StringFormat(const char* format, auto... values) {
  std::array<char, 256> text{};
  std::snprintf(text.data(), text.size(), format, values...);
  return text.data();
}

class StringBuilder {
 public:
  template <class T>
  StringBuilder& operator<<(const T& value) {
    if constexpr (std::is_arithmetic_v<T>) {
      text_ += std::to_string(value);
    } else {
      text_ += value;
    }
    return *this;
  }
  void AppendFormat(const char* format, auto... values) { text_ += StringFormat(format, values...); }
  const std::string& str() const { return text_; }
  std::string Release() { return std::move(text_); }

 private:
  std::string text_;
};

struct Silence {
  const Silence& operator<<(const auto&) const { return *this; }
};

}  // namespace rtc

#define ABSL_DEPRECATED(WHY)
#define RTC_CHECK(CONDITION)                        \
  if (!(CONDITION)) throw std::logic_error {        \
      "a check of dcSCTP's has failed: " #CONDITION \
    }
#define RTC_CHECK_NE(LEFT, RIGHT) RTC_CHECK((LEFT) != (RIGHT))
#define RTC_LOG(...)           \
  while (false) rtc::Silence { \
    }
#define RTC_DLOG RTC_LOG
#define RTC_DLOG_IS_ON false
#define RTC_DCHECK RTC_LOG
#define RTC_DCHECK_EQ RTC_LOG
#define RTC_DCHECK_GT RTC_LOG
#define RTC_DCHECK_LT RTC_LOG
#define RTC_DCHECK_NOTREACHED RTC_LOG
#define RTC_DCHECK_RUN_ON RTC_LOG

// NOLINTEND
