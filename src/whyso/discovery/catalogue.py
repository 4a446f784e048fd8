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
from whyso.discovery.series.granger import Granger
from whyso.discovery.series.pcmci import PCMCI
from whyso.discovery.series.pcmci_plus import PCMCIPlus
from whyso.discovery.series.var_lingam import VARLiNGAM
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
SERIES_METHODS: dict[str, type[Method]] = {
    "granger": Granger,
    "pcmci": PCMCI,
    "pcmci+": PCMCIPlus,
    "var-lingam": VARLiNGAM,
}
SPELLINGS = {"pcmciplus": "pcmci+", "pcmci-plus": "pcmci+", "varlingam": "var-lingam"}


def named_method(name: object, **options: object) -> Method:
    """The method of that name, with its defaults for the options that are None."""
    usual = SPELLINGS.get(str(name).casefold().replace("_", "-"), name)
    method = choose("method", usual, METHODS | SERIES_METHODS)
    given = {option: value for option, value in options.items() if value is not None}
    accepted = [option for option in signature(method).parameters if option in options]
    for option in given:
        if option not in accepted:
            others = f"; it takes --{', --'.join(accepted)}" if accepted else ""
            raise OptionError(f"The method {name} has no --{option}{others}.")
    return method(**given)
