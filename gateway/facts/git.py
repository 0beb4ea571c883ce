"""Reading a repository's state from its files. Git is not run there, as its settings can run anything."""

import hashlib
import os
import re
import zlib
from typing import Any

from holdgate.facts import checkout
from holdgate.facts.files import snapshot
from holdgate.model.records import Observed
from holdgate.model.values import Json, digest
from holdgate.sandbox.errors import SandboxError
from holdgate.system.paths import NATIVE

_LONGEST_COMMIT = 1 << 20
_MOST_FILES = 200


def make_plan(kind: str, repository: str, subject: Any) -> Json | None:
    """`subject` is the message, branch or files. A linked worktree, or a subfolder, gets no plan."""
    git = f"{repository}/.git"
    if snapshot(git).kind != "folder" or snapshot(f"{git}/reftable").kind != "absent":
        return None
    if kind == "add":
        names = subject[:_MOST_FILES] if isinstance(subject, list) else []
        entries = [_index_entry(repository, str(name)) for name in names]
        if not entries or None in entries or len(subject) > _MOST_FILES:
            return None
        subject = entries
    elif kind == "commit":
        subject = [len(str(subject).strip()), digest(str(subject).strip())]
    plan = {"git": kind, "at": git, "subject": subject, "before": _state(kind, git, subject)}
    return plan | {"commit": _state("commit", git, None)} if kind == "checkout" else plan


def observe(plan: Json) -> Observed:
    kind, git, subject = plan["git"], plan["at"], plan["subject"]
    now = _state(kind, git, subject)
    changed = now != plan["before"]
    if kind == "commit" and changed:
        return _check_commit(git, now, plan["before"], subject)
    if kind == "checkout" and changed and (problem := _check_work_tree(git, plan.get("commit"))):
        return problem
    if kind == "add" and _are_staged(subject, _read(f"{git}/index")):
        return Observed.MATCHES
    if (kind == "branch" and now and changed) or (kind == "checkout" and now == f"ref: refs/heads/{subject}"):
        return Observed.MATCHES
    # A filter can stage other bytes, and a checkout can name a tag: neither shows that the server lied.
    is_branch = kind == "checkout" and _resolve(git, f"refs/heads/{subject}")
    plain = kind == "commit" or (kind == "branch" and not now) or is_branch
    return Observed.NO_EFFECT if plain and not changed else Observed.UNKNOWN


def _state(kind: str, git: str, subject: Any) -> str:
    head = _read(f"{git}/HEAD").decode(errors="replace").strip()
    if kind == "commit":
        return _resolve(git, head.removeprefix("ref: ")) if head.startswith("ref: ") else head
    return _resolve(git, f"refs/heads/{subject}") if kind == "branch" else head


def _resolve(git: str, ref: str) -> str:
    if ".." in ref or not ref.isprintable():
        return ""
    loose = re.fullmatch(rb"([0-9a-f]{40,64})\s*", _read(f"{git}/{ref}"))
    packed = rb"^([0-9a-f]{40,64}) %b$" % re.escape(ref.encode())
    found = loose or re.search(packed, _read(f"{git}/packed-refs"), re.MULTILINE)
    return found[1].decode() if found else ""


def _check_commit(git: str, commit: str, parent: str, message: tuple[int, str]) -> Observed:
    """`message` is a length and a digest, since a hook may add trailers after it."""
    if not re.fullmatch("[0-9a-f]{40,64}", commit):
        return Observed.DIFFERS
    try:
        content = zlib.decompressobj().decompress(_read(f"{git}/objects/{commit[:2]}/{commit[2:]}"), _LONGEST_COMMIT)
    except zlib.error:
        return Observed.DIFFERS
    if not content:
        return Observed.UNKNOWN  # it has been packed
    headers, _, text = content.decode(errors="replace").partition("\n\n")
    follows = f"\nparent {parent}\n" in headers if parent else "\nparent " not in headers
    return Observed.MATCHES if follows and digest(text.strip()[: message[0]]) == message[1] else Observed.DIFFERS


def _check_work_tree(git: str, start: str | None) -> Observed | None:
    """A checkout is half done if a file is still as it was. Other content may be a filter's doing."""
    try:
        changes = checkout.changes(os.path.dirname(git), start, _state("commit", git, None)) if start else []
    except SandboxError:
        return Observed.UNKNOWN
    is_sparse = os.path.lexists(f"{git}/info/sparse-checkout")
    added = {each.path.casefold() for each in changes if each.new}  # a rename may change only the case
    for each in changes:
        if each.is_submodule or each.old == each.new or (each.new is None and each.path.casefold() in added):
            continue
        now = snapshot(each.path)
        is_missing = now.kind == "absent" and each.new and not is_sparse
        if is_missing or (now.content is not None and _blob_id(now.content) == each.old):
            return Observed.DIFFERS
    return None


def _blob_id(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()


def _index_entry(repository: str, name: str) -> tuple[str, str] | None:
    path = NATIVE.plain(NATIVE.join(repository, name))
    if (content := snapshot(path).content) is None:
        return None
    return _blob_id(content), NATIVE.slashed(os.path.relpath(path, repository))


def _are_staged(entries: list[tuple[str, str]], index: bytes) -> bool:
    return all(re.search(_entry_pattern(blob, os.fsencode(name)), index, re.DOTALL) for blob, name in entries)


def _entry_pattern(blob: str, name: bytes) -> bytes:
    """The flags end in the name's length. More flags may follow, and in version 4 the count of bytes not shared."""
    length = re.escape(min(len(name), 0xFFF).to_bytes(2)[1:])
    return b"%b.%b.{0,3}%b\0" % (re.escape(bytes.fromhex(blob)), length, re.escape(name))


def _read(path: str) -> bytes:
    return snapshot(path).content or b""
