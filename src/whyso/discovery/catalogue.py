"""The methods, by name."""

from inspect import signature

from whyso.discovery.auto import Auto
from whyso.discovery.boss import BOSS
from whyso.discovery.cam import CAM
from whyso.discovery.cgnn import CGNN
from whyso.discovery.fci import FCI
from whyso.discovery.ges import GES
from whyso.discovery.lingam import LiNGAM
from whyso.discovery.method import Method
from whyso.discovery.pairwise import Pairwise
from whyso.discovery.pc import PC
from whyso.runtime.errors import OptionError, choose

METHODS: dict[str, type[Method]] = {
    "auto": Auto,
    "boss": BOSS,
    "pc": PC,
    "fci": FCI,
    "ges": GES,
    "lingam": LiNGAM,
    "cam": CAM,
    "cgnn": CGNN,
    "pairwise": Pairwise,
}


def named_method(name: object, **options: object) -> Method:
    """The method of that name, with its defaults for the options that are None."""
    method = choose("method", name, METHODS)
    given = {option: value for option, value in options.items() if value is not None}
    accepted = signature(method).parameters
    for option in given:
        if option not in accepted:
            raise OptionError(f"The method {name} has no --{option}; it takes --{', --'.join(accepted)}.")
    return method(**given)
