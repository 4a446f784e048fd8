"""The text of a BIF file, split into blocks whose meaning is not yet checked."""

import re
from dataclasses import dataclass, field

from whyso.runtime.errors import DataError

# Every repeat is possessive and an unclosed quote or comment is consumed, so that scanning is linear.
_COMMENT = r"//[^\r\n]*+|/\*(?:[^*]++|\*(?!/))*+\*/"
_WORD = r'(?:[^\s{}()\[\];,|"/]++|/(?![/*]))++'
_TOKEN = re.compile(
    rf'(?:\s++|{_COMMENT})*+(?:"(?P<quoted>(?:[^"\\\r\n]++|\\.)*+)"|(?P<word>{_WORD})'
    r'|(?P<unclosed>"[^\r\n]*+|/\*[\s\S]*+)|(?P<mark>\S|\Z))'
)
_PROPERTY = re.compile(r'(?:"[^"\r\n]*+"|[^;])*+;')
_ESCAPE = re.compile(r'\\(["\\])|\\u([0-9a-f]{4})')
_UNWRITABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_BARE = re.compile(_WORD)

# Names as the file lists them: runs of words, split at commas.
Listed = list[list[str]]


@dataclass(frozen=True)
class Variable:
    name: str
    states: list[str]
    position: int


@dataclass(frozen=True)
class Entry:
    """One statement of a probability block: a `table`, a `default` or a `row` for the states `given`."""

    kind: str
    given: Listed
    numbers: list[str]
    position: int


@dataclass(frozen=True)
class Probability:
    family: Listed
    position: int
    entries: list[Entry] = field(default_factory=list)


def spell(name: str) -> str:
    """The name bare where BIF allows it, and otherwise quoted."""
    if _BARE.fullmatch(name) and not _UNWRITABLE.search(name):
        return name
    escaped = name.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + _UNWRITABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", escaped) + '"'


def names(listed: Listed, count: int) -> list[str]:
    """Commas are optional, yet some programs write bare names with spaces. The count tells which it is."""
    if len(listed) == count:
        return [" ".join(run) for run in listed]
    return [word for run in listed for word in run]


class Blocks:
    """The variable and probability blocks of a text."""

    def __init__(self, text: str) -> None:
        self.variables: list[Variable] = []
        self.probabilities: list[Probability] = []
        self._text = text
        self._kind = self._token = self._subject = ""
        self._start = self._end = 0
        self._advance()
        while not self._at(""):
            self._block()

    def place(self, position: int, variable: str = "") -> str:
        """The start of a message about this position."""
        before = self._text[:position]
        line = 1 + max(before.count("\n"), before.count("\r"))
        return f"BIF line {line}, variable {variable[:80]!r}" if variable else f"BIF line {line}"

    def _block(self) -> None:
        position, self._subject = self._start, ""
        if self._take("variable"):
            self._variable(position)
        elif self._take("probability"):
            self._probability(position)
        elif self._take("network"):
            self._listed("{")
            while self._skip_properties():
                self._advance()
        elif self._take("{"):
            self._skip_block()
        elif self._at("}") or (self._kind == "unclosed" and self._token.startswith("/*")):
            raise self._expected("a variable or probability block")
        else:
            self._advance()  # The format allows any text between blocks.

    def _variable(self, position: int) -> None:
        if self._kind not in ("word", "quoted"):
            raise self._expected("the variable's name")
        name = self._subject = " ".join(names(self._listed("{"), 1))
        self._skip_properties(closing=False)
        declared = self._start
        for expected in ("type", "discrete", "["):
            self._require(expected)
        if not re.fullmatch(r"0*[1-9][0-9]{0,8}", self._token):
            raise self._expected("the number of states")
        count = int(self._token[-9:])
        self._advance()
        self._require("]")
        self._require("{")
        states = names(self._listed("}"), count)
        if len(states) != count:
            raise DataError(
                f"{self.place(declared, name)}: [ {count} ] states, but {len(states)} are listed."
            )
        self._take(";")
        self._skip_properties(closing=False)
        self._require("}")
        self.variables.append(Variable(name, states, position))

    def _probability(self, position: int) -> None:
        self._require("(")
        if self._kind not in ("word", "quoted"):
            raise self._expected("the variable's name")
        self._subject = self._token
        block = Probability(self._listed(")"), position)
        self._require("{")
        while self._skip_properties():
            position, kind = self._start, self._token.lower()
            if self._take("("):
                kind, given = "row", self._listed(")")
            elif self._take("table") or self._take("default"):
                given = []
            else:
                raise self._expected("a row, 'table', 'default' or '}'")
            numbers = [number for run in self._listed(";") for number in run]
            block.entries.append(Entry(kind, given, numbers, position))
        self.probabilities.append(block)

    def _listed(self, closing: str) -> Listed:
        listed: Listed = [[]]
        while True:
            if self._kind == "word":
                listed[-1].append(self._token)
            elif self._kind == "quoted":
                name = _ESCAPE.sub(lambda match: match[1] or chr(int(match[2], 16)), self._token)
                listed += [name], []
            elif self._token in (",", "|"):
                listed.append([])
            else:
                self._require(closing)
                return [run for run in listed if run]
            self._advance()

    def _skip_properties(self, closing: bool = True) -> bool:
        """Pass any properties and, if `closing`, the block's end. True while the block goes on."""
        while self._at("property"):
            match = _PROPERTY.match(self._text, self._end)
            if match is None:
                raise DataError(f"{self.place(self._start, self._subject)}: the property has no closing ';'.")
            self._end = match.end()
            self._advance()
        if self._at(""):
            raise self._expected("'}'")
        return not (closing and self._take("}"))

    def _skip_block(self) -> None:
        depth = 1
        while depth:
            if self._at(""):
                raise self._expected("'}'")
            depth += self._at("{") - self._at("}")
            self._advance()

    def _advance(self) -> None:
        match = _TOKEN.match(self._text, self._end)
        assert match is not None
        assert match.lastgroup is not None
        self._kind = match.lastgroup
        self._token = match[self._kind]
        self._start, self._end = match.start(self._kind), match.end()

    def _at(self, token: str) -> bool:
        return self._kind != "quoted" and self._token.lower() == token

    def _take(self, token: str) -> bool:
        found = self._at(token)
        if found:
            self._advance()
        return found

    def _require(self, token: str) -> None:
        if not self._take(token):
            raise self._expected(repr(token))

    def _expected(self, wanted: str) -> DataError:
        found = "the end of the file" if self._at("") else repr(self._token[:40])
        if self._kind == "unclosed":
            found += ", which is never closed"
        return DataError(f"{self.place(self._start, self._subject)}: expected {wanted}, found {found}.")
