"""The examples of the manual and the README run as they are printed."""

import doctest
import re
from pathlib import Path

import pytest
import twisted_clover as tc

ROOT = Path(__file__).resolve().parents[2]


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/smearing.md"])
def test_the_first_example_solves(page: str) -> None:
    code = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)[0]
    names: dict[str, tc.Dirac] = {}
    exec(code, names)
    assert names["dirac"].report.residual <= 1e-10


def test_the_docstring_of_the_package() -> None:
    failed, attempted = doctest.testmod(tc)
    assert failed == 0 < attempted
