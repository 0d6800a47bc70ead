#pragma once
#include <algorithm>
#include <vector>

#include "observe/track.hpp"

namespace tickferry::detail {

/// Makes one thread's spans, which stand in the order of their ends, nest or lie apart. They were timed by
/// two clocks, so their edges can cross by a little, and a viewer drops a span that crosses another.
inline void nest(std::vector<Span>& spans) {
  std::vector<const Span*> outermost;  // of those so far, in order
  for (Span& span : spans) {
    TimePoint ended = span.began + span.took;
    if (!outermost.empty()) ended = std::max(ended, outermost.back()->began + outermost.back()->took);
    // An earlier one that lies mostly inside this one was a part of it.
    const TimePoint measured = span.began;
    for (; !outermost.empty() && outermost.back()->began + outermost.back()->took / 2 >= measured;
         outermost.pop_back()) {
      span.began = std::min(span.began, outermost.back()->began);
    }
    if (!outermost.empty())
      span.began = std::max(span.began, outermost.back()->began + outermost.back()->took);
    span.took = ended - span.began;
    outermost.push_back(&span);
  }
}

}  // namespace tickferry::detail
