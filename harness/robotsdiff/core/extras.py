"""Optional dependencies."""

from importlib.util import find_spec

from robotsdiff.core.errors import CannotEvaluateError


def require(module: str, extra: str, purpose: str) -> None:
    """Stop with the name of the extra to install, unless the module is there."""
    if find_spec(module) is None:
        raise CannotEvaluateError(
            f"{purpose} needs {module}. Install robotsdiff with its `{extra}` extra: "
            f'in a clone, pip install ".[{extra}]".'
        )
