import errno
import os

from autoimprove.measure import artifacts
from autoimprove.measure.checkout_pair import clean_checkouts
from tests.measure.support import Sides


def test_clean_checkouts_set_nothing_aside_and_a_full_disk_leaves_no_half_copy(repo, monkeypatch):
    sides = Sides(repo, {}, run="echo weights > model.pt; echo 1", artifacts=("model.pt",))
    checkouts = sides.stage()
    project = checkouts.project
    with clean_checkouts(project, sides.check, sides.setup) as clean:
        clean.stage(sides.base, sides.base)
        clean.run("candidate", 1)
    assert not list(project.area.rglob("model.pt"))

    def fill(_source, target):
        target.mkdir(parents=True)
        (target / "model.pt").write_text("wei")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    checkouts.run("candidate", 1)
    with monkeypatch.context() as patched:
        patched.setattr(artifacts.shutil, "move", fill)
        assert "the disk is full" in artifacts.adopt(project, sides.check, sides.base)
    assert not list(project.store.folder.rglob("model.pt"))
    assert artifacts.adopt(project, sides.check, sides.base) == ""
    assert (project.store.artifacts / "model.pt").read_text() == "weights\n"
