"""How a model, a program or a tool server ends a run."""


class RunFailed(Exception):
    """Ends the run as failed. The message is the reason that its owner reads."""
