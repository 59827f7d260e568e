"""The commands that stay in the foreground: `up`, `worker` and `serve`."""

import fcntl
import signal
import threading
from contextlib import ExitStack

import click

from bayesq.admin.supervisor import Supervisor
from bayesq.cli.context import Context, open_context, up_lock
from bayesq.cli.main import server_options
from bayesq.cli.options import Command
from bayesq.cli.terminal import tell
from bayesq.protocol import logs

_workers_option = click.option(
    "--workers",
    "-w",
    type=click.IntRange(1, 256),
    default=1,
    show_default=True,
    help="Processes, of one core each.",
)


def _web_options(command: Command) -> Command:
    command = click.option(
        "--port",
        type=click.IntRange(0, 65_535),
        default=8470,
        envvar="BAYESQ_PORT",
        show_default=True,
        help="0 takes any free port.",
    )(command)
    return click.option(
        "--host",
        default="127.0.0.1",
        envvar="BAYESQ_HOST",
        show_default=True,
        help="Anything but loopback needs BAYESQ_TOKEN.",
    )(command)


@click.command()
@_workers_option
@_web_options
@server_options
def up(workers: int, host: str, port: int) -> None:
    """Run the server (the local one, unless a URL is set), workers and `serve`."""
    _run(workers, (host, port))


@click.command()
@_workers_option
@server_options
def worker(workers: int) -> None:
    """Run workers, and restart any that die."""
    _run(workers, None)


@click.command()
@_web_options
@server_options
def serve(host: str, port: int) -> None:
    """Serve /metrics, /healthz and the console."""
    _run(0, (host, port))


def _run(workers: int, address: tuple[str, int] | None) -> None:
    logs.configure()
    with open_context() as context, ExitStack() as stack:
        stop = threading.Event()
        for number in signal.SIGINT, signal.SIGTERM:
            signal.signal(number, lambda *_: stop.set())
        if address:
            from bayesq.web import serving

            stack.enter_context(serving(context.namespace, *address, announce=tell))
        supervisor = stack.enter_context(Supervisor(context.namespace, workers))
        if workers:
            _announce_workers(context, stack)
            tell(f"Running {workers} worker{'s' * (workers > 1)}. Stop with Ctrl-C.")
        while not stop.wait(0.1):
            if workers and not supervisor.poll():
                break


def _announce_workers(context: Context, stack: ExitStack) -> None:
    if context.server:
        lock = stack.enter_context(context.server.lock(up_lock(context.namespace.settings)))
        fcntl.flock(lock, fcntl.LOCK_SH)
