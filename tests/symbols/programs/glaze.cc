// The shared library. Its fault lies in calls that are inlined into a function it does not export.
namespace glaze {
struct Recipe {
  volatile int parts[4];
  __attribute__((always_inline)) int part(int index) const { return parts[index]; }
};

__attribute__((always_inline)) inline int weigh(const Recipe *recipe, int index) {
  return recipe->part(index) * 3;
}

#ifdef ANOTHER_BUILD
__attribute__((noinline, used)) int sieve(volatile int *mesh) {
  for (int pass = 0; pass < *mesh; pass++) *mesh ^= *mesh * pass + *mesh / 7;
  return *mesh;
}
#endif

__attribute__((noinline, visibility("hidden"))) int blend(const Recipe *recipe, int index) {
  return weigh(recipe, index) + 1;
}

__attribute__((noinline)) int mix(const Recipe *recipe, int index) {
  return blend(recipe, index) * 7;
}
}  // namespace glaze
