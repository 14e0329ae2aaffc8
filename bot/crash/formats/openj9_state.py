"""OpenJ9's vmState, decoded no further than holds for every release.

The JIT's numbers are positions in lists that grow in the middle. Optimizations up to 0x31
have kept theirs; later ones have moved, and so have the code generator's phases.
"""

from bot.crash.tables import read_table

_GC, _JIT = 2, 5
_LAST_STABLE_OPTIMIZATION = 0x31
# A state of the collector names no component: the heap is often damaged by compiled code.
_COMPONENTS = {1: "vm", 3: "vm", _JIT: "jit", 6: "vm", 7: "vm", 8: "vm"}


def decode(state: int) -> dict[str, str]:
    """The facts that `state` supports."""
    area, detail = divmod(state, 0x10000)
    facts = {"vm_state": f"0x{state:08x}"}
    if area in _COMPONENTS:
        facts["component"] = _COMPONENTS[area]
    if area == _JIT:
        return facts | _jit(*divmod(detail, 0x100))
    meaning = _name("area", area)
    if area == _GC:
        phase = _name("gc", detail)
        meaning = f"{meaning}{f', {phase}' if phase else ''}; the cause may lie elsewhere"
    return facts | ({"vm_state_meaning": meaning} if meaning else {})


def _jit(optimization: int, phase: int) -> dict[str, str]:
    name = _name("optimization", optimization)
    if optimization == phase == 0xFF:
        meaning = "probably start-up or IL generation"
    elif optimization == 0xFF:
        meaning = f"code generation, phase {phase}"
    elif optimization == 0:
        meaning = "IL generation"
    elif name and optimization <= _LAST_STABLE_OPTIMIZATION:
        return {"vm_state_meaning": f"JIT compiler, {name}", "pass": name}
    elif name:
        meaning = f"perhaps {name} (the numbering differs between releases)"
    else:
        meaning = f"optimization {optimization}"
    return {"vm_state_meaning": f"JIT compiler, {meaning}"}


def _name(part: str, value: int) -> str | None:
    key = (part, f"{value:02x}")
    return next((row[2] for row in read_table("openj9-states") if row[:2] == key), None)
