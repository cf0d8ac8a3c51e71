import importlib
import sys

import numpy as np

from agents.files.fingerprint import digest, software_digest, source_digest


def test_a_digest_tells_values_apart():
    long = np.zeros(10_000)
    changed = long.copy()
    changed[5000] = 1e-300
    values = [1, 1.0, "1", b"1", [1], None, long, changed, long.reshape(2, -1), long.view(int)]
    assert len({digest(value) for value in values}) == len(values)
    assert digest("a", "b") != digest("ab")


def test_equal_values_have_one_digest():
    table = np.arange(6.0).reshape(2, 3)
    assert digest({"a": table, "b": 1}) == digest({"b": np.int64(1), "a": np.asfortranarray(table)})


def test_a_source_digest_covers_imported_files_but_not_comments(tmp_path):
    main, helper = tmp_path / "main.py", tmp_path / "helper.py"
    main.write_text("def f():\n    import helper\n    return helper.X\n")
    helper.write_text("X = 1\n")
    first = source_digest(main)
    main.write_text('def f():\n  """Return X."""\n  import helper  # late\n\n  return (helper.X)\n')
    (tmp_path / "unrelated.py").write_text("Y = 1\n")
    assert source_digest(main) == first
    helper.write_text("X = 2\n")
    second = source_digest(main)
    helper.write_text("X = (\n")
    assert len({first, second, source_digest(main)}) == 3


def test_the_software_digest_covers_a_module_that_is_not_installed(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "lab_tools.py").write_text("X = 1\n")
    importlib.import_module("lab_tools")
    first = software_digest()
    assert software_digest() == first
    (tmp_path / "lab_tools.py").write_text("X = 2\n")
    assert software_digest() != first
    del sys.modules["lab_tools"]
