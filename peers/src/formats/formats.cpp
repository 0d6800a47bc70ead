// The list of formats, which no other file of the library has.
#include <array>
#include <stdexcept>

#include "tickferry/detail/format.hpp"

namespace tickferry::detail {

extern const WireFormat bedrock_format;
extern const WireFormat native_format;
extern const WireFormat custom_format;
extern const WireFormat nethernet_format;
extern const WireFormat raw_format;

namespace {

constexpr std::array all_formats{&bedrock_format, &native_format, &custom_format, &nethernet_format,
                                 &raw_format};

}  // namespace

std::span<const WireFormat* const> wire_formats() noexcept { return all_formats; }
const WireFormat& wire_format(Format format) { return *all_formats.at(static_cast<std::size_t>(format)); }
Format secure_format() noexcept { return Format::native; }

}  // namespace tickferry::detail
