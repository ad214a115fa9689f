"""What a person has said so far. Where readiness needs an answer that is not here, that is a problem."""

from dataclasses import dataclass, field

from autoimprove.readiness import consent
from autoimprove.spec.model import Spec
from autoimprove.system import confirmations
from autoimprove.system.project import Project


@dataclass(frozen=True)
class Answers:
    # The terms of improve.md as they were last confirmed.
    confirmed: dict[str, str] | None = None
    # The grants that were agreed to beside those in improve.md, as text.
    grants: tuple[str, ...] = ()
    # A scope in plain language, and the files that it was agreed to mean.
    phrases: tuple[str, ...] = ()
    phrase_files: tuple[str, ...] = ()
    # Whether git-ignored files may be linked, and those that may not be.
    link: bool = True
    unlinked: frozenset[str] = field(default_factory=frozenset)
    # Whether commands that reach an outside service may run on broken files. None if that should be asked.
    canary: bool | None = False

    @classmethod
    def stored(cls, project: Project) -> "Answers":
        locked = confirmations.recall(project, "phrases") or {}
        links = confirmations.recall(project, "links") or {}
        return cls(
            confirmed=confirmations.recall(project, "commands"),
            grants=tuple(confirmations.recall(project, "grants") or ()),
            phrases=tuple(locked.get("phrases", ())),
            phrase_files=tuple(locked.get("files", ())),
            unlinked=frozenset(path for path, agreed in links.items() if not agreed),
        )

    @classmethod
    def confirming(cls, spec: Spec) -> "Answers":
        """For a draft, which is tried in a closed sandbox before anyone is shown it."""
        return cls(confirmed=consent.terms(spec))
