/* Runs tests/compat/mod.c as a program. */
#include <stdio.h>
#include <tickferry/tickferry.h>

int plugin_run(int value);

int main(void) {
  const int result = plugin_run(21);
  if (result != 42) printf("line %d failed; the last error is: %s\n", -result, tickferry_error_message());
  return result != 42;
}
