"""Schedules, webhooks and watched channels."""

from functools import partial

from bot.cli.wiring.parts import Bot
from bot.slack import markup
from bot.slack.commands import Subcommand
from bot.slack.markdown import Part
from bot.slack.messages import as_incoming, is_reply
from bot.slack.schedule_command import ScheduleCommand
from bot.slack.views import incidents as incident_views
from bot.slack.views import notices, reports
from bot.triggers import incidents, payloads, scheduler
from bot.triggers.webhooks import Webhooks
from storage import alerts
from storage.records import Post
from storage.transaction import Transaction
from tools.contract import Json


async def attach(bot: Bot) -> None:
    bot.commands.workspace_url = bot.api.identity.get("url", "")
    await _attach_schedules(bot)
    _attach_alerts(bot)


async def _attach_schedules(bot: Bot) -> None:
    engine = bot.engine
    configured = scheduler.jobs_in(engine.config, engine.gateway.privacy.masker)
    await engine.db.write(lambda tx: scheduler.adopt(tx, configured))
    engine.housekeeping.duties.append(scheduler.tick)
    bot.renderer.views[scheduler.PAUSED] = lambda tx, post: notices.plain(reports.paused(post.data))
    run_now = partial(scheduler.fire, may_stay_quiet=False)
    command = ScheduleCommand(engine.db, engine.rights, run_now, scheduler.next_time)
    bot.commands.add(Subcommand("schedules [run|pause|resume|delete NAME]", "list or manage schedules", command.handle))


def _attach_alerts(bot: Bot) -> None:
    engine, config = bot.engine, bot.engine.config
    bot.renderer.views[incidents.NEWS] = _news
    if config.webhooks or config.watch:
        engine.housekeeping.duties.append(incidents.withdraw_needless)
    if config.webhooks:
        hooks = Webhooks(config.webhooks, engine.db, engine.gateway.privacy.masker)
        bot.server.app.router.add_post("/hooks/{name}", hooks.receive)
    for name, watch in config.watch.items():
        bot.intake.watchers.append(partial(_watch, bot, incidents.Source(name, watch), set(watch.bots)))


async def _watch(bot: Bot, source: incidents.Source, bots: set[str], event: Json) -> bool:
    if (
        event["channel"] != source.terms.channel
        or is_reply(event)
        or not event.get("bot_id")
        or bots.isdisjoint(event.get(field) for field in ("bot_id", "user", "app_id"))
        or bot.api.is_ours(event)
    ):
        return False
    message = as_incoming(event, event["channel"], bot.engine.gateway.privacy.masker)
    notification = payloads.from_text(markup.decode(message.text, {}))
    await bot.engine.db.write(lambda tx: incidents.receive(tx, source, notification, event["ts"]))
    return True


def _news(tx: Transaction, post: Post) -> list[Part]:
    incident = alerts.incident(tx, post.thread or "")
    return notices.plain(incident_views.news(incident, post.data["news"])) if incident else []
