"""Fitting the second stage to out-of-fold evidence, through the mean field."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from scipy.optimize import minimize

from rumorfield.arrays import Array, offsets_of
from rumorfield.models.calibration import smoothed
from rumorfield.models.joint.coupling import LINKS, Coupling, Situation
from rumorfield.nn.sparse import spread

_FIRM, _LOOSE = 30.0, 2.0
_FEW_STORIES = 100
_STEPS_WHEN_FIRM = 30


def _prior(situation: Situation, trust: list[float], firm: float) -> list[tuple[Array, Array]]:
    """The center and precision of a Gaussian prior on each part of a Coupling.

    The weights for a new story (context row 0) are held as firmly as stories to learn them from are few.
    """

    def by_context(center: Any, precision: float) -> tuple[Array, Array]:
        centers = np.zeros((situation.context.shape[1], len(center)))
        precisions = np.full(centers.shape, precision)
        centers[0], precisions[0] = center, max(precision, firm)
        return centers, precisions

    classes = situation.scores.shape[2]
    known, peers = ([LINKS[name][side] for name in situation.fields] for side in (0, 1))
    bias = np.zeros(classes), np.full(classes, firm)
    return [
        by_context(trust, _LOOSE),
        bias,
        by_context(known, _LOOSE),
        by_context(peers, 3 * firm),
        by_context([0], firm),
    ]


def fit_coupling(situation: Situation, trust: list[float], targets: Array, weights: Array, stories: float) -> Coupling:
    firm = _FIRM * min(max(_FEW_STORIES / stories, 0.1), 1)
    prior, most_steps = _prior(situation, trust, firm), int(_STEPS_WHEN_FIRM * (_FIRM / firm) ** 0.5)
    center, precision = (np.concatenate([part[side].ravel() for part in prior]) for side in (0, 1))
    starts = offsets_of(np.array([part.size for part, _ in prior]))
    # Steps are scaled to the loss's rough curvature, which L-BFGS would take long to find.
    scale = (precision + weights.sum() / 50) ** -0.5

    def coupling(flat: Any) -> Coupling:
        return Coupling(
            *(flat[at : at + part.size].reshape(part.shape) for at, (part, _) in zip(starts, prior, strict=False))
        )

    fields = {name: replace(field, known=torch.as_tensor(field.known)) for name, field in situation.fields.items()}  # type: ignore[arg-type]
    tensors = Situation(torch.as_tensor(situation.scores), torch.as_tensor(situation.context), fields)
    wanted = torch.as_tensor(smoothed(targets, situation.scores.shape[2]) * weights[:, None])

    def loss(steps: Array) -> tuple[float, Array]:
        parameters = torch.tensor(center + scale * steps, requires_grad=True)
        logits = coupling(parameters).logits(tensors, spread, partial(torch.softmax, dim=1))
        fit, pull = -(wanted * logits.log_softmax(1)).sum(), precision * scale * steps
        return fit.item() + pull @ (scale * steps) / 2, scale * (torch.autograd.grad(fit, parameters)[0].numpy() + pull)

    with torch.enable_grad():
        found = minimize(loss, 0 * center, jac=True, method="L-BFGS-B", options={"maxiter": most_steps, "ftol": 1e-5})
    return coupling(center + scale * found.x)
