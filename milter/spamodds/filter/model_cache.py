"""The model that scoring uses: the last good one that was published."""

import threading
from time import monotonic

from spamodds.errors import SpamoddsError
from spamodds.model.calibration import Calibration
from spamodds.model.estimator import Estimator
from spamodds.model.files import Model, ModelFiles
from spamodds.model.learned import Learned
from spamodds.settings.scoring import ModelSettings

LOOK_EVERY_SECONDS = 0.1


class ModelCache:
    def __init__(self, files: ModelFiles, settings: ModelSettings) -> None:
        self._files = files
        self._settings = settings
        self._lock = threading.Lock()
        self._current = self._nothing()
        self._next_look = 0.0

    def estimator(self) -> Estimator:
        return self.current()[1]

    def current(self) -> tuple[Model | None, Estimator]:
        current = self._current
        model = current[0]
        usable = model is None or model.intact()
        if usable and monotonic() < self._next_look:
            return current
        # While one thread verifies a new model, the others go on with the old one if they have it.
        if self._lock.acquire(blocking=model is None or not usable):
            try:
                self._look()
            finally:
                self._lock.release()
        return self._current

    def look_again(self) -> None:
        self._next_look = 0.0

    def _look(self) -> None:
        serving = self._current[0]
        try:
            model = self._files.load()
        except (SpamoddsError, OSError):
            if serving and not serving.intact():
                self._current = self._nothing()
        else:
            if model is not serving:
                learned = Learned(model.base, model.delta)
                estimator = Estimator(
                    learned, model.fit.calibration, self._settings, model.users, model.mailboxes_of
                )
                self._current = model, estimator
        self._next_look = monotonic() + LOOK_EVERY_SECONDS

    def _nothing(self) -> tuple[Model | None, Estimator]:
        return None, Estimator(Learned(), Calibration(), self._settings)
