"""Prints the available harnesses and DRadar's options."""

from rich.console import Group
from rich.table import Table
from rich.text import Text

from dradar_operator.api.http.discovery import HarnessInfo, RadarOptions
from dradar_operator.cli.output import print_document
from dradar_operator.cli.views.console import TableColumn, create_console, render_table
from dradar_operator.report.render.formatting import UNKNOWN_CELL


def print_options(harnesses: list[HarnessInfo], options: RadarOptions, output_format: str) -> None:
    """Print tables or a document. The tables of models and libraries are omitted if `options` is unavailable."""
    if output_format != "table":
        document = {"harnesses": [harness.to_json() for harness in harnesses], "dradar": options.to_json()}
        print_document(document, output_format)
        return
    console = create_console()
    console.print(_render_harnesses(harnesses, options))
    if not options.problem:
        console.print(Group(Text(), _render_models(options), Text(), _render_libraries(options)))


def _render_harnesses(harnesses: list[HarnessInfo], options: RadarOptions) -> Table:
    def format_commands(harness: HarnessInfo) -> str:
        supports_run = harness.runs and (options.problem is not None or harness.cli in options.harnesses)
        return ", ".join(["run"] * supports_run + ["eval", "evolve"] * harness.trials) or UNKNOWN_CELL

    columns: list[TableColumn[HarnessInfo]] = [
        TableColumn("HARNESS", lambda harness: harness.name),
        TableColumn("CLI", lambda harness: harness.cli),
        TableColumn("COMMANDS", format_commands),
    ]
    return render_table(harnesses, columns)


def _render_models(options: RadarOptions) -> Table:
    rows = [(cli, model, efforts) for cli, models in options.harnesses.items() for model, efforts in models.items()]
    columns: list[TableColumn[tuple[str, str, list[str]]]] = [
        TableColumn("CLI", lambda row: row[0]),
        TableColumn("DRADAR MODEL", lambda row: row[1]),
        TableColumn("EFFORTS", lambda row: ", ".join(row[2]) or UNKNOWN_CELL, "fold"),
    ]
    return render_table(rows, columns)


def _render_libraries(options: RadarOptions) -> Table:
    libraries = options.libraries
    columns: list[TableColumn[str]] = [
        TableColumn("LIBRARY", str),
        TableColumn("OPEN", lambda name: "yes" if libraries[name].open else "no"),
        TableColumn("DETAILS", lambda name: libraries[name].description, "fold"),
    ]
    return render_table(libraries, columns)
