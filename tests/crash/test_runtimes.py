"""Variants of the language runtimes' reports that are too small to deserve a golden file."""

import pytest

from bot.crash import find_crash
from bot.crash.formats import dotnet, go, java, node, python, rust
from tests.support.traces import GOLDEN_INPUTS, read

PARSERS = {
    "dotnet": dotnet,
    "go": go,
    "java": java,
    "node": node,
    "python": python,
    "rust": rust,
}

VARIANTS = {
    "dotnet-event-log": (
        """Description: The process was terminated due to an unhandled exception.
Exception Info: System.InvalidOperationException
   at System.Linq.Enumerable.First[[System.__Canon, mscorlib, Version=4.0.0.0]](System.Collections.Generic.IEnumerable`1<System.__Canon>)
   at Stock.Shelf.Pick()""",
        ("InvalidOperationException", "Stock.Shelf.Pick", None),
    ),
    "dotnet-error-code": (
        """System.ComponentModel.Win32Exception (0x80004005): Access is denied
   at Stock.Printer.Open()""",
        ("Win32Exception", "Stock.Printer.Open", "Access is denied"),
    ),
    "dotnet-top-level-statements": (
        """Unhandled exception. System.Exception: no shelf
   at <Program>$.<Main>$(String[] args) in /src/Program.cs:line 1""",
        ("Exception", "<Program>$.<Main>$", "no shelf"),
    ),
    "dotnet-local-function": (
        """Unhandled exception. Stock.ShelfFull: no room
   at Program.<<Main>$>g__Store|0_0(ValueTuple`2 box) in /src/Program.cs:line 4
   at Program.<Main>$(String[] args) in /src/Program.cs:line 1""",
        ("ShelfFull", "Program.<<Main>$>g__Store|0_0", "no room"),
    ),
    "dotnet-native-aot": (
        """Unhandled exception. System.OverflowException: Too heavy.
   at Stock.Box.Weigh(Int32) + 0x4f
   at stock!<BaseAddress>+0x1a2b3c""",
        ("OverflowException", "Stock.Box.Weigh", "Too heavy."),
    ),
    "dotnet-demystified": (
        """System.TimeoutException: Too slow.
   at async Task<int> Stock.Shelf.CountAsync(string sku) in /src/Shelf.cs:line 5
   at void Stock.Program.Main()""",
        ("TimeoutException", "Stock.Shelf.CountAsync", "Too slow."),
    ),
    "dotnet-japanese": (
        """System.FormatException: 形式が正しくありません。
   場所 Stock.Box.Read(String row) 場所 C:\\src\\Box.cs:行 8""",
        ("FormatException", "Stock.Box.Read", "形式が正しくありません。"),
    ),
    "dotnet-type-last": (
        """Unhandled managed exception: No such shelf (System.ArgumentException)
  at Stock.Shelf.Find (System.String sku) [0x00000] in <filename unknown>:0""",
        ("ArgumentException", "Stock.Shelf.Find", "No such shelf"),
    ),
    "dotnet-no-frames": (
        "Unhandled exception. System.IO.IOException: The disk is full.",
        ("IOException", None, "The disk is full."),
    ),
    "dotnet-fatal-code": (
        """Fatal error. 0xC0000005
   at Stock.Scanner.Read(IntPtr)""",
        ("EXCEPTION_ACCESS_VIOLATION", "Stock.Scanner.Read", "0xC0000005"),
    ),
    "dotnet-mono-libc-assertion": (
        """mono: scanner.c:12: read_label: Assertion `label' failed.
Stacktrace:
  at (wrapper managed-to-native) Stock.Scanner.ReadLabel () <0xffffffff>""",
        ("assertion failure", "Stock.Scanner.ReadLabel", "label"),
    ),
    "go-http-handler": (
        """2024/03/01 10:00:00 http: panic serving [::1]:50112: runtime error: integer divide by zero
goroutine 7 [running]:
net/http.(*conn).serve.func1()
	/usr/local/go/src/net/http/server.go:1868 +0xb9
panic({0x6a1e40?, 0x8f2c10?})
	/usr/local/go/src/runtime/panic.go:920 +0x270
main.price(...)
	/src/main.go:9""",
        ("integer divide by zero", "main.price", "integer divide by zero"),
    ),
    "go-hidden-panic-frame": (
        """panic: no shelf [recovered]
	panic: no shelf

goroutine 1 [running]:
main.load.func1(0xc820010000)
	/src/main.go:5 +0x41
main.pick()
	/src/main.go:9 +0x20""",
        ("panic", "main.pick", "no shelf"),
    ),
    "go-banner-after-output": (
        """BenchmarkPick-8 fatal error: concurrent map writes

goroutine 9 [running]:
example.org/stock.(*Shelf).Put(0xc000010000, {0x4c1a20, 0x3})
	/src/shelf.go:5 +0x41""",
        ("concurrent map writes", "example.org/stock.(*Shelf).Put", "concurrent map writes"),
    ),
    "go-no-banner": (
        """goroutine 1 [running]:
main.pick()
	/src/main.go:9 +0x20
main.main()
	/src/main.go:3 +0x10""",
        ("panic", "main.pick", None),
    ),
    "java-logback": (
        """java.lang.IllegalStateException: no shelf
	at app//org.example.Shelf.pick(Shelf.java:5) ~[stock.jar:1.0]""",
        ("IllegalStateException", "org.example.Shelf.pick", "no shelf"),
    ),
    "java-default-package": (
        """Exception in thread "main" ShelfFull: no room
	at Stock.main(Stock.java:5)""",
        ("ShelfFull", "Stock.main", "no room"),
    ),
    "java-cut-after-cause": (
        """java.lang.RuntimeException: cannot load
	at org.example.Stock.load(Stock.java:8)
Caused by: java.io.EOFException: short read""",
        ("EOFException", "org.example.Stock.load", "short read"),
    ),
    "java-no-frames": (
        'Exception in thread "main" java.lang.OutOfMemoryError: Java heap space',
        ("OutOfMemoryError", None, "Java heap space"),
    ),
    "java-compiler": (
        """java.lang.AssertionError
	at jdk.compiler/com.sun.tools.javac.util.Assert.error(Assert.java:155)
	at jdk.compiler/com.sun.tools.javac.comp.Attr.visitLambda(Attr.java:3010)""",
        ("AssertionError", "com.sun.tools.javac.comp.Attr.visitLambda", None),
    ),
    "node-old-built-ins": (
        """events.js:174
      throw er; // Unhandled 'error' event
      ^

Error [ERR_STREAM_DESTROYED]: Cannot call write
    at doWrite (_stream_writable.js:411:19)
    at new Ledger (C:\\Program Files (x86)\\stock\\ledger.js:4:9)""",
        ("Error", "Ledger", "Cannot call write"),
    ),
    "node-aggregate": (
        """AggregateError: all failed
    at audit (file:///src/stock.mjs:9:11) {
  [errors]: [
    TypeError: no shelf
        at pick (file:///src/stock.mjs:2:9)""",
        ("TypeError", "pick", "no shelf"),
    ),
    "node-old-assertion": (
        """node[412]: ../src/node_zlib.cc:260:void node::ZlibStream::Close(): Assertion `init_done_' failed.
 1: 0xa24ed0 node::Abort() [node]
 2: 0xa24f4e  [node]
 3: 0xae1c2f node::ZlibStream::Close() [node]""",
        ("assertion failure", "node::ZlibStream::Close", "init_done_"),
    ),
    "python-custom-exception": (
        """Traceback (most recent call last):
  File "stock.py", line 3, in pick
    Shelf
  File "/usr/lib/python3.12/site-packages/shelves/core.py", line 8, in take
    raise Empty()
shelves.core.Empty""",
        ("Empty", "take", None),
    ),
    "python-only-standard-library": (
        """Traceback (most recent call last):
  File "C:\\Python312\\Lib\\json\\tool.py", line 83, in main
  File "C:\\Python312\\Lib\\json\\decoder.py", line 9, in decode
ValueError: bad""",
        ("ValueError", "decode", "bad"),
    ),
    "python-cause-in-standard-library": (
        """Traceback (most recent call last):
  File "/usr/lib/python3.12/urllib/request.py", line 1344, in do_open
socket.gaierror: [Errno -2] Name or service not known

During handling of the above exception, another exception occurred:

Traceback (most recent call last):
  File "stock.py", line 3, in fetch
  File "/usr/lib/python3.12/urllib/request.py", line 1347, in do_open
urllib.error.URLError: <urlopen error>""",
        ("socket.gaierror", "fetch", "[Errno -2] Name or service not known"),
    ),
    "python-windows-fault": (
        """Windows fatal exception: access violation

Current thread 0x00001f2c (most recent call first):
  File "C:\\stock\\scan.py", line 4 in scan""",
        ("EXCEPTION_ACCESS_VIOLATION", "scan", None),
    ),
    "python-no-header": (
        """  File "stock.py", line 3, in pick
    return shelf[sku]
KeyError: 'bolt'""",
        ("KeyError", "pick", "'bolt'"),
    ),
    "rust-slice-index": (
        """thread 'main' panicked at 'index out of bounds', src/main.rs:2:5
stack backtrace:
   0: core::panicking::panic_bounds_check
   1: <usize as core::slice::index::SliceIndex<[T]>>::index
   2: stock::pick""",
        ("panic", "stock::pick", "index out of bounds"),
    ),
    "rust-color-eyre": (
        """The application panicked (crashed).
Message:  no shelf
Location: src/main.rs:4""",
        ("panic", None, "no shelf"),
    ),
    "rust-bug-with-source": (
        """error: internal compiler error: compiler/rustc_middle/src/ty/layout.rs:80:13: no layout

thread 'rustc' panicked at compiler/rustc_middle/src/ty/layout.rs:80:13:
Box<dyn Any>
stack backtrace:
   0: std::panicking::begin_panic::<rustc_errors::ExplicitBug>
   1: rustc_middle::util::bug::opt_span_bug_fmt::<rustc_span::span_encoding::Span>::{closure#0}
   2: rustc_middle::util::bug::bug_fmt
   3: rustc_ty_utils::layout::layout_of""",
        ("internal compiler error", "rustc_ty_utils::layout::layout_of", "no layout"),
    ),
}

NOT_CRASHES = {
    "c-header": "shelf.c:1:10: fatal error: 'shelf.h' file not found",
    "go-source": 'if err != nil {\n\tpanic(err)\n}\nlog.Print("panic: no shelf")\nmain.pick()',
    "go-waiting": "goroutine 5 [chan receive]:\nmain.wait()\n\t/src/main.go:9 +0x20\nmain.main()\n\t/src/main.go:3 +0x10",
    "mono-version": "Mono JIT compiler version 6.8.0\n\tTLS: __thread\n\tSIGSEGV: altstack",
    "mono-thread-dump": '"Finalizer" tid=0x0x7f1 this=0x0x7f2\n'
    + "  at Stock.Shelf.Wait () <0x0001f>\n  at Stock.Shelf.Fill () <0x0002f>\n  at Stock.Shelf.Run () <0x0003f>",
    "prose": "Look at Stock.Shelf.Find() and\nat Stock.Shelf.Put(), where it is slow.",
    "pytest-verdict": "test_stock.py:3: in test_price\n    assert price() == 1\nE   AssertionError: assert 2 == 1",
    "python-interrupt": 'Traceback (most recent call last):\n  File "stock.py", line 3, in wait\nKeyboardInterrupt',
}


@pytest.mark.parametrize("name", VARIANTS)
def test_variant(name):
    text, expected = VARIANTS[name]
    crash = find_crash(text)
    assert (crash.format, crash.kind, crash.top, crash.message) == (name.split("-")[0], *expected)


@pytest.mark.parametrize("name", NOT_CRASHES)
def test_lookalike_is_no_trace(name):
    lines = [" ".join(line.split()) for line in NOT_CRASHES[name].split("\n")]
    assert [trace for module in PARSERS.values() for trace in module.parse(lines)] == []


@pytest.mark.parametrize(
    "path",
    [path for path in GOLDEN_INPUTS if path.stem.split("-")[0] in PARSERS],
    ids=lambda path: path.stem,
)
def test_report_cut_at_any_line_stays_within_its_text(path):
    lines = [" ".join(line.split()) for line in read(path).split("\n")]
    parse = PARSERS[path.stem.split("-")[0]].parse
    for cut in range(len(lines)):
        for part in (lines[:cut], lines[cut:]):
            assert all(0 <= trace.start < trace.end <= len(part) for trace in parse(part))
