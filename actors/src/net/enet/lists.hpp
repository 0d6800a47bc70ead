#pragma once
#include <enet/enet.h>

namespace tickferry::detail::enet {

/// `visit` may take the command out of the list.
template <class Command, class Visitor>
void for_each_in(ENetList& list, Visitor visit) {
  for (ENetListIterator next = enet_list_begin(&list); next != enet_list_end(&list);) {
    auto& command = *reinterpret_cast<Command*>(next);
    next = enet_list_next(next);
    visit(command);
  }
}

}  // namespace tickferry::detail::enet
