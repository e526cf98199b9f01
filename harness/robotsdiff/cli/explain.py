import tempfile
from dataclasses import replace
from pathlib import Path

import click
from msgspec import structs

from robotsdiff.cli import options
from robotsdiff.cli.finish import print_report
from robotsdiff.commands.explain import Explanation, explain
from robotsdiff.commands.plan import Plan
from robotsdiff.commands.saving import save, witness_case
from robotsdiff.core import limits
from robotsdiff.core.config import Config
from robotsdiff.core.errors import CannotEvaluateError, InputError
from robotsdiff.parsers.specs import choose_specs
from robotsdiff.report.run_report import run_report
from robotsdiff.report.views.explain import explain_blocks, witness_for
from robotsdiff.report.views.snippets import snippet
from robotsdiff.results.summary import Summary
from robotsdiff.sources.defaults import probe_options
from robotsdiff.sources.queries import asked_url
from robotsdiff.sources.workload import Inputs, Selection
from robotsdiff.stores.run_format import Witness


@click.command("explain")
@click.argument("file")
@click.argument("urls", nargs=-1, metavar="[URL]...")
@options.agent_option
@options.parser_option
@options.with_config
@options.reference_option
@options.format_option()
@click.option(
    "--case", "case_id", metavar="ID", help="The case to explain, where FILE holds several."
)
@click.option(
    "--max-probes",
    type=click.IntRange(1),
    default=2 * limits.PROBES_PER_FILE,
    show_default=True,
    metavar="N",
    help="Where no URL is given.",
)
@click.option("--all", "show_all", is_flag=True, help="Show every cause, however long that gets.")
@click.option("--save", "saving", is_flag=True, help="Add the first witness shown to your corpus.")
@click.option(
    "--expect",
    type=click.Choice(["allow", "disallow", "unspecified"], case_sensitive=False),
    help="The saved case's expectation. [default: unspecified]",
)
@options.corpus_option
@click.option(
    "--snippet",
    "snippet_for",
    metavar="SPEC",
    help="Print only a program that shows the witness on this parser.",
)
def command(
    file: str,
    urls: tuple[str, ...],
    agents: tuple[str, ...],
    typed_specs: tuple[str, ...],
    config: Config,
    reference: str | None,
    format_name: str,
    case_id: str | None,
    max_probes: int,
    show_all: bool,
    saving: bool,
    expect: str | None,
    corpus: Path | None,
    snippet_for: str | None,
) -> None:
    """Show what each parser makes of one file, which line decides, and why they differ.

    FILE is a robots.txt, or - for stdin. A URL may be a path. With no URL, the file's own rules
    are probed and its most important disagreements are shown.
    """
    if (expect or corpus) and not saving:
        raise InputError("--expect and --corpus say what to save. Add --save.")
    asked = tuple(dict.fromkeys(asked_url(url, "URL") for url in urls))
    probes = structs.replace(probe_options(config, agents, cap=max_probes), urls=asked)
    inputs = Inputs((file,), Selection(id_patterns=(case_id,) if case_id else ()), probes)
    specs = choose_specs(typed_specs, config)
    with tempfile.TemporaryDirectory() as folder:
        found = explain(
            Plan("explain", config, specs, inputs, Path(folder), reference=reference), show_all
        )
        summary = Summary(found.run)
        if snippet_for:
            click.echo(_snippet(summary, found, snippet_for), nl=False)
        else:
            report = replace(
                run_report(summary),
                blocks=lambda: explain_blocks(summary, found.result, found.detailed),
            )
            print_report(summary, report, options.Output(format_name))
    if saving:
        witness = next(iter(_witnesses(summary, found)), None)
        if witness is None:
            raise CannotEvaluateError(
                "the parsers do not disagree, so there is no witness to save."
            )
        is_verdict = expect in ("allow", "disallow")
        if is_verdict and witness.query.kind != "access":
            raise InputError(
                f"the witness is about {witness.query.kind}. Leave --expect out, or give a URL."
            )
        case = witness_case(
            witness, summary.footer.causes[witness.cause], expect if is_verdict else None
        )
        save([case], corpus or config.path(config.settings.corpus))


def _witnesses(summary: Summary, found: Explanation) -> list[Witness]:
    return [witness for n in found.detailed for witness in witness_for(summary, found.result, n)]


def _snippet(summary: Summary, found: Explanation, spec: str) -> str:
    parser = next((p for p in summary.header.parsers if spec in (p.spec, p.name)), None)
    if parser is None:
        raise InputError(f"--snippet: `{spec}` is not among the parsers. Add it with -p.")
    for witness in (*_witnesses(summary, found), *summary.footer.witnesses):
        if parser.spec in witness.outcomes:
            cause = summary.footer.causes[witness.cause]
            rfc = f" RFC 9309, section {cause.section}: {cause.rfc_says}" if cause.section else ""
            return snippet(parser, witness, cause.sentence + rfc)
    raise CannotEvaluateError(
        f"{spec} agrees with the reference here, so there is no witness. Try --reference rfc9309."
    )
