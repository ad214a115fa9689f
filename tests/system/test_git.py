"""The gateway to git, and the record through which a write to the user's checkout is undone."""

import os

from autoimprove.system.git import Repository
from autoimprove.system.project import Project
from autoimprove.system.raw_files import File
from autoimprove.system.working_tree import WorkingTree, Write


def test_what_is_remembered_of_a_commit_is_not_said_of_a_name_that_has_moved(repo):
    first = repo.commit({"a": "1"})
    git = Repository.containing(repo.path)
    assert (git.paths("HEAD"), git.changes(first, "HEAD")) == (["a"], [])
    repo.commit({"b": "2"})
    assert (git.paths(first), git.paths("HEAD")) == (["a"], ["a", "b"])
    assert [change.path for change in git.changes(first, "HEAD")] == ["b"]


def test_many_blobs_are_read_at_once(repo):
    git, contents = Repository.containing(repo.path), [b"", b"x missing\n\0\xff\n"]
    first, second = map(git.write_blob, contents)
    assert git.read_blobs([first, "1" * len(first), second]) == [contents[0], None, contents[1]]


def test_a_lent_file_whose_name_is_not_utf_8_is_taken_back(repo):
    repo.commit({"a": "1"})
    tree, name = WorkingTree(Project(repo.path)), os.fsdecode(b"caf\xe9/caf\xe9")
    tree.lend(Write({name: None}, {name: File(0o100644, b"lent")}, {name: None}))
    assert repo.read(name) == "lent"
    tree.take_back()
    assert sorted(os.listdir(repo.path)) == [".git", "a"]
