#pragma once
#include <filesystem>
#include <string_view>
#include <system_error>

namespace tickferry::detail::platform {

/// Makes a file that only this user can ever have read, and waits until `content` is on the disk.
/// It replaces nothing, not even a link: that is std::errc::file_exists. After an error it has left no file.
/// From then on, a limit on file sizes fails this thread's writes, and does not end the process.
[[nodiscard]] std::error_code create_private_file(const std::filesystem::path& file,
                                                  std::string_view content);

}  // namespace tickferry::detail::platform
