"""Modules that configuration names: methods, readers, generators and figures.

Planning must not import them, since torch alone takes seconds. It reads their syntax trees instead, both
to identify their code and to run just the class that declares their options.
"""

import ast
import builtins
import importlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

from weakloc.errors import unknown
from weakloc.plan.identity import code_digest, digest
from weakloc.plan.strict import Strict

SOURCE = Path(__file__).parents[2]


@dataclass(frozen=True)
class Plugins:
    """The modules of `package` that define `entry`."""

    kind: str
    package: str
    entry: str

    def names(self) -> list[str]:
        return [name for name in self._modules() if self.entry in _bindings(self._path(name))]

    def load(self, name: str) -> ModuleType:
        return importlib.import_module(f"{self.package}.{self._checked(name)}")

    def options(self, name: str, declared: str = "Options", default: type[Strict] = Strict) -> type[Strict]:
        """A class of the module, made without importing the module."""
        if declared not in _bindings(self._path(self._checked(name))):
            return default
        return _evaluate(self, name, declared)

    def code(self, name: str) -> str:
        """Identifies the module's code, and that of the siblings that it builds on."""
        return _code(self, self._checked(name))

    def _checked(self, name: str) -> str:
        if name not in self._modules() or self.entry not in _bindings(self._path(name)):
            raise unknown(self.kind, name, self.names())
        return name

    def _modules(self) -> list[str]:
        return _modules(SOURCE.joinpath(*self.package.split(".")))

    def _path(self, name: str) -> Path:
        return SOURCE.joinpath(*self.package.split("."), f"{name}.py")

    def _sibling(self, node: ast.Import | ast.ImportFrom, alias: ast.alias) -> tuple[str, str]:
        """The sibling module that an import refers to, if any, and the name taken from it, if any."""
        dotted = alias.name
        if isinstance(node, ast.ImportFrom):
            dotted = ".".join(filter(None, [self.package if node.level == 1 else "", node.module, dotted]))
        module, _, name = dotted.removeprefix(f"{self.package}.").partition(".")
        return (module, name) if dotted.startswith(f"{self.package}.") and module in self._modules() else ("", "")


METHODS = Plugins("method", "weakloc.methods", "Network")
READERS = Plugins("reader", "weakloc.data.readers", "read")
GENERATORS = Plugins("generator", "weakloc.data.demo", "files")
FIGURES = Plugins("kind of figure", "weakloc.report.figures", "draw")


@cache
def package_code(package: str) -> str:
    """Identifies the code of a package's own modules."""
    folder = SOURCE.joinpath(*package.split("."))
    return code_digest(*(_tree(folder / f"{name}.py") for name in _modules(folder)))


@cache
def page_code() -> str:
    """Identifies what lays out the report's pages."""
    templates = sorted((SOURCE / "weakloc/report/page/templates").iterdir())
    return digest(package_code("weakloc.report.page"), [path.read_text("utf-8") for path in templates])


@cache
def _code(plugins: Plugins, name: str) -> str:
    found, pending = set(), [name]
    while pending:
        found.add(module := pending.pop())
        for node in ast.walk(_tree(plugins._path(module))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                pending += {plugins._sibling(node, alias)[0] for alias in node.names} - {"", *found}
    return code_digest(*(_tree(plugins._path(module)) for module in sorted(found)))


@cache
def _modules(folder: Path) -> list[str]:
    return sorted(path.stem for path in folder.glob("[a-z]*.py"))


@cache
def _tree(path: Path) -> ast.Module:
    return ast.parse(path.read_bytes(), path)


@cache
def _bindings(path: Path) -> dict[str, ast.stmt]:
    """The top-level statement that defines each name."""
    found: dict[str, ast.stmt] = {}
    for node in _tree(path).body:
        if isinstance(node, ast.ClassDef | ast.FunctionDef):
            found[node.name] = node
        elif isinstance(node, ast.Import | ast.ImportFrom):
            found |= {(alias.asname or alias.name).partition(".")[0]: node for alias in node.names}
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            found |= {target.id: node for target in targets if isinstance(target, ast.Name)}
    return found


@cache
def _evaluate(plugins: Plugins, module: str, name: str) -> Any:
    """Run the one statement that defines `name`, after those that it needs."""
    path = plugins._path(module)
    node = _bindings(path)[name]
    if isinstance(node, ast.ImportFrom):
        alias = next(alias for alias in node.names if (alias.asname or alias.name) == name)
        sibling, taken = plugins._sibling(node, alias)
        if taken:
            return _evaluate(plugins, sibling, taken)
        if sibling:
            declared = {"Options", "MapOptions"} & _bindings(plugins._path(sibling)).keys()
            return SimpleNamespace(**{option: _evaluate(plugins, sibling, option) for option in declared})
    read = {use.id for use in ast.walk(node) if isinstance(use, ast.Name) and isinstance(use.ctx, ast.Load)}
    scope = {needed: _evaluate(plugins, module, needed) for needed in read & _bindings(path).keys() - {name}}
    scope |= {"__name__": __name__, "__builtins__": builtins}
    exec(compile(ast.Module([node], []), path, "exec"), scope)
    return scope[name]
