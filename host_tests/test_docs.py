"""The docs' links lead somewhere, and their recipe for a feature works."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from support import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    broken = []
    for link in re.findall(r"\]\((?!http)([^)]*)\)", page.read_text(encoding="utf-8")):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or anchor and anchor not in anchors(target):
            broken.append(link)
    assert not broken


def test_a_new_feature_is_one_file_and_one_line(tmp_path):
    text = (ROOT / "docs/design.md").read_text(encoding="utf-8")
    features = shutil.copytree(ROOT / "firmware/onnorm", tmp_path / "onnorm") / "features"
    (features / "swing.py").write_text(re.search(r"```python\n(.*?)```", text, re.S)[1])
    line, catalog = re.search(r"Its line is `(.*?)`", text)[1], features / "catalog.py"
    catalog.write_text(catalog.read_text().replace("    # fmt: on", f"    {line}\n    # fmt: on"))
    code = """
import onnorm, onnorm_host
config = {"channels": ["x"], "window": 3, "features": ["swing"], "scale": "none"}
for package in onnorm, onnorm_host:
    print(package.Pipeline(config).transform([5, -2, 9]))
"""
    paths = os.pathsep.join([str(tmp_path), str(ROOT / "tools")])
    environment = os.environ | {"PYTHONPATH": paths, "XDG_CACHE_HOME": str(tmp_path)}
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert printed == "[[2, 1, 11]]\n" * 2
