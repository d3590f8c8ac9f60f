"""The contract of an OpenAPI document.

Prose, operation ids, rights, and the names of schemas and of a path's parameters are no part of it.
"""

import re

from .terms import ANY_VALUE, LOWER_BOUNDS, UPPER_BOUNDS, new_contract


def promised_part(document):
    """A document without what its routes say about themselves."""
    kept = ("parameters", "requestBody", "responses")
    paths = {
        path: {method: {key: route[key] for key in kept if key in route} for method, route in routes.items()}
        for path, routes in document["paths"].items()
    }
    return {"paths": paths, "components": {"schemas": document["components"]["schemas"]}}


def contract_of(document):
    contract = new_contract()

    def add(place, schema, *, sent):
        """`sent` is by the client. A type is an offer in a request, and in a reply it is one more thing to handle."""
        if "$ref" in schema:
            schema = document["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
        fields, required = schema.get("properties", {}), schema.get("required", ())
        types = [schema["type"]] if isinstance(schema.get("type"), str) else schema.get("type", ())
        alternatives = schema.get("oneOf") or schema.get("anyOf") or ()
        terms = contract[place]
        terms["offers" if sent else "needs"] += [f"type {one}" for one in types or (() if alternatives else ["any"])]
        terms["offers"] += [f"value {value!r}" for value in schema.get("enum", ())]
        if "string" in types and not {"enum", "const", "pattern", "format"} & schema.keys():
            terms["offers"].append(ANY_VALUE)
        for tag in (field["const"] for field in fields.values() if "const" in field):
            place += f"({tag})"
        contract[place]["needs" if sent else "offers"] += [f"field {name}" for name in required]
        if sent:
            rules = (*LOWER_BOUNDS, *UPPER_BOUNDS, "pattern", "format")
            terms["needs"] += [f"{rule} = {schema[rule]}" for rule in rules if rule in schema]
            terms["needs"] += ["a listed value"] * ("enum" in schema)
            terms["offers"] += [f"default {schema[key]!r}" for key in ("default", "x-default") if key in schema]
        for name, field in fields.items():
            add(f"{place}.{name}", field, sent=sent)
        for alternative in alternatives:
            add(place, alternative, sent=sent)
        if "items" in schema:
            add(f"{place}[]", schema["items"], sent=sent)

    for path, operations in document["paths"].items():
        in_path = re.findall(r"{(\w+)}", path)
        for method, operation in operations.items():
            terms = contract[route := f"{method.upper()} {re.sub('{[^}]+}', '{}', path)}"]
            body = operation.get("requestBody", {})
            terms["offers"] += [f"status {status}" for status in operation["responses"]]
            terms["needs"] += ["a body"] * body.get("required", False)
            for parameter in operation.get("parameters", ()):
                where, called = parameter["in"], parameter["name"]
                name = f"{where} {in_path.index(called) + 1 if where == 'path' else called}"
                terms["needs"] += [name] * parameter["required"]
                add(f"{route} {name}", parameter["schema"], sent=True)
            for media_type, content in body.get("content", {}).items():
                add(f"{route} {media_type} body", content["schema"], sent=True)
            for status, reply in operation["responses"].items():
                for media_type, content in reply.get("content", {}).items():
                    add(f"{route} {status} {media_type} reply", content["schema"], sent=False)
    return contract
