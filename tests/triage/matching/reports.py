"""Made-up reports of checks that fail, as their tools print them."""

from tests.support.history import gdb


def assertion(condition, *functions, where="layout.cc:88", inside="check"):
    said = f"app: /src/{where}: void {inside}(): Assertion `{condition}' failed."
    if not functions:
        return said
    return gdb("raise", "abort", "__assert_fail", *functions, signal="SIGABRT, Aborted", said=said)


def java(kind, message, *functions):
    frames = (f"\tat {name}(Source.java:{n + 10})" for n, name in enumerate(functions))
    return "\n".join([f'Exception in thread "main" java.lang.{kind}: {message}', *frames])


def llvm(said, *functions, command="llc in.ll"):
    names = ("llvm::sys::PrintStackTrace", "abort", "llvm::report_fatal_error", *functions)
    frames = (
        f"#{n} 0x00005600001a{n:02x}10 {name}() (/bin/llc+0x1a{n:02x}10)"
        for n, name in enumerate(names)
    )
    return "\n".join(
        ["```", said, "Stack dump:", f"0.\tProgram arguments: {command}", *frames, "```"]
    )


def gcc(finding, verifier="verify_flow_info"):
    return (
        f"blur.c: In function 'blur':\nblur.c:12:1: error: {finding}\n   12 | }}\n      | ^\n"
        f"during GIMPLE pass: vect\nblur.c:12:1: internal compiler error: {verifier} failed\n"
        f"0xa1b2c3 {verifier}()\n0xa1b3c4 execute_function_todo\n0xa1b4c5 execute_todo\n"
        "Please submit a full bug report, with preprocessed source."
    )
