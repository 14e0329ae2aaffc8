import pytest

from bot.source.functions import SourceFile, name_parts

# `<<` marks the first line of `target`, and `>>` its last.
DEFINITIONS = {
    "c": "static int target(int);\nint other(void)\n{\n\tif (a &&\n\t    target(1)) {\n\t}\n}\nstatic int\ntarget(int a, <<\n       int b)\n{\n#ifdef X\n\tgoto out;\n#endif\nout:\n\treturn 0;\n} >>\nint last;",
    "c, in a macro": 'COMMAND(target, <<\n        "text (unclosed")\n{\n\treturn 0;\n} >>\n',
    "c++ method": "std::vector<int>& Cache<T>::target(int a) const noexcept { <<\n  return b;\n} >>\n",
    "c++ constructor": "target::target(int a) <<\n    : a_(a), b_(0) {\n  go();\n} >>\n",
    "c++, gnu style": "    auto\n    Table<K>::\n    target(int a) <<\n    -> iterator\n    {\n      go();\n    } >>\n",
    "c++ one line": "class A {\n  int target() const { return a; } << >>\n  int b() {\n  }\n};",
    "go": "func (s *Store[K]) target( <<\n\tkey K,\n) (int, error) {\n\treturn 0, nil\n} >>\n",
    "rust": "impl A {\n    pub(crate) async fn target<T>(&self) -> T <<\n    where\n        T: Copy,\n    {\n        go()\n    } >>\n}",
    "python": "class A:\n    @cached\n    async def target( <<\n        self,\n    ) -> int:\n# aside\n\n        return 1 >>\n\n    def other(self):\n        target()",
    "java": "class A {\n  @Override public <T> List<T> target(T a) throws IOException { <<\n    return null;\n  } >>\n}",
    "c#": "class A\n{\n    public async Task<int> target(int a) <<\n    {\n        return 1;\n    } >>\n}",
    "kotlin": "suspend fun <T> List<T>.other() {}\nprivate fun target(a: Int): Int { <<\n    return a\n} >>\n",
    "javascript": "export const target = async (a) => { <<\n  go();\n}; >>\ntarget(1);",
    "typescript method": "class A {\n  target(a: number): void { <<\n    go();\n  } >>\n}",
    "ruby": "class A\n  def self.target <<\n    go\n  rescue Oops\n    stop\n  end >>\nend",
    "lua": "function M.target(a) <<\n  go()\nend >>\n",
    "objective-c": "- (void)target:(id)sender { <<\n    [self go];\n} >>\n",
}


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("marked", DEFINITIONS.values(), ids=DEFINITIONS)
def test_a_function_is_found_by_its_name_and_by_its_last_line(marked, ending):
    first, last = (marked[: marked.index(mark)].count("\n") + 1 for mark in (" <<", " >>"))
    file = SourceFile(marked.replace(" <<", "").replace(" >>", "").replace("\n", ending))

    assert file.definitions("target") == [("target", first, last)]
    assert file.function_at(last - (last > first)) == ("target", first, last)


@pytest.mark.parametrize(
    ("function", "name"),
    [
        ("example.com/store.(*Pool).Get.func1.2", "Get"),
        ("store::page::read::{{closure}}", "read"),
        ("com.acme.Pool.lambda$drain$0", "drain"),
        ("com.acme.Pool.<init>", "Pool"),
        ("Acme.Pool.<Drain>d__4.MoveNext", "Drain"),
        ("acme::Pool::~Pool", "~Pool"),
        ("acme::Pool::operator new", "operator new"),
        ("Pool#empty?", "empty?"),
    ],
)
def test_a_frame_is_named_as_its_source_spells_it(function, name):
    assert name_parts(function)[-1] == name
