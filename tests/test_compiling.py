import shutil
import subprocess
import sys

from tractable import compiling

HEADER = "from compiling import compiled\n"


def test_cached_code_follows_a_change_in_another_file(tmp_path):
    """As after a `git pull`, which changes some files and leaves the cache in place."""
    shutil.copy(compiling.__file__, tmp_path)
    caller = "from models.callee import g\n@compiled\ndef f():\n    return g()\nprint(f())\n"
    (tmp_path / "caller.py").write_text(HEADER + caller)
    (folder := tmp_path / "models").mkdir()
    for value in (1, 20):
        (folder / "callee.py").write_text(f"{HEADER}@compiled\ndef g():\n    return {value}\n")
        assert int(subprocess.check_output([sys.executable, "caller.py"], cwd=tmp_path)) == value
