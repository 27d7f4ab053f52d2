import ast
import re
import tomllib

from tests.worlds import ROOT

# Each may import only from those before it. docs/architecture.md says what each does.
LAYERS = (
    "terminal errors clock text formulas streams compiled config tables data recommenders kernels scenario policies"
    " engine estimation results report experiment studies console cli __main__"
).split()


def imports():
    for path in (ROOT / "simulation").rglob("*.py"):
        layer = path.relative_to(ROOT / "simulation").parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                for module in [node.module] if isinstance(node, ast.ImportFrom) else [each.name for each in node.names]:
                    yield layer, module.split(".")


def test_imports_point_one_way():
    ours = {
        (layer, parts[1])
        for layer, parts in imports()
        if parts[0] == "simulation" and parts[1:] and layer != "__init__"
    }
    assert [(layer, used) for layer, used in ours if LAYERS.index(used) > LAYERS.index(layer)] == []


def test_no_dependency_is_idle():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    names = {re.match(r"\w+", each.replace("beautifulsoup4", "bs4")).group() for each in listed}
    assert names <= {parts[0] for _, parts in imports()}
