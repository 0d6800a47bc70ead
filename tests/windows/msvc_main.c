/* Runs tests/compat/mod.c as a program for the MSVC target, with none of its headers or its C library. */
int plugin_run(int value);
void ExitProcess(unsigned status);

/* Code that uses a double refers to this, which the C library would define. */
int _fltused;

void start(void) { ExitProcess(plugin_run(21) == 42 ? 0 : 1); }
