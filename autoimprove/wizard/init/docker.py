"""The draft for a container image: its size, from a build that leaves nothing behind."""

import posixpath
import shlex

from autoimprove.text import slug
from autoimprove.wizard.init import kinds
from autoimprove.wizard.init.draft import Draft
from autoimprove.wizard.init.layout import own_files, source_files
from autoimprove.wizard.init.survey import Survey

# A builder of its own has a cache of its own, so a candidate can neither fill nor spoil the user's.
# The name is fixed, so that the next run also removes what a killed one left.
_MEASURE = """\
name={name}
trap 'docker image rm "$name" >&2; docker buildx rm --force "$name" >&2' EXIT
docker buildx inspect "$name" >/dev/null 2>&1 || docker buildx create --name "$name" --driver docker-container >&2
docker buildx build -q --builder "$name" --load --tag "$name" --label "$name=1" -f {file} {context} >&2 &&
  docker image inspect --format 'image_bytes: {{{{.Size}}}}' "$name\""""


def recipe(survey: Survey) -> Draft:
    file = own_files(survey, kinds.DOCKERFILE, "Dockerfile")[0]
    folder = posixpath.dirname(file)
    # A Dockerfile alone in its folder is built from the project's root.
    beside_code = folder and any(path.startswith(f"{folder}/") for path in source_files(survey))
    context = folder if beside_code else "."
    name = f"autoimprove-{slug(survey.folder.name, 'image', 30).replace('_', '-')}-trial"
    # Docker reads only the first of these that exists.
    ignoring = (f"{file}.dockerignore", posixpath.normpath(f"{context}/.dockerignore"))
    return Draft(
        scope=(file, *[path for path in ignoring if path in survey.files][:1]),
        run=_MEASURE.format(name=name, file=shlex.quote(file), context=shlex.quote(context)),
        score=r"image_bytes: (\d+)",
        goal="lower",
        pairing="in-turn",
        caution="Each experiment builds an image in a builder of its own, and removes both again. "
        "Make `run` start the image before it prints the size: otherwise an empty one wins.",
    )
