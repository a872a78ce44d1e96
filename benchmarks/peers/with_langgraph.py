"""Bolt with LangGraph: SQLite checkpoints in a delta channel, and its summarising middleware."""

import asyncio
import os
from typing import Annotated

from bolt_bot import SUMMARISE_AT_TOKENS, http_client, serve
from langchain.agents import AgentState, create_agent
from langchain.agents.middleware import SummarizationMiddleware
from langchain_openai import ChatOpenAI
from langgraph.channels.delta import DeltaChannel
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph.message import _messages_delta_reducer
from workload import INSTRUCTIONS, TOOLS


class DeltaState(AgentState):
    messages: Annotated[list, DeltaChannel(_messages_delta_reducer)]


async def main():
    model = ChatOpenAI(model=os.environ["HANDRAIL_MODEL"], use_responses_api=False, http_async_client=http_client())
    async with AsyncSqliteSaver.from_conn_string("checkpoints.db") as saver:
        agent = create_agent(
            model,
            TOOLS,
            system_prompt=INSTRUCTIONS,
            checkpointer=saver,
            state_schema=DeltaState if os.environ.get("DELTA") else None,
            middleware=[SummarizationMiddleware(model, trigger=("tokens", SUMMARISE_AT_TOKENS))],
        )

        async def turn(thread, text):
            message = {"messages": [{"role": "user", "content": text}]}
            config = {"configurable": {"thread_id": thread}}
            return (await agent.ainvoke(message, config, durability=os.environ["DURABILITY"]))["messages"][-1].content

        await serve(turn)


asyncio.run(main())
