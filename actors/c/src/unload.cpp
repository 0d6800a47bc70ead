// Only in the self-contained shared library, which has a standard library of its own.
#include <cstddef>

#ifdef __GLIBCXX__
namespace __gnu_cxx {
void __freeres() noexcept;
}

namespace {

/// That library keeps 72 KiB for throwing when memory has run out, and would leave it behind at each unload.
const struct AtUnload {
  ~AtUnload() { __gnu_cxx::__freeres(); }
} at_unload;

}  // namespace
#endif
