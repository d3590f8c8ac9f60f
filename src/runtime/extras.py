"""What is said when a feature needs an extra that was not installed."""


def missing_extra_message(extra: str) -> str:
    return f"turnlog was installed without its extra `{extra}`. Install it again, as in: pip install '.[{extra}]'"
