import ast
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[1]


def canonical(requirement):
    return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")


def test_every_imported_package_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    names = ("excel", "parquet", "dask", "graphviz")
    extras = [project["optional-dependencies"][name] for name in names]
    declared = {canonical(line) for lines in (project["dependencies"], *extras) for line in lines}
    imported = set()
    for path in (ROOT / "bnlearn_clr").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module.partition(".")[0])
    providers = packages_distributions()
    outside = imported - sys.stdlib_module_names - {"bnlearn_clr"}
    assert "numpy" in outside
    assert not [name for name in outside if declared.isdisjoint(map(canonical, providers[name]))]


def test_every_module_imports_without_graphviz():
    script = (
        "import importlib, pkgutil, sys, bnlearn_clr\n"
        "sys.modules['pygraphviz'] = None\n"
        "for module in pkgutil.walk_packages(bnlearn_clr.__path__, 'bnlearn_clr.'):\n"
        "    if not module.name.endswith('__main__'):\n"
        "        importlib.import_module(module.name)\n"
    )
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)
