"""What each attribute adds to a model's scores, beside a typical record."""

import numpy as np

from meterdx.diagnosis.predictor import Predictor, loading
from meterdx.features import views
from meterdx.features.encoder import Encoded
from meterdx.models.contract import CONTRIBUTIONS, MODEL_FILE
from meterdx.models.stored import StoredModel
from meterdx.scoring.probability import Array


class Contributions:
    """Exact where the model stored them. Otherwise each attribute in turn is made typical."""

    def __init__(self, predictor: Predictor, name: str) -> None:
        self._encoder, self._model = predictor.encoder, predictor.models[name]
        member, blend = predictor.card.members[name], predictor.card.blend
        self._view, self._taught = member.view, member.taught
        # How far each score moves the champion's log odds.
        self._sway = blend.weights[name] * blend.calibrations[name].sharpness
        self._present = np.array(member.taught.present, np.float32)
        folder, self._exact = predictor.folder / name / CONTRIBUTIONS, None
        if folder.exists():
            with loading(folder / MODEL_FILE):
                self._exact = StoredModel(folder)
        else:
            self._typical = views.typical(self._view, self._encoder, len(self._present))

    def of(self, rows: Encoded) -> tuple[Array, Array]:
        """The model's evidence, and (rows, attributes, fault types) in the champion's log odds."""
        x = views.build(self._view, self._encoder, rows).x
        if self._exact:
            parts = self._exact.scores(x).reshape(len(x), -1, len(self._present))
            scores, added = np.einsum("nak->nk", parts), parts[:, :-1]
        else:
            without = [
                self._model.scores(np.where(own, self._typical.x, x))
                for own in self._typical.sources.T > 0
            ]
            scores = self._model.scores(x)
            added = scores[:, None] - np.stack(without, axis=1)
        return self._taught.evidence(scores), added * (self._sway * self._present)
