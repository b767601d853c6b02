"""Facts that name a Triton kernel's arguments as its source does."""

import dataclasses
import inspect
import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from ._jit import Settings

_FACT = re.compile(r"((?:(.*):)?\s*(?:dereferenceable\s*\(\s*)?)(%?[^\s,()=<>%+]*)(.*)", re.DOTALL)
_LAUNCH_SIZE = re.compile(r"%?(ntid|nctaid)\.[xyz]")
# Triton appends two pointers to scratch memory.
_HIDDEN_PARAMETERS = 2


class _Fact(NamedTuple):
    before: str
    kernel: str
    subject: str
    after: str

    @classmethod
    def parse(cls, text: str) -> "_Fact":
        before, kernel, subject, after = _FACT.fullmatch(text).groups("")  # type: ignore[union-attr]
        # Python does the same to the names in a program.
        return cls(before, kernel.strip(), unicodedata.normalize("NFKC", subject), after)

    def is_about_launch(self) -> bool:
        return bool(_LAUNCH_SIZE.fullmatch(self.subject))

    def about(self, position: int) -> str:
        return self.before + (self.subject if self.is_about_launch() else f"param{position}") + self.after


def for_any_kernel(text: str) -> str:
    """The fact as if it were about the first argument, to check its form."""
    fact = _Fact.parse(text)
    if re.fullmatch(r"param\d+", fact.subject):
        raise ValueError(
            "name the argument, since Triton leaves out those that equal 1 and renumbers the rest"
        )
    return fact.about(0)


def arguments(module: object) -> list[str]:
    """The names of a kernel's arguments, from its last form in MLIR. Only their locations have them unchanged."""
    header = re.search(r"^\s*tt\.func public .*", str(module), re.MULTILINE)
    escaped = re.findall(r'%[^%]*? loc\("([^"]*)"', header[0]) if header else []
    names = [
        re.sub(rb"\\(\w\w)", lambda code: bytes.fromhex(code[1].decode()), it.encode()) for it in escaped
    ]
    return [name.decode(errors="replace") for name in names]


def declared_arguments() -> list[str] | None:
    """Those that the kernel being compiled can have in any launch. Triton does not hand a hook the source."""
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        if parameters := getattr(getattr(frame.f_locals.get("src"), "fn", None), "params", None):
            return [parameter.name for parameter in parameters if not parameter.is_constexpr]
    return None


def misnamed(settings: Settings, kernel: str, declared: Sequence[str]) -> list[str]:
    """A warning for each fact that names this kernel, and that cannot be about any argument of it."""
    facts = {text: _Fact.parse(text) for text in settings.assume + settings.expect}
    return [
        f"ptx-opt does not use `{text}`: apart from any constexpr, `{kernel}` has the arguments {', '.join(declared)}"
        for text, fact in facts.items()
        if fact.kernel == kernel and not fact.is_about_launch() and fact.subject.split(".")[0] not in declared
    ]


def numbered(settings: Settings, names: list[str], ptx: str) -> Settings:
    """With a number for each name. A fact about an argument that this form of the kernel lacks is left out."""
    header = re.search(r"\.entry [^)]*", ptx)
    is_aligned = header is not None and header[0].count(".param ") == len(names) + _HIDDEN_PARAMETERS
    # Before Triton 3.9, the members of a tuple all have its name.
    positions = {name: at for at, name in enumerate(names) if is_aligned and names.count(name) == 1}

    def convert(texts: Sequence[str]) -> tuple[str, ...]:
        facts = (it for it in map(_Fact.parse, texts) if it.is_about_launch() or it.subject in positions)
        return tuple(fact.about(positions.get(fact.subject, 0)) for fact in facts)

    return dataclasses.replace(settings, assume=convert(settings.assume), expect=convert(settings.expect))
