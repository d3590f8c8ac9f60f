"""The run loop: the model replies and its tools answer, until it is done."""

from ...storage.pi import PiMessage
from ...wire.runs import Input
from ..failure import RunFailed
from ..models.account import Account
from ..models.choice import model_for
from ..models.model import Prompt
from ..tools.toolbox import open_toolbox
from .briefing import Briefing
from .recorder import Recorder
from .replying import next_reply


async def run_model(briefing: Briefing, given: Input, asked: PiMessage, recorder: Recorder) -> None:
    account = Account(recorder.store, briefing.agent.id, "run", recorder.run.id)
    model, steps = await model_for(briefing.agent, account), briefing.agent.limits.steps
    scope, home = recorder.run.scope, recorder.store.home
    async with open_toolbox(briefing.tools, briefing.agent, scope, home, briefing.workspace.root) as box:
        prompt = Prompt(
            briefing.instructions, [*briefing.context.messages], given, box.offered, [asked], box.images.by_call
        )
        for step in range(steps):
            reply = await next_reply(model, prompt, recorder)
            prompt.own.append(reply)
            if not reply.calls:
                if step == 0 and not reply.text.strip():
                    raise RunFailed(f"{briefing.agent.model} gave an empty reply. Send the message again.")
                return
            for call in reply.calls:
                prompt.own.append(await recorder.use_tool(box.tools, briefing.workspace, call))
    raise RunFailed(f"The run used all of its {steps} model steps. Ask for less, or raise the Agent's limits.steps.")
