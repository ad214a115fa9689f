"""Loaded as sitecustomize: makes unittest print its tests' names, whatever script starts it."""

import sys
from importlib.machinery import PathFinder


class _OnImport:
    """Importing unittest here would slow every process down, and load modules that the project does not."""

    def find_spec(self, name, path=None, target=None):
        spec = PathFinder.find_spec(name, path) if name == "unittest.runner" else None
        if spec:
            load = spec.loader.exec_module

            def load_and_patch(module):
                load(module)
                _make_verbose(module.TextTestRunner)

            spec.loader.exec_module = load_and_patch
        return spec


def _make_verbose(runner):
    usual = runner.__init__

    def verbose(self, *args, **options):
        usual(self, *args, **options)
        # A runner with a stream of its own is part of a test.
        if self.stream.stream in (sys.__stdout__, sys.__stderr__):
            self.verbosity = max(self.verbosity, 2)

    runner.__init__ = verbose


sys.meta_path.insert(0, _OnImport())
