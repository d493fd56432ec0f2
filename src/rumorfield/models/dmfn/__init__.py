"""DMFN, the deep Markov random field of Nguyen, Do, Calderbank and Deligiannis 2019."""

from rumorfield.models.dmfn.model import Dmfn

__all__ = ["Dmfn"]
