"""The provider that needs no model: it searches the values marked by `tune:` comments."""

from autoimprove.agent.provider import Proposal, Provider, ProviderError, Workspace
from autoimprove.providers.tune_markers import SYNTAX, find_markers, write_values
from autoimprove.providers.tune_search import Search
from autoimprove.text import some


class TuneProvider(Provider):
    runs_code = False
    drafts = False

    def propose(self, brief: str, workspace: Workspace) -> Proposal:
        workspace.spend(0.0)
        markers = find_markers(workspace.path, sorted(workspace.files))
        if not markers:
            searched = some(list(workspace.files))
            raise ProviderError(f"No value in scope is marked with a `tune:` comment: {searched}.", SYNTAX)
        suggestion = Search(markers, workspace.history, workspace.goal, workspace.experiment).suggest()
        if suggestion is None:
            return Proposal("Every setting has been tried", "Widen a range, or mark another value.")
        values = {marker.key: value for marker, value in zip(markers, suggestion.setting, strict=True)}
        write_values(workspace.path, markers, values)
        changed = [marker for marker in markers if values[marker.key] != marker.value]
        moves = [f"{marker.name} {marker.value} → {values[marker.key]}" for marker in changed]
        return Proposal(
            title=some(moves, limit=2),
            reasoning=f"{suggestion.why} Sets {', '.join(moves)}.",
            data={"values": values, "was": {marker.key: marker.value for marker in changed}},
        )
