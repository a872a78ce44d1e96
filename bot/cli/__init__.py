"""The `handrail` command. Each module imports what it needs when it runs, so that `--help` is quick."""

from importlib import import_module

import typer

# Each is a module here, whose `command` is a function or a group of subcommands.
COMMANDS = (
    *("demo", "init", "doctor", "run", "tools"),
    *("runs", "trace", "dashboard", "audit", "schedules"),
    *("eval", "replay", "release", "backup", "db"),
)


def application() -> typer.Typer:
    app = typer.Typer(
        help="A Slack bot that a team can trust with its production systems.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    for name in COMMANDS:
        command = import_module(f"bot.cli.{name}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def main() -> None:
    application()(prog_name="handrail")
