"""How the rows were drawn, which decides the covariance of the estimates."""

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from .._data.block import Block
from .._data.products import sum_arrays
from .._typing import Array
from .._validation.features import as_dense
from .._validation.labels import encode_labels
from .._validation.parameters import check_choice
from .._validation.training import TrainingData
from .._validation.weights import check_sample_weight

if TYPE_CHECKING:
    from ._likelihood import Likelihood


class Sampling:
    """Arrays have an entry for each row of positive weight."""

    def __init__(
        self, data: TrainingData, sample_weight: Any, covariance: str, groups: Any, weights: Any
    ) -> None:
        check_choice(covariance, "covariance", ("model", "robust", "quasi"))
        given = check_sample_weight(sample_weight, len(data.codes))
        if weights is not None:
            check_choice(weights, "weights", ("frequency", "sampling"))
        elif given is not None and not np.allclose(given, np.rint(given), rtol=1e-9, atol=0):
            raise ValueError(
                'Fractional weights can be read in two ways. Pass weights="frequency" if a weight '
                'counts observations, or weights="sampling" if it is a survey weight, whose scale '
                "must not matter."
            )
        is_sandwich = groups is not None or weights == "sampling"
        if is_sandwich and covariance == "quasi":
            raise ValueError('groups and sampling weights need the sandwich, and not "quasi".')
        self.covariance = "robust" if is_sandwich else covariance
        self.weights = weights or (None if given is None else "frequency")
        #: How many observations a solver's weight of 1 stands for.
        self.scale = data.weight_scale
        if weights == "sampling":
            sizes = data.targets.totals
            self.scale = 1.0 if sizes is None else float(sizes[data.row_weights() > 0].mean())
        kept: Any = slice(None) if data.chosen is None else data.chosen
        # As in R, the weight of a row of proportions is its size.
        are_sizes = data.rows.shares is not None and data.targets.totals is None
        is_single = given is None or are_sizes or weights == "sampling"
        #: How many independent rows each stands for.
        self.copies = np.ones(len(data.rows)) if given is None or is_single else given[kept]
        self.clusters, self.n_groups = None, None
        if groups is not None:
            names, self.clusters = _clusters(groups, len(data.codes), kept)
            self.n_groups = len(names)

    def sandwich(self, likelihood: "Likelihood") -> Array:
        """Huber and White's covariance (HC0); for G clusters, times ``G / (G - 1)``."""
        rows, source = likelihood.rows, likelihood.objective.source
        residuals = rows.weighted(likelihood.residuals[-source.n_scores :][likelihood.others])
        clusters, count = self.clusters, self.n_groups or 0

        def span(block: Block) -> slice:
            return slice(block.rows.first, block.rows.first + block.n_rows)

        def by_row(block: Block) -> Array:
            roots = residuals[:, np.newaxis, span(block)] / np.sqrt(self.copies[span(block)])
            slopes = (
                (roots[..., run] * chunk.design()).reshape(-1, chunk.n_rows)
                for run, chunk in block.chunks(len(roots) * block.width)
            )
            return sum_arrays(part @ part.T for part in slopes)

        def by_cluster(block: Block) -> Array:
            assert clusters is not None
            parts, layout = [], (clusters[span(block)], np.arange(block.n_rows + 1))
            for own in residuals[:, span(block)]:
                members = sparse.csc_array((own, *layout), (count, block.n_rows))
                parts.append(as_dense(members @ block.X))
                parts += [np.bincount(layout[0], own, count)[:, np.newaxis]] * block.intercept
            return np.hstack(parts)

        if clusters is None:
            middle = source.sum(by_row, large=True)
        else:
            slopes = source.sum(by_cluster, large=True)
            middle = slopes.T @ slopes * (count / (count - 1))
        return likelihood.inverse @ middle @ likelihood.inverse


def _clusters(groups: Any, n_rows: int, kept: Any) -> tuple[Array, Array]:
    labels = np.asarray(groups)
    if labels.shape != (n_rows,):
        raise ValueError(
            f"groups must have one entry for each of {n_rows} rows, not {labels.shape}."
        )
    try:
        names, codes = encode_labels(labels[kept])
    except ValueError as error:
        raise ValueError(
            "groups must be all strings or all integers, with none missing."
        ) from error
    if len(names) < 2:
        raise ValueError("groups must name at least two clusters.")
    return names, codes
