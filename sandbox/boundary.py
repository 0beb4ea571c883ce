"""The files that one server may reach."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import takewhile

from holdgate.sandbox import search
from holdgate.sandbox.errors import SandboxError
from holdgate.sandbox.git.survey import Survey, is_git_folder
from holdgate.sandbox.paths import parents
from holdgate.sandbox.protected import CREDENTIALS, FROZEN_NAMES, GIT_CONTROL, HIDDEN_NAMES, Protected
from holdgate.system.paths.disk import DISK, Disk


class Boundary:
    """Grants and protections, with their links resolved when it is built. Git's controls are kept up to date.

    A grant holds for the real path alone, and a protection for every spelling that may be the same file.
    """

    def __init__(
        self,
        read: Iterable[str],
        write: Iterable[str],
        protected: Iterable[Protected],
        variables: Mapping[str, str] | None = None,
        disk: Disk = DISK,
    ) -> None:
        self._disk, self._rules = disk, (rules := disk.rules)
        self._variables = variables or {}  # they can say where the user's git settings are
        self._survey: Survey | None = None
        read, write = list(read), list(write)
        self.spellings = {path: disk.real(path) for path in (*read, *write)}
        self.write = sorted({self.spellings[path] for path in write})
        self.read = sorted(set(self.spellings.values()))  # a write grant can be read too
        both_ways, real = dict[Protected, None](), disk.many_real()
        for each in protected:
            both_ways[each] = None
            if (path := real(each.path)) != each.path:
                both_ways[replace(each, path=path)] = None
        self.hidden = [each for each in both_ways if each.hidden]  # a server's code can lie around these too
        self._grant_keys = {
            rules.key(grant): self.spellings.get(grant, grant) for grant in (*self.read, *self.spellings)
        }
        places, grants = ((each, rules.fold(each.path)) for each in both_ways), set(map(rules.fold, self._grant_keys))
        self.protected = [
            each
            for each, place in places
            if any(rules.is_under(place, grant) or rules.is_under(grant, place) for grant in grants)
        ]
        self._folded = [(each, rules.fold(each.path).rstrip("/")) for each in self.protected]

    def refusal(self, spelled: str, real: str, *, write: bool, moves: bool = False) -> str | None:
        """Why a path argument is refused, if it is. It must be granted both as spelled and where it leads.

        With `moves`, the path is renamed or replaced along with all that is in it.
        """
        grants = self.write if write else self.read
        if not self._rules.deepest(real, grants) or not (through_grant := self._in_real_terms(spelled)):
            leads = "is" if self._rules.key(real) == self._rules.key(spelled) else "leads through a link to a place"
            verb = "write" if write else "read"
            return f"{leads} outside the folders that this server may {verb} ({', '.join(grants) or 'none'})"
        for path in {real, through_grant}:
            try:
                what = self.protection(path, write=write, moves=moves)
                if write and not what:
                    what = self._control(self._surveys_for(path), path, moves) or _git_data(path)
            except SandboxError as error:
                return f"cannot be checked. {str(error).removesuffix('.')}"
            if what:
                return f"is protected: it is {what}"
        return None

    def first_protected(self, tree: str, paths: Mapping[str, bool]) -> tuple[str, str] | None:
        """The first of many paths in a work tree that may not be changed, and why. Each value is its `moves`."""
        surveys = self._surveys_for(tree)
        for path, moves in paths.items():
            meant = self._disk.real(path) if self._rules.is_opaque(path) else path
            if what := self.protection(meant, write=True, moves=moves) or self._control(surveys, meant, moves):
                return path, what
        return None

    def protection(self, path: str, *, write: bool, moves: bool = False) -> str | None:
        """What protects a granted path from this kind of access, if anything does, apart from git's settings."""
        rules, exists = self._rules, self._disk.exists
        grant = rules.deepest(path, self.write if write else self.read) or "/"
        folded = rules.fold(path)
        for each, place in self._folded:
            if not (folded.startswith(place) or (write and place.startswith(folded))):  # as for nearly all
                continue
            if not (write or each.hidden) or (each.yields and rules.is_under(grant, each.path)):
                continue
            if rules.is_under(folded, place or "/"):
                return each.what
            if write and rules.is_under(place, folded):
                if not exists(path) and rules.may_be_under(each.path, path):
                    return f"a missing folder on the way to {each.what}"  # another could be moved into its place
                if moves and exists(path) and exists(each.path):
                    return f"a folder that holds {each.what}"
        for name in folded.removeprefix(rules.fold(grant)).split("/"):
            if name in HIDDEN_NAMES:
                return CREDENTIALS
            if write and name in FROZEN_NAMES:
                return FROZEN_NAMES[name]
        return None

    def survey(self, found: Iterable[str] | None = None) -> Survey:
        """Of the repositories in and above the grants. `found` is the result of a new search of the grants."""
        survey = self._survey
        if survey is None or found is not None:
            grants = [grant for grant in (*self.write, *self.read) if grant != "/" and self.write]
            above = (folder for grant in grants for folder in (grant, *parents(grant)))
            inside = search.repositories(search.protected_names(grants) if found is None else found)
            self._survey = survey = Survey({*above, *inside}, self._variables)
        elif not survey.is_current():
            self._survey = survey = Survey(survey.folders, self._variables)
        return survey

    def _surveys_for(self, path: str) -> list[Survey]:
        """With the repositories that hold this path, however deep or new they are."""
        survey = self.survey()
        unseen = (folder for folder in (path, *parents(path)) if folder not in survey.folders)
        others = [folder for folder in unseen if os.path.lexists(f"{folder}/.git")]
        return [survey, Survey(others, self._variables)] if others else [survey]

    def narrow(self, folder: str) -> list[str]:
        """The parts of a folder that may be read."""
        real, rules = self._disk.real(folder), self._rules
        if self.refusal(folder, real, write=False) is None:
            return [folder]
        inside = [grant for grant in self.read if rules.is_under(grant, real)]
        return [grant for grant in inside if not rules.deepest(rules.parent(grant), set(inside) - {grant})]

    def _in_real_terms(self, spelled: str) -> str | None:
        """With the grant that it starts with replaced by that grant's real path. None if it starts with no grant."""
        rules, key = self._rules, self._rules.key(spelled)
        if (grant := rules.deepest(key, self._grant_keys)) is None:
            return None
        if grant == "/" == self._grant_keys[grant]:
            return spelled
        names, below = rules.plain(spelled).split("/"), key.rstrip("/").count("/") - grant.rstrip("/").count("/")
        return "/".join([self._grant_keys[grant].rstrip("/"), *names[len(names) - below :]]) or "/"

    def _control(self, surveys: list[Survey], path: str, moves: bool) -> str | None:
        """What the path is to git, if it is a control, lies in one, or could carry one away or bring one along."""
        rules = self._rules
        folded, is_missing = rules.fold(path), not self._disk.exists(path)
        for survey in surveys:
            for place, control in survey.controls.items():
                if rules.is_under(folded, folded_place := rules.fold(place)):
                    return control.what
                if (is_missing or moves) and rules.is_under(folded_place, folded):
                    return f"a {'missing ' * is_missing}folder on the way to {place}, which is {control.what}"
            if moves and any(rules.may_be_under(link, path) for link in survey.links):
                return "a link on the way to something that git runs, or a folder that holds such a link"
        return None


def _git_data(path: str) -> str | None:
    """Git's own data need not be called `.git`. Nor may a folder be given the last name that would make it such."""
    if os.path.lexists(f"{path}/.git"):  # some people keep work trees inside a bare repository
        return None
    above = takewhile(lambda folder: not os.path.lexists(f"{folder}/.git"), parents(path))
    return GIT_CONTROL if is_git_folder(*os.path.split(path)) or any(map(is_git_folder, above)) else None
