"""Hashes that put what produced a result into its name."""

import ast
import hashlib
import json
from typing import Any

# A shared stage is identified by a declared revision, so that a refactor costs no GPU time. Raise a number
# when the stage's results change; tests/test_revisions.py fails until you do.
REVISIONS = {"pack": 1, "train": 1, "maps": 1, "cues": 1, "masks": 1, "score": 1}


def digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:12]


def code_digest(*trees: ast.AST) -> str:
    """Blind to comments, docstrings and layout, and the same on every Python version."""
    return digest(*map(_outline, trees))


def _outline(node: Any) -> Any:
    if isinstance(node, list):
        return [_outline(item) for item in node if not _is_docstring(item)]
    if isinstance(node, ast.Constant):
        return repr(node.value)
    if isinstance(node, ast.JoinedStr):  # some versions add empty pieces
        return ["JoinedStr", [_outline(part) for part in node.values if getattr(part, "value", None) != ""]]
    if isinstance(node, ast.AST):  # newer versions add fields, which are empty in code that older ones parse
        fields = {name: _outline(value) for name, value in ast.iter_fields(node) if value not in (None, [])}
        return [type(node).__name__, fields]
    return node


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant) and isinstance(node.value.value, str)
