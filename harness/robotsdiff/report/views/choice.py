"""Which view shows a run file."""

from robotsdiff.report.views.base import View
from robotsdiff.report.views.changes import ChangeView, CheckView, HistoryView
from robotsdiff.report.views.run import RunView, SurveyView
from robotsdiff.stores.run_file import RunFile

_VIEWS: dict[str, type[View]] = {
    "run": RunView,
    "diff": ChangeView,
    "check": CheckView,
    "history": HistoryView,
}


def view_of(run: RunFile) -> View:
    return _VIEWS.get(run.header.command, SurveyView)(run)
