"""The words around a version that tell whose it is."""

from bot.crash.patterns import Pattern

_ASIDE = Pattern(r"\([^()]*\)|\[(?:e\.?g|[ x]\])[^\]]*\]?|</?\w+>")
_PUNCTUATION = str.maketrans(dict.fromkeys("*_`'\"’#>|:：=@()[]?!/–—,;$", " "))  # noqa: RUF001


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


VERSION = _set(
    "version versions ver v release releases versión versão versione версия 版本 バージョン 버전"
)
FILLERS = _set(
    """a an the my your our this that its s of is are was be to from for number numbers no info
    information details string name code commit hash sha tag branch build revision or and latest
    last current currently new newest newer old older previous recent exact stable official final
    beta nightly dev debug affected installed used tested downloaded what which you do did does
    please provide output print prints both also even only now just i m am we have ve"""
)
"""Words that may stand between a name and its version, or in a field's label."""
CUES = _set(
    """on in with at under using use running run runs tried try trying testing test since until till
    as but not it still again then than before after between starting get got
    update updated updating upgrade upgraded upgrading downgrade downgraded downgrading back
    reverted reverting switched switching moved install installing
    crash crashes crashed crashing segfault segfaults panic regression reproducible reproduced
    here too broken bug fails works working worked good bad known unaffected"""
)
"""Words of a sentence after which a version is nobody else's: "crashes on 4.2"."""
SELF = _set("app application program software project product library lib package tool")
"""What a report calls the project, whatever its name."""
PARTS = _set(
    """engine editor client server core firmware plugin extension addon mod module crate gem cli
    desktop compiler jit runtime sdk framework emulator studio player lang language"""
)
"""What may be the project, or something that it works with."""
PLATFORMS = _set(
    """os system operating platform distro distribution kernel linux ubuntu debian fedora centos
    rhel arch manjaro mint alpine nixos gentoo opensuse freebsd openbsd darwin windows win wsl mac
    macos osx x ios ipados android api lineageos device phone iphone ipad pixel model hardware bios
    browser chrome chromium firefox safari edge driver drivers gpu graphics nvidia amd intel mesa
    opengl gl vulkan directx metal cuda cudnn rocm gcc g++ clang llvm msvc visual xcode cmake make
    ninja gradle maven ndk toolchain rust rustc cargo go golang python pip conda java jdk jre jvm
    openjdk kotlin swift node nodejs node.js npm yarn electron ruby php perl lua dart flutter .net
    dotnet mono unity unreal qt gtk sdl gnome kde plasma wayland xorg glibc libc musl openssl boost
    numpy torch pytorch tensorflow docker kubernetes postgres postgresql mysql sqlite database game
    minecraft dependency dependencies protocol report shell terminal ide vscode lts gdb apple
    bazel meson scons sbt conan vcpkg compiler jit runtime sdk framework lang language"""
)
"""Systems, drivers, toolchains and common dependencies."""
SECTIONS = _set(
    "environment description summary context setup configuration issue problem steps log logs"
)
UNITS = _set(
    """s ms us ns sec secs second seconds min mins minute minutes h hour hours day days year years b
    kb mb gb tb kib mib gib k m g hz khz mhz ghz fps px x times percent million inch volts"""
)


def words_of(text: str) -> list[str]:
    """The words of a line in lower case, without markup and what is in brackets."""
    text = text.casefold()
    if ")" in text or "]" in text or "<" in text:
        text = _ASIDE.sub(" ", text)
    return [
        word
        for each in text.translate(_PUNCTUATION).split()
        if (word := each.rstrip(".").strip("-"))
    ]
