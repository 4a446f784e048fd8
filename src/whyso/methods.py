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

__all__ = ["BOSS", "CAM", "CGNN", "FCI", "GES", "PC", "Auto", "LiNGAM", "Method", "Pairwise"]
