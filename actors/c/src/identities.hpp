#pragma once
#include <bit>

#include "handle_table.hpp"
#include "tickferry/identity.hpp"

namespace tickferry::c {

inline constinit HandleTable<tickferry_identity, Identity> identities;

inline PublicKey key_from(const tickferry_public_key& given) noexcept { return {std::bit_cast<Key>(given)}; }

}  // namespace tickferry::c
