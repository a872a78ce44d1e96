"""Fitting a config to the playground, so that its rules can be tried without the team's real workspace."""

import re

from bot.config.names import PEOPLE_KEYS, named_in
from bot.config.schema import Config
from bot.playground.slack.records import Channel, Group, Person
from bot.playground.slack.wire import BOT_USER_ID
from bot.playground.slack.workspace import Workspace

ROLES = {
    "dana": "Asks",
    "noor": "Approver",
    "sam": "Approver and admin",
    "lee": "Asks",
    "gus": "Guest: may not ask",
    "eve": "Outsider: may not ask",
}


def cast(config: Config, workspace: Workspace) -> None:
    """The sample people get their roles, and whoever else the config names joins the workspace."""
    config.users = [*(config.users or ()), "*"]
    config.approvers = [*config.approvers, "U0NOOR", "U0SAM"]
    config.admins = [*config.admins, "U0SAM"]
    named = list(dict.fromkeys((keys[-1], name) for keys, name in named_in(config)))
    for key, name in named:
        if key in PEOPLE_KEYS and name[0] in "UW" and name not in workspace.people:
            workspace.people[name] = Person(name, name.lower(), name)
            dm = Channel(f"D{name}", f"@{name.lower()}", [name, BOT_USER_ID], private=True, dm_with=name)
            workspace.channels[dm.id] = dm
            workspace.channel("ops").members.append(name)
        elif key in PEOPLE_KEYS and name[0] == "S":
            workspace.groups.setdefault(name, Group(name, name.lower(), ["U0NOOR", "U0SAM"]))
    members = workspace.channel("ops").members
    for key, name in named:
        if is_id := bool(re.fullmatch(r"[CG][A-Z0-9_]+", name)):
            workspace.channels.setdefault(name, Channel(name, name.lower(), list(members)))
        if key == "channels" and not is_id and name not in ("dm", "*"):
            title = name.removeprefix("#").lower().replace("*", "demo").replace("?", "x")
            if all(channel.name != title for channel in workspace.channels.values()):
                workspace.add_channel(title, [member for member in members if member != BOT_USER_ID])
