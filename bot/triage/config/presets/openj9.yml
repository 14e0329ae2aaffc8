# The vocabulary of eclipse-openj9/openj9.
labels:
  defaults: false
  faults:
    segfault: segfault
    assertion: assertion
  # No comp:gc: the collector is where corruption is noticed, and often not where it is caused.
  components:
    jit: "comp:jit"
    vm: "comp:vm"
private_channel: >-
  Run `jpackcore` on it (except on Windows), and ask a maintainer here for a private transfer.
