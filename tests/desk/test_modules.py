"""Each load of a desk runs its own helper files."""

import sys

import pytest

from deskgraph.core.errors import BadInput
from deskgraph.desk.load import load_desk

from support.desks import DeskFolder


@pytest.fixture(autouse=True)
def own_imports(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    sys.modules.pop("pricing", None)


def with_helpers(folder, imports, expression, files):
    """A copy of the test desk whose `list_prices` returns the expression."""
    desk = DeskFolder(folder)
    desk.edit("tools.py", "import json\n", f"import json\n{imports}\n")
    desk.edit("tools.py", 'return {"Small": 49.9, "Large": 79.0}', expression)
    for name, text in files.items():
        desk.write(name, text)
    return desk


def price(loaded):
    return loaded.functions["list_prices"]()


@pytest.mark.parametrize(
    ("imports", "expression", "files"),
    [
        ("import pricing", "return pricing.PRICE", {"pricing.py": "PRICE = {}"}),
        ("", "from pricing import PRICE; return PRICE", {"pricing.py": "PRICE = {}"}),
        ("from pricing import PRICE", "return PRICE", {"pricing.py": "from rates import *", "rates.py": "PRICE = {}"}),
        ("import shop.rates", "return shop.rates.PRICE", {"shop/rates.py": "PRICE = {}"}),
        (
            "import shop",
            "return shop.PRICE",
            {"shop/__init__.py": "from .rates import *", "shop/rates.py": "PRICE = {}"},
        ),
    ],
)
def test_two_desks_with_helpers_of_one_name_each_run_their_own(tmp_path, imports, expression, files):
    def load(number):
        filled = {name: text.format(number) for name, text in files.items()}
        return load_desk(with_helpers(tmp_path / str(number), imports, expression, filled).path)

    first, second = load(1), load(2)
    assert (price(second), price(first)) == (2, 1) and first.version != second.version


def test_loading_a_desk_again_gives_a_new_version_and_leaves_the_old_one_as_it_was(tmp_path):
    desk = with_helpers(tmp_path / "d", "", "import pricing; return pricing.PRICES", {"pricing.py": "PRICES = [1]"})
    old, same = load_desk(desk.path), load_desk(desk.path)
    desk.write("pricing.py", "PRICES = [2]")
    desk.write("unused.py", "")
    new = load_desk(desk.path)
    assert (price(new), price(old)) == ([2], [1]) and price(old) is not price(same)
    assert old.version == same.version != new.version
    desk.write("unused.py", "changed = True")
    assert load_desk(desk.path).version == new.version


def test_a_helper_that_is_missing_is_not_taken_from_another_desk(tmp_path):
    load_desk(with_helpers(tmp_path / "a", "import pricing", "return 1", {"pricing.py": ""}).path)
    with pytest.raises(BadInput, match="No module named 'pricing'"):
        load_desk(with_helpers(tmp_path / "b", "import pricing", "return 1", {}).path)


def test_an_installed_package_comes_before_a_file_of_the_same_name(tmp_path):
    files = {"decimal.py": "1 / 0", "itertools.py": "1 / 0"}
    desk = with_helpers(tmp_path / "d", "import decimal, itertools", "return decimal.Decimal(3)", files)
    assert price(load_desk(desk.path)) == 3


def test_a_helper_that_the_host_application_has_imported_is_shared_with_it(tmp_path):
    desk = with_helpers(tmp_path / "d", "import pricing", "return pricing.PRICES", {"pricing.py": "PRICES = []"})
    sys.path.insert(0, str(desk.path))
    import pricing

    assert price(load_desk(desk.path)) is pricing.PRICES


@pytest.mark.parametrize(
    "expression", ["importlib.import_module('pricing').PRICE", "pickle.loads(b'cpricing\\nPRICE\\n.')"]
)
def test_a_helper_can_be_imported_from_its_name_in_a_string(tmp_path, expression):
    desk = with_helpers(tmp_path / "d", "import importlib, pickle", f"return {expression}", {"pricing.py": "PRICE = 4"})
    assert price(load_desk(desk.path)) == 4


def test_a_mistake_in_a_helper_names_its_file_and_line(tmp_path):
    desk = with_helpers(tmp_path / "d", "import pricing", "return 1", {"pricing.py": "\nPRICE = ("})
    with pytest.raises(BadInput, match=r"pricing\.py, line 2"):
        load_desk(desk.path)
