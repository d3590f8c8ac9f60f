"""The contract of a cyclopts app: its commands, their arguments in order, and their flags."""

from types import NoneType

from .hints import leaves, spelt
from .terms import new_contract


def contract_of(app):
    contract = new_contract()

    def add(place, command):
        terms = contract[place]
        terms["offers"] += [*command.help_flags, *command.version_flags]
        for name in command:
            if not name.startswith("-"):
                add(f"{place} {name}", command[name])
        if command.default_command:
            for argument in command.assemble_argument_collection(default_parameter=app.default_parameter):
                if argument.parse:
                    _add_argument(terms, argument)

    add(app.name[0], app)
    return contract


def _add_argument(terms, argument):
    names = [name for name in argument.names if name.startswith("-")]
    if argument.index is not None:
        names.append(f"argument {argument.index + 1}")
    default = argument.field_info.default
    for name in names:
        terms["offers"] += [f"{name}: {spelt(*leaf)}" for leaf in leaves(argument.hint) if leaf[1] is not NoneType]
        terms["offers"] += [f"{name} = {default}"] if default and isinstance(default, int | str) else []
    terms["needs"] += names[:1] if argument.required else []
