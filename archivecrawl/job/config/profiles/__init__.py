"""Profiles: job.toml files that jobs, and other profiles, start from."""

from importlib.resources import files
from pathlib import Path

from archivecrawl.common.errors import JobError, did_you_mean
from archivecrawl.job.config.layers import Layer, layer_from_file, layer_from_toml, merge


def built_in_profiles() -> dict[str, str]:
    """The text of each, by name."""
    return {
        file.name.removesuffix(".toml"): file.read_text(encoding="utf-8")
        for file in files(__name__).iterdir()
        if file.name.endswith(".toml")
    }


def own_profiles(directory: Path) -> dict[str, Path]:
    return {path.stem: path for path in sorted(directory.glob("*.toml"))}


def profile_names(directory: Path) -> list[str]:
    return sorted({*built_in_profiles(), *own_profiles(directory)})


def load_profile(name: str, directory: Path, _above: tuple[str, ...] = ()) -> Layer:
    """A profile merged over its bases. A file in `directory` hides a built-in of its name."""
    own = {} if name in _above else own_profiles(directory)
    built_in = built_in_profiles()
    if name in own:
        layer = layer_from_file(own[name])
    elif name in built_in:
        layer = layer_from_toml(built_in[name], f"profile {name}")
    elif name in _above:
        raise JobError(f"{directory}: profiles build on each other: {' > '.join((*_above, name))}")
    else:
        known = profile_names(directory)
        raise JobError(
            f'There is no profile "{name}", built in or in {directory}. '
            f"There are: {', '.join(known)}.{did_you_mean(name, known)}",
            code="no_such_profile",
        )
    base = layer.pop("profile", None)
    return merge(load_profile(base, directory, (*_above, name)), layer) if base else layer
