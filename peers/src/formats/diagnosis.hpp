#pragma once
// What a refused frame looks like, and which setting would read it. Each gives the end of a fault's detail,
// or nothing. They use the workspace's `decompressed`, and run once in a connection's life.
#include <string>

#include "tickferry/detail/codec.hpp"

namespace tickferry::detail {

/// For a frame with the wrong first byte.
std::string diagnose_frame(ByteView frame, const CodecState& state);
/// For a payload that could not be read as `expected`.
std::string diagnose_payload(ByteView payload, Layout expected, const CodecState& state);

/// Whether it is a Bedrock frame, clear and whole.
bool is_bedrock_frame(ByteView frame, const CodecState& state);
inline constexpr const char* looks_like_bedrock =
    "; it looks like Bedrock over RakNet: try format = \"bedrock\"";

}  // namespace tickferry::detail
