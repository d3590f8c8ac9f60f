"""A LangGraph agent that keeps its conversations in turnlog: python record_langgraph.py KEY MESSAGE

It needs `pip install langgraph langchain-openai`, OPENAI_API_KEY and a running daemon.
"""

import asyncio
import sys
from typing import Any

from langchain_core.messages import BaseMessage, convert_to_openai_messages, message_to_dict, messages_from_dict
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

import turnlog


def stock(product: str) -> str:
    """How much of a product is in stock."""
    return f"12 boxes of {product}"


async def think(state: MessagesState) -> MessagesState:
    model = ChatOpenAI(model="gpt-6-luna", use_responses_api=True, streaming=True).bind_tools([stock])
    return {"messages": [await model.ainvoke(state["messages"])]}


graph = StateGraph(MessagesState).add_node(think).add_node(ToolNode([stock]))
graph.add_edge(START, "think").add_conditional_edges("think", tools_condition).add_edge("tools", "think")


def as_chat(message: BaseMessage) -> dict[str, Any]:
    words = message.model_copy(update={"content": str(message.text)})
    return convert_to_openai_messages(words) | {"item": message_to_dict(message)}


async def main(key: str, question: str) -> None:
    async with turnlog.connect() as client:
        log = client.agent("assistant")
        history = messages_from_dict([message.item for message in (await log.recording(key)).messages])
        state = await graph.compile().ainvoke({"messages": [*history, ("user", question)]})
        turn = [as_chat(message) for message in state["messages"][len(history) :]]
        await log.record(key, turn, expected_count=len(history))
    print(state["messages"][-1].text)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
