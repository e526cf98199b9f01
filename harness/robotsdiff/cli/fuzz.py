from pathlib import Path

import click

from robotsdiff.cli import options
from robotsdiff.commands.fuzz import fuzz
from robotsdiff.commands.plan import Plan
from robotsdiff.commands.saving import save
from robotsdiff.core.config import Config
from robotsdiff.core.files import write_file
from robotsdiff.core.progress import tell, warn
from robotsdiff.parsers.specs import choose_specs
from robotsdiff.report.run_report import write_files
from robotsdiff.report.views.fuzz import fuzz_report
from robotsdiff.results.summary import Summary
from robotsdiff.sources.corpus import FORMAT, case_text
from robotsdiff.sources.defaults import default_sources
from robotsdiff.sources.workload import Inputs


@click.command("fuzz")
@click.argument("sources", nargs=-1, metavar="[SOURCE]...")
@options.parser_option
@options.with_config
@options.reference_option
@options.format_option()
@click.option("--seed", type=int, default=0, show_default=True)
@click.option(
    "--seconds",
    type=options.Amount(0, min_open=True),
    default=30.0,
    show_default=True,
    help="How long to generate for.",
)
@click.option(
    "--bodies",
    type=click.IntRange(1),
    metavar="N",
    help="Stop after this many, if that comes first.",
)
@click.option(
    "-o",
    "--output",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="For finds.toml and the report. [default: reports/latest]",
)
@click.option(
    "--save", "saving", is_flag=True, help="Add the finds to your corpus, as unspecified."
)
@options.corpus_option
def command(
    sources: tuple[str, ...],
    typed_specs: tuple[str, ...],
    config: Config,
    reference: str | None,
    format_name: str,
    seed: int,
    seconds: float,
    bodies: int | None,
    folder: Path | None,
    saving: bool,
    corpus: Path | None,
) -> None:
    """Search for ways of splitting the parsers that the corpus (or each SOURCE) lacks.

    A way is a cause, a parser and a direction. Each find is shrunk, and written as a case.
    """
    folder = folder or config.report_path("latest")
    inputs = Inputs(sources or default_sources(config))
    plan = Plan(
        "fuzz", config, choose_specs(typed_specs, config), inputs, folder, reference=reference
    )
    finds = fuzz(plan, seed, seconds, bodies)
    for missing in finds.header.missing:
        warn(f"MISSING: {missing.spec} did not run: {missing.reason}. {missing.fix}")
    options.Output(format_name).print(
        fuzz_report(finds.header, finds.cases, finds.seed, finds.bodies)
    )
    if finds.run:
        cases = [result.case for result, _ in finds.cases]
        write_file(
            folder / "finds.toml", "\n".join([f"format = {FORMAT}\n", *map(case_text, cases)])
        )
        tell(
            f"\nAs cases: {folder / 'finds.toml'}\nReport: "
            f"{write_files(Summary(finds.run), folder)}"
        )
        if saving:
            save(cases, corpus or config.path(config.settings.corpus))
