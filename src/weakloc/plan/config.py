"""Reads config/, and resolves its entries for a scale."""

import csv
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from weakloc.errors import WeaklocError, unknown, within
from weakloc.plan.dataset_schema import Dataset
from weakloc.plan.fields import SCALES, Scale
from weakloc.plan.plugins import FIGURES, GENERATORS, METHODS, READERS
from weakloc.plan.schema import MapSettings, Recipe, RunReference, Settings
from weakloc.plan.table_schema import Published, Table

Tree = dict[str, Any]


def merge(base: Tree, override: Mapping[str, Any]) -> Tree:
    """Mappings merge key by key, `null` removes a key, and anything else replaces."""
    merged = dict(base)
    for key, value in override.items():
        if isinstance(value, dict):
            below = merged.get(key)
            merged[key] = (
                merge(below if isinstance(below, dict) else {}, value) if key != "when" else _stack(below, value)
            )
        elif value is None:
            merged.pop(key, None)
        else:
            merged[key] = value
    return merged


def joined_supervision(*kinds: str) -> str:
    return " + ".join(dict.fromkeys(part for kind in kinds for part in kind.split(" + ") if part))


def _stack(below: Any, value: Tree) -> Tree:
    """Overrides of overrides, whose nulls must survive until they are applied."""
    stacked = dict(below) if isinstance(below, dict) else {}
    for key, item in value.items():
        stacked[key] = _stack(stacked.get(key), item) if isinstance(item, dict) else item
    return stacked


@dataclass(frozen=True)
class Entries:
    """The named entries of one kind, and the file that each is in."""

    kind: str
    files: dict[str, Path]
    trees: dict[str, Tree]

    @classmethod
    def read(cls, kind: str, folder: Path) -> "Entries":
        entries = cls(kind, {}, {})
        for path in sorted(path for path in folder.glob("*") if path.suffix.lower() in (".yaml", ".yml")):
            for name, tree in read_yaml(path).items():
                if name in entries.files:
                    raise WeaklocError(f"{path}: the {kind} '{name}' is already in {entries.files[name]}")
                if not isinstance(tree, dict) or not str(name).isidentifier() or not str(name).islower():
                    raise WeaklocError(f"{path}: '{name}' must be a name in lower_case, with keys under it")
                entries.files[name], entries.trees[name] = path, tree
        return entries

    def place(self, name: str) -> str:
        if name not in self.files:
            raise unknown(self.kind, name, self.files)
        return f"{self.files[name]}: {name}"

    def extended(self, name: str, seen: tuple[str, ...] = (), not_inherited: tuple[str, ...] = ()) -> Tree:
        """The entry laid over the one that it `extends`."""
        if name in seen:
            raise WeaklocError(f"`extends` goes in a circle: {' -> '.join([*seen, name])}")
        self.place(name)
        tree = dict(self.trees[name])
        parent = tree.pop("extends", None)
        base = self.extended(str(parent), (*seen, name)) if parent else {}
        return merge(merge(base, dict.fromkeys(not_inherited)), tree)


class Config:
    def __init__(self, folder: Path, overrides: Mapping[str, Any] | None = None) -> None:
        self.folder = folder
        with within(folder / "config.yaml"):
            self.settings = Settings.parse(merge(read_yaml(folder / "config.yaml"), overrides or {}))
        self.datasets = Entries.read("dataset", folder / "datasets")
        self.recipes = Entries.read("recipe", folder / "recipes")
        self.tables = Entries.read("table", folder / "tables")

    def dataset(self, name: str, scale: Scale) -> Dataset:
        with within(self.datasets.place(name)):
            dataset = Dataset.parse(_conditioned(self.datasets.extended(name), [scale], SCALES))
            reader = READERS.options(dataset.reader)
            with within("options"):
                options = reader.parse(dataset.options).settings()
            if dataset.generate is not None:
                with within("generate"):
                    GENERATORS.options(dataset.reader).parse(dataset.generate)
            for part in dataset.derived.values():
                self.datasets.place(part.dataset)
            counted = dataset.counts or dataset.own or not dataset.published
            if scale == "paper" and (dataset.generate is not None or not counted):
                raise WeaklocError("at the paper scale a dataset needs `counts`, and cannot be generated")
            return dataset.model_copy(update={"options": options})

    def recipe(self, name: str, scale: Scale, changes: Mapping[str, Any] | None = None) -> Recipe:
        """The recipe, then its `when` block for the dataset, then that for the scale, then `changes`."""
        with within(self.recipes.place(name)):
            tree, changes = self.recipes.extended(name), changes or {}
            dataset = str(changes.get("dataset", tree.get("dataset")))
            recipe = Recipe.parse(merge(_conditioned(tree, [dataset, scale], [*self.datasets.files, *SCALES]), changes))
            self.datasets.place(recipe.dataset)
            method = METHODS.options(recipe.method)
            with within("options"):
                options = method.parse(recipe.options)
            with within("maps"):
                maps = METHODS.options(recipe.method, "MapOptions", MapSettings).parse(recipe.maps).settings()
            # Options that call for boxes or masks say so themselves, so that no recipe can forget to.
            supervision = joined_supervision(recipe.supervision, getattr(options, "supervision", ""))
            return recipe.model_copy(update={"options": options.settings(), "maps": maps, "supervision": supervision})

    def referenced(self, reference: RunReference, referrer: Recipe, scale: Scale) -> Recipe:
        values = referrer.model_dump()
        values["options"] = METHODS.options(referrer.method).parse(referrer.options).model_dump()
        changes: Tree = {}
        for dotted in reference.inherit:
            value: Any = values
            for key in dotted.split("."):
                if not isinstance(value, dict) or key not in value:
                    raise unknown("key to inherit", key, value if isinstance(value, dict) else [])
                value = value[key]
            for key in reversed(dotted.split(".")):
                value = {key: value}
            changes = _stack(changes, value)
        return self.recipe(reference.recipe, scale, _stack(changes, reference.set))

    def table(self, name: str, scale: Scale) -> Table:
        with within(self.tables.place(name)):
            # A figure's name is that of its file, so a table cannot take over another's.
            tree = self.tables.extended(name, not_inherited=("figures", "headline"))
            table = Table.parse(_conditioned(tree, [scale], SCALES))
            for figure_name, figure in table.figures.items():
                with within(f"figures.{figure_name}"):
                    FIGURES.options(figure.kind).parse(figure.options)
            for scoring in (scoring for row in table.rows for scoring in row.scoring or table.scoring):
                if scoring.images:
                    self.datasets.place(scoring.images)
            for submission in table.submissions:
                self.datasets.place(submission.dataset)
                self.datasets.place(submission.images or submission.dataset)
            return table

    def tables_at(self, scale: Scale) -> dict[str, Table]:
        tables = {name: self.table(name, scale) for name in self.tables.files}
        return {name: table for name, table in tables.items() if scale in table.scales}

    @cached_property
    def published(self) -> list[Published]:
        found = []
        for path in sorted((self.folder / "published").glob("*.csv")):
            with path.open(encoding="utf-8-sig", newline="") as file:
                for line in (reader := csv.DictReader(file)):
                    with within(f"{path}, line {reader.line_num}"):
                        found.append(number := Published.parse(line))
                        self.tables.place(number.table)
                        self.datasets.place(number.dataset)
        return found

    def check(self) -> None:
        """Validate every entry at every scale, whether or not a target uses it."""
        for scale in SCALES:
            for name in self.datasets.files:
                if shared := (entry := self.dataset(name, scale)).shares:
                    with within(self.datasets.place(name)):
                        entry.check_shared(self.dataset(shared, scale))
            for name, tree in self.recipes.trees.items():
                for dataset in {None, *self.datasets.files.keys() & dict(tree.get("when") or {})}:
                    self.recipe(name, scale, {"dataset": dataset} if dataset else None)
            for name, table in self.tables_at(scale).items():
                with within(self.tables.place(name)):
                    for row in (row for row in table.rows if scale in row.scales):
                        for dataset in row.datasets or table.datasets:
                            self.recipe(row.recipe, scale, {"dataset": dataset, **row.set})


def read_yaml(path: Path) -> Tree:
    try:
        tree = YAML(typ="safe").load(path)
    except (YAMLError, OSError) as error:
        raise WeaklocError(f"{path}: {error}") from error
    if not isinstance(tree, dict | None):
        raise WeaklocError(f"{path}: expected `key: value` lines")
    return tree or {}


def _conditioned(tree: Tree, active: list[str], valid: Iterable[str]) -> Tree:
    """Apply the `when` blocks that are active, in that order. They may be nested."""
    tree = dict(tree)
    blocks = tree.pop("when", {})
    if not isinstance(blocks, dict) or not all(isinstance(block, dict) for block in blocks.values()):
        raise WeaklocError("`when` must map each scale or dataset to the keys that it changes")
    for condition in blocks.keys() - set(valid):
        raise unknown("condition under `when`", condition, valid)
    for condition in active:
        if condition in blocks:
            tree = _conditioned(merge(tree, blocks[condition]), active, valid)
    return tree
