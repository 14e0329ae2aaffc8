import pytest

from bot.crash.blame import MAX_FRAMES, blame
from bot.crash.model import Fault, Frame
from bot.crash.signature import signature_of


def blamed(*frames, plumbing=(), format_key="gdb"):
    return blame([Frame(f) if isinstance(f, str) else f for f in frames], format_key, plumbing)


def kept(frames):
    return [frame.function for frame in frames if not frame.skipped]


def signature(*frames, fault=Fault.SEGFAULT, message=None, **facts):
    return signature_of("kind", fault, message, blamed(*frames), facts)


def test_each_skipped_frame_keeps_its_reason():
    frames = blamed("raise", "abort", "__assert_fail", "std::sort<int*>(int*)", "add", "_start")
    assert [frame.skipped for frame in frames] == [
        "signal handling",
        "abort",
        "assertion",
        "standard library",
        None,
        "start-up",
    ]


def test_a_programs_own_handler_is_skipped_by_its_position():
    assert kept(blamed("write_log", "on_death", "__restore_rt", "add")) == ["add"]


def test_a_programs_own_way_of_dying_is_skipped():
    assert kept(blamed("abort", "shop::fatal(char const*)", "shop::add(int)")) == ["shop::add"]


def test_a_class_allocator_is_the_programs_own():
    frames = blamed("operator new(unsigned long)", "Cart::operator new(unsigned long)")
    assert kept(frames) == ["Cart::operator new"]


def test_a_scripts_function_is_not_taken_for_the_c_librarys():
    assert kept(blamed(Frame("start", "/app/server.js", 3), format_key="node")) == ["start"]


def test_the_standard_library_is_blamed_only_where_there_is_nothing_else():
    assert kept(blamed("strlen", "std::string::append", "_start"))[0] == "strlen"
    assert kept(blamed("strlen", Frame(module="shop"), "_start")) == []


def test_a_name_far_from_its_address_is_distrusted_unless_it_has_a_source_line():
    assert kept(blamed(Frame("exported", offset=90_000), Frame("add", offset=90))) == ["add"]
    assert kept(blamed(Frame("interpret", "vm.c", 900, offset=90_000))) == ["interpret"]


def test_two_far_names_discredit_their_modules_other_names():
    frames = [Frame(f"f{n}", module="shop", offset=n) for n in (6000, 70_000, 90_000, 40)]
    assert [frame.lacks_symbol for frame in blamed(*frames)] == [True, True, True, False]
    assert kept(blamed(*frames[:2])) == ["f6000"]


def test_a_repository_can_add_plumbing():
    assert kept(blamed("shop::check(bool)", "add", plumbing=("shop::check*",))) == ["add"]


def test_cycles_fold_into_one_turn():
    frames = blamed("leaf", *["walk", "walk", "visit"] * 40, "main")
    assert [(frame.function, frame.repeats) for frame in frames] == [
        ("leaf", 1),
        ("walk", 80),
        ("visit", 40),
        ("main", 1),
    ]


def test_stacks_are_bounded():
    assert len(blamed(*(f"f{n}" for n in range(5000)))) == MAX_FRAMES


def test_a_signature_ignores_places_and_depth():
    here = signature(Frame("walk(int)", "/a/tree.c", 10), "walk(int)", "main")
    assert here == signature(Frame("_Z4walki", "C:/b/tree.c", 99), *["walk"] * 9, "main")
    assert here != signature("visit", "main")


def test_a_signature_does_not_depend_on_the_compilers_name_for_a_lambda():
    names = (
        "run()::{lambda()#1}::operator()()",
        "run()::'lambda'()::operator()()",
        "run()::$_0::operator()()",
    )
    assert len({signature(name) for name in names}) == 1


def test_a_stack_overflow_is_the_same_wherever_in_the_cycle_it_ran_out():
    one = signature("leaf", *["walk", "visit"] * 9, fault=Fault.STACK_OVERFLOW)
    assert one == signature(*["visit", "walk"] * 30, fault=Fault.STACK_OVERFLOW)


def test_without_frames_the_words_decide_but_not_their_values():
    one = signature(message="no slot 12 for `cart` in /a/b.c at 0x7ffe12")
    assert one == signature(message="no slot 7 for `till` in /c/d/b.c at 0x55aa")
    assert one != signature(message="slot 12 is taken")


def test_two_assertions_in_one_function_differ():
    assert signature("add", assertion="n > 0") != signature("add", assertion="cart != nullptr")


@pytest.mark.parametrize(
    "helpers",
    [
        ("abort", "shop_abort"),
        ("abort", "shop::Log::~CerrLog", "shop::handle_unreachable"),
        ("__cxa_throw", "shop::ThrowIfFailed"),
        ("_serverAssert",),
        ("base::ImmediateCrash", "logging::CheckError::~CheckError"),
        ("malloc", "_PyMem_RawMalloc", "PyObject_Malloc"),
        ("QAtomicOps<int>::loadRelaxed", "QString::QString"),
        ("read_iovec", "sendmsg"),
        ("__dynamic_cast",),
        ("thr_kill", "__free"),
        ("g_type_check_instance_is_a", "g_object_unref"),
        (Frame("is_dst", "dl-load.c", 216), "dlopen"),
        ("g_realloc", "g_string_append"),
    ],
)
def test_helpers_pass_the_blame_to_their_caller(helpers):
    assert kept(blamed(*helpers, "shop::add")) == ["shop::add"]


@pytest.mark.parametrize(
    "callees", [(), ("memcpy",), ("__restore_rt",), ("abort", "__assert_fail")]
)
def test_a_name_for_dying_is_blamed_unless_it_calls_abort(callees):
    assert kept(blamed(*callees, "order_abort", "shop::add"))[0] == "order_abort"


@pytest.mark.parametrize(
    ("format_key", "helper"),
    [
        ("go", "example.com/shop.(*shopLogger).Panicf"),
        ("dotnet", "Shop.Guard.ThrowIfNull"),
        ("rust", "tokio::runtime::runtime::Runtime::block_on"),
        ("node", "Napi::Error::ThrowAsJavaScriptException"),
    ],
)
def test_a_runtimes_helpers_pass_the_blame_too(format_key, helper):
    assert kept(blamed(helper, "add", format_key=format_key)) == ["add"]
