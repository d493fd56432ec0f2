"""Models, the registry that names them, and the detector that trains, scores, saves and loads them."""

from rumorfield.models.detector import Detector, load
from rumorfield.models.fitting import train

__all__ = ["Detector", "load", "train"]
