"""What one call needs before it may run, by tier and policy."""

import msgspec

from bot.config.profiles import Profile
from bot.config.schema import Config
from bot.gateway.calls import Builtin
from tools.contract import Effect, Json, Tool


class Rule(msgspec.Struct, frozen=True):
    effect: Effect
    approvers: list[str]
    needed: int  # different approvers
    excluded: str | None  # the requester, where they may not approve their own call
    auto: str | None  # the name of the rule that approves it without a person
    break_glass: bool
    expires_seconds: float


def tier_of(config: Config, tool: Tool) -> Effect:
    """Before any condition on the arguments."""
    policy = config.policy_for(tool.name)
    effect = policy.effect or tool.effect
    return Effect.WRITE if effect is Effect.READ and policy.approvals else effect


def approvers_of(config: Config, profile: Profile, tool: Tool) -> list[str]:
    named = config.policy_for(tool.name).approvers
    return config.approvers_for(profile) if named is None else named


def rule_for(config: Config, profile: Profile, tool: Tool, arguments: Json, requester: str | None) -> Rule:
    policy = config.policy_for(tool.name)
    effect, needed = tier_of(config, tool), policy.approvals or 1
    approvers = approvers_of(config, profile, tool)
    if isinstance(tool, Builtin) and tool.self_approved(arguments) and requester and policy.approvers is None:
        approvers = [requester]
    met = [condition for condition in policy.when if condition.holds(arguments, tool.parameters)]
    for condition in met:
        effect = max(effect, condition.effect or Effect.WRITE, key=list(Effect).index)
        needed = max(needed, condition.approvals or 1)
    if naming := [condition for condition in met if condition.approvers]:
        unranked = [each for each in naming if not any(other.outranks(each) for other in naming)]
        approvers = _named_by_all([each.approvers or [] for each in unranked])
    destructive = effect is Effect.DESTRUCTIVE
    automatic = policy.auto_approve and not met and not destructive and needed == 1 and requester is not None
    return Rule(
        effect=effect,
        approvers=approvers,
        needed=max(needed, 2) if destructive and requester is None else needed,
        excluded=requester if destructive else None,
        auto=f"policy.{tool.name}.auto_approve" if automatic else None,
        break_glass=policy.break_glass,
        expires_seconds=policy.expires_seconds or config.approval.expires_seconds,
    )


def strictest(rules: list[Rule], requester: str | None) -> Rule:
    """What satisfies them all, and always needs a person."""
    effect = max((rule.effect for rule in rules), key=list(Effect).index)
    return Rule(
        effect=effect,
        approvers=_named_by_all([rule.approvers for rule in rules]),
        needed=max(rule.needed for rule in rules),
        excluded=requester if effect is Effect.DESTRUCTIVE else None,
        auto=None,
        break_glass=all(rule.break_glass for rule in rules),
        expires_seconds=min(rule.expires_seconds for rule in rules),
    )


def _named_by_all(lists: list[list[str]]) -> list[str]:
    """No list may weaken another, whatever their order. That can leave nobody."""
    everyone = dict.fromkeys(who for named in lists for who in named)
    return [who for who in everyone if all(who in named or "*" in named for named in lists)]


def timeout_of(config: Config, tool: Tool) -> float:
    name = tool.name if tool.name in config.policy else tool.name.removeprefix("undo_")  # an undo has its write's
    return config.policy_for(name).timeout_seconds or tool.timeout_seconds or config.tools.timeout_seconds
