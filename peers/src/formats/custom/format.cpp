// Batches as they are: the host's own peers are the whole codec.
#include "tickferry/detail/format.hpp"

namespace tickferry::detail {

extern constinit const WireFormat custom_format{
    .name = "custom",
    .make_framing = [](CodecState& /*state*/,
                       const HandshakeKey* /*key*/) { return std::make_unique<Framing>(); },
    .why_no_cipher = "give the key to a peer of your own"};

}  // namespace tickferry::detail
