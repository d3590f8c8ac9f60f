"""The run loop: the model replies and its tools answer, until it is done or a call has to wait."""

from ..failure import RunFailed
from ..models.account import Account
from ..models.choice import model_for
from ..models.model import Prompt
from ..tools.toolbox import open_toolbox
from .briefing import Briefing
from .context import with_calls_answered
from .continuing import Opening
from .gate import Gate
from .recorder import Recorder
from .replying import next_reply


async def run_model(briefing: Briefing, opening: Opening, recorder: Recorder) -> None:
    account = Account(recorder.store, briefing.agent.id, "run", recorder.run.id)
    model, steps = await model_for(briefing.agent, account), briefing.agent.limits.steps
    scope, home = recorder.run.scope, recorder.store.home
    async with open_toolbox(briefing.tools, briefing.agent, scope, home, briefing.workspace.root) as box:
        gate, own, earlier = Gate(briefing, recorder, box.tools), opening.messages, [*briefing.context.messages]
        for call_id, image in opening.tool_images:
            box.images.show(call_id, image)
        if opening.decided:
            own = with_calls_answered(own + [await gate.call_as_decided(call, hold) for call, hold in opening.decided])
        prompt = Prompt(briefing.instructions, earlier, opening.input, box.offered, own, box.images.by_call)
        for step in range(steps):
            reply = await next_reply(model, prompt, recorder)
            prompt.own.append(reply)
            if not reply.calls:
                if step == 0 and not opening.decided and not reply.text.strip():
                    raise RunFailed(f"{briefing.agent.model} gave an empty reply. Send the message again.")
                return
            for call in reply.calls:
                if answer := await gate.call(call):
                    prompt.own.append(answer)
            if recorder.held:
                return
    raise RunFailed(f"The run used all of its {steps} model steps. Ask for less, or raise the Agent's limits.steps.")
