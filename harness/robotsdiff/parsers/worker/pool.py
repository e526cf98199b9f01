"""One parser's workers. Another starts only when all are busy."""

from robotsdiff.core.model import ParserInfo
from robotsdiff.parsers.install import Launcher
from robotsdiff.parsers.worker.client import Worker


class Pool:
    """Not safe across threads: the scheduler holds its lock around every call but `start`."""

    def __init__(self, launcher: Launcher, timeout: float) -> None:
        self._launcher = launcher
        self._timeout = timeout
        self.workers = [Worker(launcher, timeout)]
        self._idle = list(self.workers)

    def start(self) -> ParserInfo:
        first = self.workers[0]
        first.start()
        assert first.info is not None
        return first.info

    @property
    def has_room(self) -> bool:
        # One container serves a whole run.
        return bool(self._idle) or not self._launcher.image

    def borrow(self) -> Worker:
        if self._idle:
            return self._idle.pop()
        worker = Worker(self._launcher, self._timeout)
        worker.info = self.workers[0].info
        self.workers.append(worker)
        return worker

    def give_back(self, worker: Worker) -> None:
        self._idle.append(worker)
