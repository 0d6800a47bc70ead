#pragma once
// What our actors say to each other, beside the public messages of tickferry/caf.hpp.
#include <caf/atom.hpp>
#include <string>

#include "tickferry/caf.hpp"

namespace tickferry::detail {

/// To a bridge actor: (relayed_atom, who sent it to the relay, a Request or a Cancel).
/// The answer is an error or (relayed_atom, the reply), so that a relay needs to know no type.
using relayed_atom = caf::atom_constant<caf::atom("tf_relayed")>;

/// To the inspector actor: (find_site_atom, name). The answer is (the bridge actor or null, the signatures
/// that it exposes).
using find_site_atom = caf::atom_constant<caf::atom("tf_site")>;

/// A route's types as they are named on the wire. Empty if they were not registered.
std::string signature_of(const CafRoute& route, const RuntimeOptions& options);

}  // namespace tickferry::detail
