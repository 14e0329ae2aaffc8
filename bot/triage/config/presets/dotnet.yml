# The vocabulary of dotnet/runtime. Requests have no label: needs-author-action starts a timer
# that closes the issue.
labels:
  defaults: false
  rules:
    - {label: area-CodeGen-coreclr, component: jit, facts: {runtime: CoreCLR}}
    - {label: area-GC-coreclr, component: gc, facts: {runtime: CoreCLR}}
    - {label: area-VM-coreclr, component: vm, facts: {runtime: CoreCLR}}
