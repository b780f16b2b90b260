"""Importing the code that a case names, with `triton` standing for an implementation.

Each implementation gets a private copy of that code, under a prefix such as `_triton_1a2b3c4d`.
So several implementations, and several checkouts of one package, live in one process, and what
the user's other tests import is left alone.
"""

from __future__ import annotations

import ast
import builtins
import functools
import hashlib
import importlib.metadata
import importlib.util
import re
import stat
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from tilespec.errors import suggest

NEVER_COPIED = frozenset(
    ["torch", "triton", "numpy", "scipy", "ml_dtypes", "pytest", *sys.stdlib_module_names]
) | {"tinytriton", "tilespec", "tilebench"}
_PREFIX = re.compile(r"\b_\w+_[0-9a-f]{8}\.")


@dataclass(frozen=True)
class Place:
    """A folder of top-level modules, as one implementation sees it."""

    folder: Path
    implementation: str
    installed: str = ""  # the one package meant, where the folder is not the user's own

    @property
    def prefix(self) -> str:
        digest = hashlib.sha256(bytes(self.folder / self.installed)).hexdigest()[:8]
        prefix = f"_{self.implementation}_{digest}"
        if _Finder not in sys.meta_path:
            sys.meta_path.insert(0, _Finder)
        _Finder.places[prefix] = self
        return prefix

    def builtins(self) -> dict[str, Any]:
        """For the globals of code that is written here."""
        return {**vars(builtins), "__import__": self._import}

    def home_of(self, top: str, named: bool = False) -> Place | None:
        """Where a top-level module is copied from. None if it is imported as usual.

        Of installed packages, those that depend on Triton are copied. One that a case has `named`,
        or that lives outside site-packages, need only mention it.
        """
        if top in NEVER_COPIED or not top.isidentifier() or top in _Finder.places:
            return None
        if self.installed == top:
            return self
        folders = () if self.installed else _search_path(self.folder)
        specs = {folder: PathFinder.find_spec(top, [str(folder)]) for folder in folders}
        for folder, spec in specs.items():
            if spec and spec.origin:
                return Place(folder, self.implementation)
        usual = _installed_path(top)
        if usual is None:  # as in Python, a folder without __init__.py comes last
            return next((Place(f, self.implementation) for f in specs if specs[f]), None)
        is_third_party = not named and usual.parent.name.endswith("-packages")
        copied = top in _dependents_of_triton() if is_third_party else _mentions_triton(usual)
        return Place(usual.parent, self.implementation, top) if copied else None

    @functools.cache  # noqa: B019 (a function may import on every call; places are few)
    def translate(self, name: str) -> str:
        """The name under which a module is really imported."""
        top = name.partition(".")[0]
        if top == "triton":
            return self.implementation + name.removeprefix(top)
        home = self.home_of(top)
        return f"{home.prefix}.{name}" if home else name

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        # C code passes an empty list, and then looks in sys.modules for the name that it gave.
        if level or fromlist == []:
            return builtins.__import__(name, globals, locals, fromlist, level)
        real, top = self.translate(name), name.partition(".")[0]
        if real == name and top != "triton":
            module = builtins.__import__(name, globals, locals, fromlist)
            return _Importlib(module, self) if top == "importlib" else module
        module = importlib.__import__(real, globals, locals, fromlist or ())
        return module if fromlist else sys.modules[self.translate(top)]


class _Importlib(ModuleType):
    """`importlib` as a copy sees it: asked about a module, it answers as `import` would."""

    def __init__(self, module: ModuleType, place: Place) -> None:
        super().__init__(module.__name__)
        self._module, self._place = module, place

    def __getattr__(self, attribute: str) -> Any:
        value = getattr(self._module, attribute)
        if isinstance(value, ModuleType):
            return _Importlib(value, self._place)
        if attribute in ("import_module", "find_spec", "files") and "metadata" not in self.__name__:
            return functools.partial(self._translating, value)
        return self._version if attribute == "version" else value

    def _translating(self, function: Any, *args: Any, **kwargs: Any) -> Any:
        def real(name: Any) -> Any:
            return self._place.translate(name) if isinstance(name, str) else name

        return function(*map(real, args), **{key: real(name) for key, name in kwargs.items()})

    def _version(self, distribution_name: str) -> Any:
        if distribution_name == "triton":
            return importlib.import_module(self._place.implementation).__version__
        return importlib.metadata.version(without_prefixes(distribution_name))


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, place: Place) -> None:
        super().__init__(name, path)
        self.place = place

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = self.place.builtins()
        super().exec_module(module)

    def get_code(self, fullname: str) -> CodeType | None:
        if self.place.installed:
            return super().get_code(fullname)
        # Cached bytecode would litter the repository, and miss an edit within the same second.
        return self.source_to_code(self.get_data(self.path), self.path)


class _Finder:
    places: dict[str, Place] = {}  # noqa: RUF012

    @classmethod
    def find_spec(
        cls, fullname: str, path: Sequence[str] | None, target: Any = None
    ) -> ModuleSpec | None:
        place = cls.places.get(fullname.partition(".")[0])
        if place is None:
            return None
        if "." not in fullname:
            root = ModuleSpec(fullname, None, is_package=True)
            root.submodule_search_locations = [str(place.folder)]
            return root
        spec = PathFinder.find_spec(fullname, path)
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(fullname, spec.loader.path, place)
        return spec


def import_named(name: str, folder: Path, implementation: str) -> ModuleType:
    """The module that `name` means in a case in `folder`."""
    home = Place(folder, implementation).home_of(name.partition(".")[0], named=True)
    return importlib.import_module(f"{home.prefix}.{name}" if home else name)


def find_module(name: str, folder: Path) -> Path:
    """The file of that module, found without running anything. Raises ValueError."""
    top, *rest = name.split(".")
    if name.startswith("."):
        raise ValueError(f"name a module in full, from its top package, not as `{name}`")
    home = Place(folder, "tinytriton").home_of(top, named=True)
    path = home.folder / top if home else _installed_path(top)
    if path is None:
        near = [name for each in _search_path(folder) for name in _modules_in(each)]
        raise ValueError(
            f"there is no module `{top}` in the case's folder or above it, and none is installed"
            + suggest(top, near, 0.7)
        )
    path = path.joinpath(*rest)
    for file in (path / "__init__.py", path.with_suffix(".py")):
        if file.is_file():
            return file
    tail = suggest(path.stem, _modules_in(path.parent))
    raise ValueError(f"there is no module `{name}` in {path.parent}{tail}")


def _modules_in(folder: Path) -> list[str]:
    return [each.stem for each in folder.glob("[!.]*") if each.suffix == ".py" or each.is_dir()]


def import_file(file: Path, implementation: str) -> ModuleType:
    """A file as part of its package if it imports from that, and otherwise on its own."""
    root = _package_root(file, file.stat().st_mtime_ns)
    place = Place(root, implementation)
    parts = file.relative_to(root).with_suffix("").parts
    name = ".".join([place.prefix, *(part.replace(".", "_") for part in parts)])
    if len(parts) > 1:
        return importlib.import_module(name.removesuffix(".__init__"))
    if name not in sys.modules:  # its name need not be one that `import` could find
        loader = _Loader(name, str(file), place)
        spec = importlib.util.spec_from_file_location(name, file, loader=loader)
        assert spec is not None
        sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def forget_modules() -> None:
    Place.translate.cache_clear()
    own = {prefix for prefix, place in _Finder.places.items() if not place.installed}
    for name in list(sys.modules):
        if name.partition(".")[0] in own:
            del sys.modules[name]


def without_prefixes(text: str) -> str:
    """A message, with modules named as their author names them."""
    return _PREFIX.sub("", text)


def _search_path(start: Path) -> Iterator[Path]:
    """A folder and those above it, each with its `src`, up to the top of the repository."""
    for folder in [start, *start.parents]:
        is_shared = folder.name.endswith("-packages") or folder.stat().st_mode & stat.S_ISVTX
        if is_shared and folder != start:  # site-packages, or /tmp
            return
        yield from (each for each in (folder, folder / "src") if each.is_dir())
        if (folder / ".git").exists():
            return


def _installed_path(top: str) -> Path | None:
    """The folder of a package, or the file of a module."""
    try:
        spec = importlib.util.find_spec(top)
    except ValueError:  # imported already, by some means that leaves no spec
        return None
    found = spec and next(iter(spec.submodule_search_locations or ()), spec.origin)
    return Path(found) if found else None


@functools.cache
def _mentions_triton(path: Path) -> bool:
    files = path.rglob("*.py") if path.is_dir() else [path]
    return any(file.is_file() and b"triton" in file.read_bytes() for file in files)


@functools.cache
def _dependents_of_triton() -> frozenset[str]:
    """The top-level modules of the distributions that require Triton, if only in an extra."""
    return frozenset(
        top
        for distribution in importlib.metadata.distributions()
        if any(re.match(r"triton\b", required) for required in distribution.requires or ())
        for top in [
            *(distribution.read_text("top_level.txt") or "").split(),
            *(file.parts[0].removesuffix(".py") for file in distribution.files or ()),
        ]
    )


@functools.lru_cache(maxsize=256)
def _package_root(file: Path, modified: int) -> Path:
    """The folder above the package that the file imports from, or else the file's own."""
    depth = 0
    for node in ast.walk(ast.parse(file.read_bytes(), file)):
        if isinstance(node, ast.ImportFrom) and node.level:
            depth = max(depth, node.level)
        elif isinstance(node, ast.ImportFrom):
            depth = max(depth, _depth_of(node.module or "", file))
        elif isinstance(node, ast.Import):
            depth = max(depth, *(_depth_of(alias.name, file) for alias in node.names))
    depth = min(depth, len(file.parents) - 1)
    while depth and (file.parents[depth] / "__init__.py").is_file():
        depth += 1
    return file.parents[depth]


def _depth_of(module: str, file: Path) -> int:
    """How many folders up `module` starts, if it is part of a package around the file."""
    top, *rest = module.split(".")
    if top in NEVER_COPIED or file.with_name(f"{top}.py").is_file():
        return 0
    for depth, folder in enumerate(file.parents, 1):
        if folder.name == top and not (folder / top / "__init__.py").is_file():
            inner = folder.joinpath(*rest[:1] or ["__init__"])
            return depth if inner.is_dir() or inner.with_suffix(".py").is_file() else 0
    return 0
