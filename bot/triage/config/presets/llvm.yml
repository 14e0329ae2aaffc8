# The vocabulary of llvm/llvm-project. Whether the input was valid is left to people.
labels:
  defaults: false
  crash: crash
  components:
    optimizer: "llvm:optimizations"
    backend: "llvm:codegen"
  rules:
    - label: "clang:frontend"
      component: frontend
      frame: "clang::*"
      unless: {frame: ["clang::CodeGen::*", "clang::tidy::*", "clang::format::*", "clang::ento::*"]}
    - {label: "clang:codegen", frame: "clang::CodeGen::*", component: frontend}
    - {label: "llvm:instcombine", pass: ["instcombine*", "Combine redundant instructions"]}
    - {label: "llvm:instcombine", frame: "llvm::InstCombiner*", depth: 3}
    - {label: "lld:COFF", frame: "lld::coff::*"}
    - {label: "lld:ELF", frame: "lld::elf::*"}
    - {label: "lld:MachO", frame: "lld::macho::*"}
    - {label: mlir, frame: "mlir::*", depth: 3}
requests:
  reproducer: {label: incomplete}
