"""Every public name says what it takes and gives, with an example that runs."""

import doctest
import inspect
import re

import pytest

import reducta
from reducta import blocks, datasets, io

PUBLIC = [
    *(one for name in reducta.__all__ if callable(one := getattr(reducta, name))),
    blocks.BlockOptions,
    blocks.cut_blocks,
    datasets.simulated_plant,
    io.ReadOptions,
    io.Recipe,
]
every_name = pytest.mark.parametrize("public", PUBLIC, ids=lambda public: public.__name__)


def entries(docstring, section):
    """The names that a numpydoc section lists; None if it is not there."""
    found = re.search(rf"^{section}\n-+\n(.*?)(?=^\w[\w ]*\n-+$|\Z)", docstring, re.M | re.S)
    heads = re.findall(r"^\*{0,2}(\w[\w, ]*)", found[1], re.M) if found else ()
    return found and {name.strip() for head in heads for name in head.split(",")}


@every_name
def test_parameters_and_results_are_described(public):
    docstring = inspect.getdoc(public)
    described = entries(docstring, "Parameters")
    if inspect.isfunction(public):
        assert entries(docstring, "Returns") or entries(docstring, "Yields") or returns_nothing(public)
    elif described is None:  # a result, which users do not build
        assert entries(docstring, "Attributes") or issubclass(public, Exception)
        return
    assert set(inspect.signature(public).parameters) <= (described or set())


def returns_nothing(function):
    return inspect.signature(function).return_annotation is None or hasattr(function, "__wrapped__")


@every_name
def test_the_examples_run(public, beside_examples):
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for example in doctest.DocTestFinder().find(public, globs={}):
        runner.run(example)
    assert runner.tries > 0
    assert runner.failures == 0
