"""The contract of the events' `data`, by `type`.

A reader sees the type and not the stored schema. So it can count on the fields that all schemas of a type have,
and has to handle the JSON types of any of them.
"""

from msgspec import NODEFAULT, inspect

from .terms import ANY_VALUE, new_contract

PLAIN = {inspect.StrType: "string", inspect.IntType: "integer", inspect.BoolType: "boolean", inspect.NoneType: "null"}


def contract_of(event_classes):
    contract, always = new_contract(), {}

    def add(place, kind):
        terms = contract[place]
        match kind:
            case inspect.Metadata(extra_json_schema={"title": "text id"}):
                terms["needs"].append("type text id")  # a string too, but it only cites the text
            case inspect.Metadata():
                add(place, kind.type)
            case inspect.UnionType():
                for member in kind.types:
                    add(place, member)
            case inspect.StructType():
                terms["needs"].append("type object")
                written = {field.encode_name for field in kind.fields if _is_always_written(kind, field)}
                always[place] = always.get(place, written) & written
                for field in kind.fields:
                    add(f"{place}.{field.encode_name}", field.type)
            case inspect.CollectionType():
                terms["needs"].append("type array")
                add(f"{place}[]", kind.item_type)
            case inspect.LiteralType():
                terms["needs"] += [f"type {PLAIN[type(inspect.type_info(type(value)))]}" for value in kind.values]
                terms["offers"] += [f"value {value!r}" for value in kind.values]
            case inspect.StrType():
                terms["needs"].append("type string")
                terms["offers"].append(ANY_VALUE)
            case _:
                terms["needs"].append(f"type {PLAIN.get(type(kind), type(kind).__name__)}")

    for event_class in event_classes:
        add(f"{event_class.type} data", inspect.type_info(event_class))
    for place, names in always.items():
        contract[place]["offers"] += [f"field {name}" for name in names]
    return {place: {side: sorted(set(terms[side])) for side in terms} for place, terms in contract.items()}


def _is_always_written(struct, field):
    defaults_to_unset = field.default is NODEFAULT and field.default_factory is NODEFAULT
    return field.required or not (defaults_to_unset or struct.cls.__struct_config__.omit_defaults)
