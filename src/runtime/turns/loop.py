"""The run loop: the model replies and its tools answer, until it is done."""

from contextlib import AsyncExitStack

from ...storage.pi import PiMessage
from ...wire.runs import Input
from ..failure import RunFailed
from ..models.account import Account
from ..models.choice import model_for
from ..models.model import Prompt
from ..programs.launcher import Launcher
from ..tools.mcp import mcp_tools
from .briefing import Briefing
from .recorder import Recorder
from .replying import next_reply


async def run_model(briefing: Briefing, given: Input, asked: PiMessage, recorder: Recorder) -> None:
    account = Account(recorder.store, briefing.agent.id, "run", recorder.run.id)
    model, steps = await model_for(briefing.agent, account), briefing.agent.limits.steps
    tools = {tool.name: tool for tool in briefing.tools}
    async with AsyncExitStack() as servers:
        if briefing.mcp_servers:
            launcher = Launcher(recorder.store.home, briefing.agent.confined)
            connecting = mcp_tools(briefing.mcp_servers, launcher, briefing.workspace.root, set(tools))
            tools |= {tool.name: tool for tool in await servers.enter_async_context(connecting)}
        prompt = Prompt(briefing.instructions, [*briefing.context.messages], given, list(tools.values()), [asked])
        for step in range(steps):
            reply = await next_reply(model, prompt, recorder)
            prompt.own.append(reply)
            if not reply.calls:
                if step == 0 and not reply.text.strip():
                    raise RunFailed(f"{briefing.agent.model} gave an empty reply. Send the message again.")
                return
            for call in reply.calls:
                prompt.own.append(await recorder.use_tool(tools, briefing.workspace, call))
    raise RunFailed(f"The run used all of its {steps} model steps. Ask for less, or raise the Agent's limits.steps.")
