"""tau-bench's recorded GPT-4o conversations, through Slack's side of the bot."""

from tests.support.tau import WRITES, Airline, calls_in


async def test_all_recorded_conversations_replay_with_one_approval_for_each_write(bot, model, test_data):
    airline = Airline(test_data)
    await airline.start(bot, guards=False)
    approvals = 0

    for conversation in airline.conversations:
        airline.made.clear()
        thread = await airline.play(bot, conversation)

        assert airline.made == calls_in(conversation)
        assert len(thread.approval_cards) == sum(name.startswith(WRITES) for name, _ in airline.made)
        assert "Goodbye." in thread.last_reply and not model.steps_left
        approvals += len(thread.approval_cards)

    assert (len(airline.conversations), approvals) == (100, 123)
    assert {run.state for run in await bot.runs()} == {"completed"}
