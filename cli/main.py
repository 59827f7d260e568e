"""The `bayesq` command. A subcommand's module is imported only when it is run."""

import gc
import io
import os
import signal
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import click

# name: (module in commands/, summary)
_COMMANDS = {
    "demo": ("demo", "Show the whole loop on sample data, in a throwaway server."),
    "up": ("serving", "Run the server, workers and console in the foreground."),
    "worker": ("serving", "Run supervised workers."),
    "serve": ("serving", "Serve /metrics, /healthz and the console."),
    "train": ("train", "Learn a labelled file or folder."),
    "classify": ("classify", "Classify texts, a file or standard input."),
    "explain": ("one_example", "Show the words that decided an answer."),
    "feedback": ("one_example", "Learn or correct one example."),
    "forget": ("one_example", "Remove one example and its text."),
    "evaluate": ("evaluate", "Score a labelled file, or the stored examples."),
    "examples": ("history", "List a model's examples."),
    "revert": ("history", "Take back feedback by its time or its source."),
    "model": ("model", "Show, set, export, import, verify or delete models."),
    "status": ("status", "Show workers, backlog, memory and what holds things up."),
    "dead": ("dead_letters", "List, retry or drop dead letters."),
    "rejected": ("dead_letters", "List rejected feedback."),
    "groups": ("groups", "List or drop consumer groups of results."),
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = import_module(f"bayesq.cli.commands.{_COMMANDS[cmd_name][0]}")
        command: click.Command = getattr(module, cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in _COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.exceptions.NoArgsIsHelpError:
            raise
        except click.UsageError as error:
            from bayesq.cli.terminal import safe

            # It may hold a user's text, as an argument too many.
            raise click.UsageError(safe(error.format_message()), error.ctx) from None
        except (click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError):
            raise
        except Exception as error:
            if os.environ.get("BAYESQ_DEBUG"):
                raise
            from bayesq.cli.terminal import failure_message

            raise click.ClickException(failure_message(error)) from None


def server_options(command: Any) -> Any:
    """Accepted before and after the subcommand's name."""

    def remember(ctx: click.Context, option: click.Parameter, value: str | None) -> None:
        if value:
            ctx.meta[f"bayesq.{option.name}"] = value

    for name, metavar, meaning in (
        ("--namespace", "NAME", "The prefix of all keys.  [env: BAYESQ_NAMESPACE]"),
        ("--redis-url", "URL", "The server; without it, the local one.  [env: BAYESQ_REDIS_URL]"),
    ):
        command = click.option(
            name, metavar=metavar, help=meaning, expose_value=False, callback=remember
        )(command)
    return command


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@server_options
@click.version_option(package_name="bayesq")
def bayesq() -> None:
    """Classify English and Chinese texts through Redis, and learn from feedback."""


def main() -> None:
    sys.stdin = sys.stdin or Path(os.devnull).open()  # noqa: SIM115 (a closed one reads as empty)
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # Like Ctrl-C, so that workers and the local server are stopped on the way out.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    gc.set_threshold(100_000)  # rows and results come by the million, and form no cycles
    bayesq(prog_name="bayesq")
