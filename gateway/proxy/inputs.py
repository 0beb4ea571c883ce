"""What a server may ask of the client, and what it learns from the answers. The same in both eras."""

import re
from pathlib import Path
from urllib.parse import unquote

from holdgate.config.server import Server
from holdgate.model.values import Json, get_object, objects

_FILE_URI = re.compile(r"file://(?:localhost)?(/[^?#\ud800-\udfff]*)")
_FEATURE_OF = {
    "elicitation/create": "elicitation",
    "roots/list": "roots",
    "sampling/createMessage": "sampling",
}


def narrow_capabilities(server: Server, capabilities: Json) -> None:
    """Do not promise a server what the policy would refuse it."""
    for feature in _FEATURE_OF.values():
        if not server.offers(feature):
            capabilities.pop(feature, None)
            get_object(capabilities, "tasks", "requests").pop(feature, None)


def vet_question(server: Server, question: Json) -> str | None:
    """Label a server's request to the client, in place. Gives the reason if it may not be asked at all."""
    method = str(question.get("method"))
    feature = _FEATURE_OF.get(method, method)
    if not (server.offers(feature) or method == "ping" or method.startswith("tasks/")):
        return f'The server asked for "{feature[:60]}", which is not among its `features` in the policy.'
    if method == "elicitation/create":
        label(server, get_object(question, "params"))
    return None


def label(server: Server, elicitation: Json) -> None:
    """Without this, a server could pass its own question off as one of the gateway's."""
    elicitation["message"] = f'The tool server "{server.name}" asks: {elicitation.get("message", "")}'


def vet_answer(server: Server, answer: Json) -> None:
    """Narrow the client's roots to the grants, in place."""
    if "roots" in answer and server.has_grants:
        roots = {found["uri"]: found for root in objects(answer["roots"]) for found in _within_grants(server, root)}
        answer["roots"] = list(roots.values())


def vet_answers(server: Server, params: Json) -> None:
    for answer in objects(list(get_object(params, "inputResponses").values())):
        vet_answer(server, answer)


def _within_grants(server: Server, root: Json) -> list[Json]:
    found = _FILE_URI.fullmatch(str(root.get("uri")))
    if not found or "\0" in (folder := server.disk.rules.from_url(unquote(found[1]))):
        return []
    return [root if part == folder else {"uri": Path(part).as_uri()} for part in server.boundary.narrow(folder)]
