"""The command line: one module per command, each of which parses, calls and prints."""

import signal


def main() -> None:
    """Run the ``suffice`` program."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # No traceback during the imports either.
    from suffice.cli.app import run_as_process

    run_as_process()
