// Apart from the rest, so that only a program with TLS loads crypt32.dll.
#include <windows.h>

#include <wincrypt.h>  // after windows.h

#include "platform/roots.hpp"

namespace tickferry::detail::platform {

std::optional<std::vector<std::string>> root_certificates() {
  std::vector<std::string> roots;
  HCERTSTORE store = CertOpenSystemStoreW(0, L"ROOT");
  if (store == nullptr) return roots;
  for (PCCERT_CONTEXT each = nullptr; (each = CertEnumCertificatesInStore(store, each)) != nullptr;)
    roots.emplace_back(reinterpret_cast<const char*>(each->pbCertEncoded), each->cbCertEncoded);
  CertCloseStore(store, 0);
  return roots;
}

}  // namespace tickferry::detail::platform
