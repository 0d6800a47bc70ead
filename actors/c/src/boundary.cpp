#include "boundary.hpp"

#include <array>
#include <new>

#include "tickferry/detail/site_control.hpp"

namespace tickferry::c {
namespace {

constexpr std::size_t longest_message = 2047;
constexpr std::size_t largest_struct = 4096;

/// It has no destructor, which would keep a shared object loaded until the thread ends.
thread_local std::array<char, longest_message + 1> last_message{"no error"};

tickferry_result set_message(tickferry_result result, std::string_view text) noexcept {
  std::size_t size = std::min(text.size(), longest_message);
  const auto splits_a_character = [&] { return (static_cast<unsigned char>(text[size]) & 0xC0U) == 0x80U; };
  while (size != 0 && size < text.size() && splits_a_character()) --size;
  std::memmove(last_message.data(), text.data(), size);  // a callback may pass the message on
  last_message[size] = '\0';
  return result;
}

}  // namespace

tickferry_result result_of_current_exception() noexcept {
  try {
    throw;
  } catch (const Refusal& error) {
    return set_message(error.result(), error.what());
  } catch (const detail::WrongThread& error) {
    return set_message(TICKFERRY_WRONG_THREAD, error.what());
  } catch (const std::invalid_argument& error) {
    return set_message(TICKFERRY_INVALID_ARGUMENT, error.what());
  } catch (const std::length_error&) {
    return set_message(TICKFERRY_INVALID_ARGUMENT, "a size is larger than any memory");
  } catch (const std::logic_error& error) {
    return set_message(TICKFERRY_INVALID_STATE, error.what());
  } catch (const std::bad_alloc&) {
    return set_message(TICKFERRY_NO_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return set_message(TICKFERRY_FAILED, error.what());
  } catch (...) {
    return set_message(TICKFERRY_FAILED, "an exception that is not a std::exception");
  }
}

void throw_failure_of_callback(tickferry_result result) {
  const std::string why = last_message.data();
  set_message(TICKFERRY_OK, "no error");  // or the next callback to fail without a reason would get this one
  throw std::runtime_error{why != "no error" ? why : "a callback returned " + std::to_string(result)};
}

void refuse_null(const char* argument) { throw std::invalid_argument{std::string{argument} + " is null"}; }

std::size_t size_of_struct(const void* fields) {
  const std::size_t size = *static_cast<const std::size_t*>(fields);
  if (size < sizeof size || size > largest_struct)
    throw std::invalid_argument{"a struct's size is " + std::to_string(size) + "; set it to its sizeof"};
  return size;
}

void refuse_unknown_fields(const void* fields, std::size_t known) {
  if (fields == nullptr) return;
  const auto bytes = bytes_at(fields, size_of_struct(fields));
  const auto unknown = bytes.subspan(std::min(known, bytes.size()));
  if (std::any_of(unknown.begin(), unknown.end(), [](std::uint8_t byte) { return byte != 0; }))
    throw std::invalid_argument{"a struct sets a field that tickferry " TICKFERRY_VERSION " does not have"};
}

}  // namespace tickferry::c

const char* tickferry_version() { return TICKFERRY_VERSION; }

const char* tickferry_error_message() { return tickferry::c::last_message.data(); }

tickferry_result tickferry_fail(const char* message) {
  return tickferry::c::set_message(TICKFERRY_FAILED, tickferry::c::text_or_empty(message));
}
