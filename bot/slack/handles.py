"""Finding the ids of people and user groups from their handles."""

from collections.abc import Sequence
from functools import partial

from bot.gateway.retries import with_retries
from bot.slack.api import SlackApi, SlackError, is_passing
from tools.contract import Json, SetupError


async def find_ids(api: SlackApi, handles: Sequence[str]) -> dict[str, tuple[str, str]]:
    """The id and name behind each handle. Anyone can take a display name, so a handle must fit exactly one."""
    users = await _listed(api, "users.list", "members", limit=1000)
    known = [
        (user["id"], user.get("real_name") or user["name"], [user["name"], user.get("profile", {}).get("display_name")])
        for user in users
        if not any(user.get(flag) for flag in ("deleted", "is_bot", "is_restricted", "is_stranger"))
    ]
    groups = await _listed(api, "usergroups.list", "usergroups")
    known += [(group["id"], f"the group {group['handle']}", [group["handle"]]) for group in groups]
    found = {}
    for handle in handles:
        wanted = handle.removeprefix("@").casefold()
        fits = {id_: name for id_, name, aliases in known if wanted in [each.casefold() for each in aliases if each]}
        if not fits:
            raise SetupError(f"No full member or user group has the handle {handle!r}. Check it, or give the id.")
        if len(fits) > 1:
            choices = ", ".join(f"{id_} ({name})" for id_, name in fits.items())
            raise SetupError(f"{handle!r} could be any of {choices}. Give the id.")
        found[handle] = fits.popitem()
    return found


async def _listed(api: SlackApi, method: str, key: str, **arguments: int) -> list[Json]:
    try:
        return await with_retries(partial(api.pages, method, key, most=500, **arguments), is_passing)
    except SlackError as error:
        if str(error) in ("plan_upgrade_required", "paid_teams_only"):
            return []  # a free workspace has no user groups
        raise SetupError(f"Slack answered {error} to {method}. Check SLACK_BOT_TOKEN, or give ids.") from error
