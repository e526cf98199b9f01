"""One parser's workers. Another starts only when all are busy, and much work waits."""

from functools import partial

from robotsdiff.core.errors import UnavailableError
from robotsdiff.core.model import ParserInfo
from robotsdiff.parsers.specs import Spec
from robotsdiff.parsers.worker.client import Worker
from robotsdiff.parsers.worker.launcher import Launcher


class Pool:
    """Not safe across threads: the scheduler holds its lock around every call but `start`."""

    def __init__(self, spec: Spec, launcher: Launcher, timeout: float) -> None:
        self._spec, self._timeout = spec, timeout
        self._use(launcher)

    def _use(self, launcher: Launcher) -> None:
        self.launcher = launcher
        self._new_worker = partial(Worker, self._spec, launcher, self._timeout, set())
        self.workers = [self._new_worker()]
        self._idle = list(self.workers)

    def start(self) -> ParserInfo:
        first = self.workers[0]
        try:
            first.start()
        except UnavailableError as error:
            if self.launcher.fallback is None:
                raise
            self._use(self.launcher.fallback(error.reason))
            return self.start()
        assert first.info is not None
        return first.info

    def has_room(self, most_workers: int) -> bool:
        # One container serves a whole run.
        return bool(self._idle) or (not self.launcher.image and len(self.workers) < most_workers)

    def borrow(self) -> Worker:
        if self._idle:
            # The oldest is the likeliest to have a template already.
            worker = min(self._idle, key=self.workers.index)
            self._idle.remove(worker)
            return worker
        worker = self._new_worker()
        worker.info = self.workers[0].info
        self.workers.append(worker)
        return worker

    def give_back(self, worker: Worker) -> None:
        self._idle.append(worker)
