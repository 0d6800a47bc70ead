#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "platform/private_file.hpp"

namespace tickferry::detail::platform {
namespace {

std::error_code last_error() { return {errno, std::generic_category()}; }

std::error_code write_through(int descriptor, std::string_view content) {
  while (!content.empty()) {
    const ssize_t written = write(descriptor, content.data(), content.size());
    if (written < 0) return last_error();
    content.remove_prefix(static_cast<std::size_t>(written));
  }
  return fsync(descriptor) == 0 ? std::error_code{} : last_error();
}

}  // namespace

std::error_code create_private_file(const std::filesystem::path& file, std::string_view content) {
  sigset_t too_large;
  sigemptyset(&too_large);
  sigaddset(&too_large, SIGXFSZ);
  pthread_sigmask(SIG_BLOCK, &too_large, nullptr);
  const int descriptor = open(file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (descriptor < 0) return last_error();
  std::error_code error = write_through(descriptor, content);
  if (close(descriptor) != 0 && !error) error = last_error();
  if (error) unlink(file.c_str());
  return error;
}

}  // namespace tickferry::detail::platform
