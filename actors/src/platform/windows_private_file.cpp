#include <windows.h>

#include <array>
#include <cstddef>

#include "platform/private_file.hpp"

namespace tickferry::detail::platform {
namespace {

std::error_code last_error() {
  const DWORD error = GetLastError();
  if (error == ERROR_FILE_EXISTS) return std::make_error_code(std::errc::file_exists);
  return {static_cast<int>(error), std::system_category()};
}

/// Full access for the process's user, none for anyone else, and nothing inherited from the folder.
struct OnlyThisUser {
  bool build() {
    HANDLE token = nullptr;
    if (OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token) == 0) return false;
    DWORD size = 0;
    const BOOL known = GetTokenInformation(token, TokenUser, user.data(), sizeof user, &size);
    CloseHandle(token);
    auto* const acl = reinterpret_cast<ACL*>(list.data());
    return known != 0 && InitializeAcl(acl, sizeof list, ACL_REVISION) != 0 &&
           AddAccessAllowedAce(acl, ACL_REVISION, FILE_ALL_ACCESS,
                               reinterpret_cast<TOKEN_USER*>(user.data())->User.Sid) != 0 &&
           InitializeSecurityDescriptor(&descriptor, SECURITY_DESCRIPTOR_REVISION) != 0 &&
           SetSecurityDescriptorDacl(&descriptor, TRUE, acl, FALSE) != 0 &&
           SetSecurityDescriptorControl(&descriptor, SE_DACL_PROTECTED, SE_DACL_PROTECTED) != 0;
  }

  alignas(TOKEN_USER) std::array<std::byte, sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE> user{};
  alignas(
      DWORD) std::array<std::byte, sizeof(ACL) + sizeof(ACCESS_ALLOWED_ACE) + SECURITY_MAX_SID_SIZE> list{};
  SECURITY_DESCRIPTOR descriptor{};
};

}  // namespace

std::error_code create_private_file(const std::filesystem::path& file, std::string_view content) {
  OnlyThisUser access;
  if (!access.build()) return last_error();
  SECURITY_ATTRIBUTES attributes{sizeof attributes, &access.descriptor, FALSE};
  HANDLE handle = CreateFileW(file.c_str(), GENERIC_WRITE, 0, &attributes, CREATE_NEW,
                              FILE_ATTRIBUTE_NORMAL | FILE_FLAG_OPEN_REPARSE_POINT, nullptr);
  if (handle == INVALID_HANDLE_VALUE) return last_error();
  DWORD written = 0;
  const bool whole =
      WriteFile(handle, content.data(), static_cast<DWORD>(content.size()), &written, nullptr) != 0 &&
      FlushFileBuffers(handle) != 0;
  std::error_code error = whole ? std::error_code{} : last_error();
  if (!error && written != content.size()) error = std::make_error_code(std::errc::no_space_on_device);
  CloseHandle(handle);
  if (error) DeleteFileW(file.c_str());
  return error;
}

}  // namespace tickferry::detail::platform
