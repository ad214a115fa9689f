"""Projects for whole runs, with no more of the engine switched on than their tests are about."""

from tests.support.scripted import improve_md, project

NO_EXTRAS = {"coverage": "off", "profile": "off"}


def plain(repo, steps, **settings):
    """The scripted project, with no sandbox, profile or search for untested lines."""
    return project(repo, steps, **{"sandbox": "off", **NO_EXTRAS, **settings})


def sealed(repo, steps, files, **settings):
    """A project with no grant, whose agent plays the steps that are committed with it."""
    files |= {f"steps/{number}": step for number, step in enumerate(steps, 1)}
    settings = {"stop": f"rounds: {len(steps)}", **NO_EXTRAS, **settings}
    spec = improve_md("bash steps/$AUTOIMPROVE_EXPERIMENT", **settings)
    repo.commit({**files, "improve.md": spec, ".gitignore": "__pycache__/\n"})
    return repo
