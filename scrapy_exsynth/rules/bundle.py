"""Copy definitions out of this package, with all that they use, so that they run without it."""

import ast
import importlib
import inspect
import symtable
import sys
from collections import defaultdict
from functools import cache

_PACKAGE = __name__.partition(".")[0]


class Bundle:
    """The imports and the definitions, in an order that runs, behind the names that were added."""

    def __init__(self) -> None:
        self.definitions: list[str] = []
        self._homes: dict[str, str] = {}
        self._imports: dict[str, set[str]] = defaultdict(set)  # plain imports are under ""

    def add_used_by(self, source: str, module: str) -> None:
        """Add each global of `source`, as `module` defines it."""
        for name in sorted(globals_of(source)):
            if name in _top_level(module):
                self._add(name, module)

    def imports(self) -> str:
        """The standard library's, then the others."""
        groups: tuple[list[str], list[str]] = [], []
        for module, names in sorted(self._imports.items()):
            listed = [", ".join(sorted(names))] if module else sorted(names)
            for each in listed:
                standard = (module or each).split()[0].split(".")[0] in sys.stdlib_module_names
                groups[not standard].append(
                    f"from {module} import {each}" if module else f"import {each}"
                )
        return "\n\n".join("\n".join(group) for group in groups if group)

    def _add(self, name: str, module: str) -> None:
        statement, source = _top_level(module)[name]
        if isinstance(statement, ast.Import | ast.ImportFrom):
            origin = getattr(statement, "module", "")
            if origin.partition(".")[0] == _PACKAGE:
                self._add(name, origin)
            else:
                self._imports[origin].add(source)
        elif name not in self._homes:
            self._homes[name] = module
            self.add_used_by(source, module)
            if source not in self.definitions:
                self.definitions.append(source)
        elif _top_level(self._homes[name])[name][1] != source:
            raise NameError(f"{module} and {self._homes[name]} both define {name}")


def globals_of(source: str) -> set[str]:
    """The global names that `source` reads."""
    return _globals(symtable.symtable(source, "<source>", "exec"))


def _globals(table: symtable.SymbolTable) -> set[str]:
    used = {s.get_name() for s in table.get_symbols() if s.is_global() and s.is_referenced()}
    return used.union(*map(_globals, table.get_children()))


@cache
def _top_level(module: str) -> dict[str, tuple[ast.stmt, str]]:
    """The statement that binds each of a module's names, and its source."""
    text = inspect.getsource(importlib.import_module(module))
    lines = text.split("\n")
    bound: dict[str, tuple[ast.stmt, str]] = {}
    for statement in ast.parse(text).body:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            for alias in statement.names:
                bound[alias.asname or alias.name.partition(".")[0]] = statement, ast.unparse(alias)
            continue
        if isinstance(statement, ast.FunctionDef | ast.ClassDef):
            names = [statement.name]
        else:
            targets = getattr(statement, "targets", [getattr(statement, "target", ast.Pass())])
            names = [n.id for each in targets for n in ast.walk(each) if isinstance(n, ast.Name)]
        start = min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))
        source = "\n".join(lines[start - 1 : statement.end_lineno])
        bound.update(dict.fromkeys(names, (statement, source)))
    return bound
