"""`init`: a configuration, a first baseline and a workflow."""

from collections.abc import Sequence
from pathlib import Path

from robotsdiff.commands import scaffold
from robotsdiff.commands.accept import accept
from robotsdiff.commands.plan import Plan
from robotsdiff.core.config import FILE_NAME, Config, load_config
from robotsdiff.core.errors import InputError
from robotsdiff.core.files import write_file
from robotsdiff.core.progress import say
from robotsdiff.core.status import Status
from robotsdiff.parsers.specs import gate_specs
from robotsdiff.report.wording import parser_label
from robotsdiff.running.runner import Runner
from robotsdiff.sources.defaults import inputs_for
from robotsdiff.stores.baseline import baseline_paths


def init(typed_specs: Sequence[str], chosen: str | None, install_from: str | None) -> Status:
    config, environment = load_config(), scaffold.find_environment(chosen)
    is_configured = config.file is not None and config.root.resolve() == Path.cwd().resolve()
    if is_configured and typed_specs:
        raise InputError(
            f"{config.file} exists, and is never overwritten. List the parsers under "
            "`gate-parsers` there, and leave -p out."
        )
    if not is_configured:
        config = Config(Path.cwd())
    if typed_specs or is_configured:
        with Runner(config) as runner:
            runner.start(gate_specs(typed_specs, config))
        parsers = runner.parsers
    else:
        parsers = scaffold.installed_parsers(environment, config)
    say(f"Watching {', '.join(map(parser_label, parsers))}")

    if is_configured:
        say(f"{config.file}: kept as it is")
    else:
        _create(Path(FILE_NAME), scaffold.configuration([parser.spec for parser in parsers]))
    config = load_config()
    recorded = [
        *baseline_paths(config.report_path("baseline"), gate_specs((), config)),
        config.report_path("disagreements.md"),
    ]
    if kept := [str(path) for path in recorded if path.exists()]:
        say(f"{', '.join(kept)}: kept, so no baseline was made; `robotsdiff accept` rewrites them")
    else:
        inputs = inputs_for(config, sweeps=True)
        accept(Plan("accept", config, inputs))
    _create(config.report_path("latest") / ".gitignore", "*\n")
    requirement = install_from or scaffold.own_requirement()
    _create(scaffold.WORKFLOW, scaffold.workflow(environment, parsers, requirement))

    say("Commit these files. `robotsdiff check` now fails when an upgrade changes an answer.")
    if not requirement:
        say(
            "For the workflow, set the repository variable ROBOTSDIFF_REQUIREMENT to "
            "robotsdiff's git URL."
        )
    return Status.PASS


def _create(path: Path, text: str) -> None:
    if path.exists() or path.is_symlink():
        say(f"{path}: kept as it is")
    else:
        write_file(path, text)
        say(f"{path}: written")
