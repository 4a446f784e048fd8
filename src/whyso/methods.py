"""The methods that `whyso.discover` takes."""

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

__all__ = [
    "BOSS",
    "CAM",
    "CGNN",
    "FCI",
    "GES",
    "PC",
    "PCMCI",
    "Auto",
    "Granger",
    "LiNGAM",
    "Method",
    "PCMCIPlus",
    "Pairwise",
    "VARLiNGAM",
]
