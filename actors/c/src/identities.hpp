#pragma once
#include <bit>

#include "handle_table.hpp"
#include "tickferry/identity.hpp"

namespace tickferry::c {

struct HeldIdentity {
  static constexpr const char* kind = "identity";
  Identity identity;
};

inline constinit HandleTable<tickferry_identity, HeldIdentity> identities;

inline PublicKey key_from(const tickferry_public_key& given) noexcept { return {std::bit_cast<Key>(given)}; }

}  // namespace tickferry::c
