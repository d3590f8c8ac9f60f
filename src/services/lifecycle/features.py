"""Every feature that has a part in erasing, deleting, recovering or restoring."""

from ..access.lifecycle import Devices
from ..agents.lifecycle import Follows, Programs, Sources, Workspaces
from ..approvals.lifecycle import Approvals
from ..background.lifecycle import Exports, Schedules, TelegramChats
from ..outbox.lifecycle import Outbox
from ..results.lifecycle import Results
from ..runs.lifecycle import Runs

# In the order in which they are asked. Ending a hold ends its run, and ending either may request a send.
FEATURES = (
    Approvals(),
    Runs(),
    Schedules(),
    Exports(),
    TelegramChats(),
    Outbox(),
    Results(),
    Devices(),
    Workspaces(),
    Sources(),
    Follows(),
    Programs(),
)
