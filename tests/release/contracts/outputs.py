"""The contract of what scripts read: exit codes, and the JSON of commands that call no route."""

import msgspec

from .terms import new_contract


def contract_of(exit_codes, shapes):
    contract = new_contract()
    contract["exit codes"]["offers"] += [f"{code.name} = {code.value}" for code in exit_codes]
    for command, shape in shapes.items():
        _add(contract[command]["offers"], "", msgspec.inspect.type_info(shape))
    return contract


def _add(offers, path, kind):
    for field in getattr(kind, "fields", ()):
        offers.append(place := f"{path}.{field.encode_name}")
        _add(offers, place, field.type)
    for member in getattr(kind, "types", ()):
        tag = getattr(member, "tag", None)
        _add(offers, f"{path}({tag})" if tag else path, member)
    if item := getattr(kind, "item_type", None):
        _add(offers, f"{path}[]", item)
