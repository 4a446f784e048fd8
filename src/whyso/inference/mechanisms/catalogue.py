"""The names under which the parts of a mechanism are saved. They never change."""

from whyso.inference.mechanisms.choosing import Line
from whyso.inference.mechanisms.frequencies import Frequencies

SAVED: dict[str, type] = {"frequencies": Frequencies, "line": Line}
