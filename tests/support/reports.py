"""Small crash reports, for tests whose subject is the bot and not the parser."""

QUESTION = "How do I build this with a custom toolchain?"
SOURCE = "Here is the source:\n\n```c\nint twice(int x) {\n  return x + x;\n}\nint main(void) { return twice(1); }\n```"


def sanitizer_report(area="Lexer"):
    """Needs nothing more. Reports with the same `area` are the same crash, and others are not."""
    name = area.lower()
    return f"""\
```
==4120==ERROR: AddressSanitizer: heap-use-after-free on address 0x602000000010 at pc 0x55d0c1 bp 0x7ffd10 sp 0x7ffd08
READ of size 4 at 0x602000000010 thread T0
    #0 0x55d0c1 in {area}::peek{area}(int) /src/{name}/{name}.cpp:88:12
    #1 0x55d1f2 in {area}::advance{area}() /src/{name}/{name}.cpp:140:5
    #2 0x55d2a3 in {area}Driver::step{area}() /src/{name}/{name}_driver.cpp:52:9
    #3 0x55d3b4 in {area}Driver::run{area}() /src/{name}/{name}_driver.cpp:21:3
    #4 0x55d4c5 in main /src/main.cpp:10:3

SUMMARY: AddressSanitizer: heap-use-after-free /src/{name}/{name}.cpp:88:12 in {area}::peek{area}(int)
```
"""


COMPILER_REPORT = """\
```
PLEASE submit a bug report to https://github.com/llvm/llvm-project/issues/ and include the crash backtrace, preprocessed source, and associated run script.
Stack dump:
0.\tProgram arguments: clang -O2 -c blur.c
1.\t<eof> parser at end of file
2.\tCode generation
3.\tRunning pass 'Function Pass Manager' on module 'blur.c'.
4.\tRunning pass 'Machine Instruction Scheduler' on function '@blur'
 #0 0x000055f1 llvm::sys::PrintStackTrace(llvm::raw_ostream&, int) (/usr/bin/clang+0x1a2b3c)
 #1 0x000055f2 llvm::ScheduleDAGMI::releaseSucc(llvm::SUnit*, llvm::SDep*) (/usr/bin/clang+0x2a2b3c)
 #2 0x000055f3 llvm::ScheduleDAGMILive::schedule() (/usr/bin/clang+0x3a2b3c)
clang: error: clang frontend command failed with exit code 139 (use -v to see invocation)
clang version 18.1.3
```
"""
"""Lacks a reproducer."""


def versioned_report(version, area="Lexer"):
    """A `sanitizer_report` from an issue form that asks for the version."""
    return f"### Version\n\n{version}\n\n### Log\n\n{sanitizer_report(area)}"
