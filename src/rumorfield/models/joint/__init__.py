"""The default model: several kinds of evidence, weighed by how they do on held-out data, in a mean field."""

from rumorfield.models.joint.model import Joint

__all__ = ["Joint"]
