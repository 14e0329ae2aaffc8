// The program. With no argument it faults in the library; with one, it aborts; with two, an
// assertion fails.
#ifdef HANDLER
#include <assert.h>
#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#endif

namespace glaze {
struct Recipe;
int mix(const Recipe *recipe, int index);
}  // namespace glaze

namespace kiln {
const glaze::Recipe *volatile recipe;

#ifdef HANDLER
void report(int signal) {
  void *stack[64];
  fprintf(stderr, "kiln crashed with signal %d\n", signal);
  backtrace_symbols_fd(stack, backtrace(stack, 64), 2);
  _exit(1);
}

// The call of abort is the last instruction, so its return address is outside the function.
__attribute__((noinline, noreturn)) void overheat() { abort(); }
#endif

__attribute__((always_inline)) inline int coat(int layer) {
  return glaze::mix(recipe, layer) + 5;
}

__attribute__((noinline)) int fire(int layers) {
#ifdef HANDLER
  assert(layers < 3);
  if (layers > 1) overheat();
#endif
  return coat(layers) * 11;
}
}  // namespace kiln

int main(int count, char **) {
#ifdef HANDLER
  signal(SIGSEGV, kiln::report);
  signal(SIGABRT, kiln::report);
#endif
  return kiln::fire(count) + 13;
}
