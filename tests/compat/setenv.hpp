#pragma once
// Put before the released programs on Windows, whose C library has this under another name.
#include <stdlib.h>

#ifdef _WIN32
inline int setenv(const char* name, const char* value, int /*replace*/) { return _putenv_s(name, value); }
#endif
