#pragma once
// What a refused frame looks like, and which setting would read it. Each gives the end of a fault's detail,
// or nothing. They use the workspace's `decompressed`, and run once in a connection's life.
#include <cstdint>
#include <string>

#include "built_in_peers.hpp"

namespace tickferry::detail {

enum class Layout : std::uint8_t { plain, with_id, without_id };

/// For a frame with the wrong first byte.
std::string diagnose_frame(ByteView frame, const ChainContext& context);
/// For a payload that could not be read as `expected`.
std::string diagnose_payload(ByteView payload, Layout expected, const ChainContext& context);

/// Whether it is a Bedrock frame, clear and whole.
bool is_bedrock_frame(ByteView frame, const ChainContext& context);
inline constexpr const char* looks_like_bedrock =
    "; it looks like Bedrock over RakNet: try format = \"bedrock\"";

std::string hex_of(std::uint8_t byte);

}  // namespace tickferry::detail
