"""Name variants after the values of the keys that vary: CUDA first, then BLAS, then the rest by name."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from forgeline.conda.credentials import without_credentials

CUDA_KEYS = ("cuda_compiler_version", "cuda_version", "cuda", "cudatoolkit")
BLAS_KEYS = ("blas_impl", "blas", "blas_variant")
CI_KEYS = ("docker_image", "cdt_name", "cuda_compiler", "channel_sources", "channel_targets")

_NO_CUDA = ("none", "cpu", "false", "")

Config = Mapping[str, str]


def cuda_version(config: Config) -> str | None:
    found = (re.match(r"\d+(\.\d+)*", config.get(key, "")) for key in CUDA_KEYS)
    return next((match[0] for match in found if match), None)


def cuda_order(config: Config) -> list[int]:
    """A sort key: the CPU first, then from old to new."""
    return version_order(cuda_version(config) or "")


def version_order(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]


def naming_keys(configs: Sequence[Config], zip_groups: Iterable[tuple[str, ...]]) -> list[str]:
    """The keys that go into ids: those that vary, but only one of each zip group."""
    keys = sorted({key for config in configs for key in config}, key=_rank)
    varying = [key for key in keys if len({config[key] for config in configs if key in config}) > 1]
    chosen = [key for key in varying if key not in CI_KEYS]
    for group in zip_groups:
        if members := [key for key in group if key in chosen]:
            by_merit = sorted(
                members, key=lambda key: (key not in CUDA_KEYS, -_count_distinct(configs, [key]))
            )
            chosen = [key for key in chosen if key not in by_merit[1:]]
    # A CUDA key that some variants lack, or any other key needed to make the ids unique.
    for key in keys:
        if _count_distinct(configs, [*chosen, key]) > _count_distinct(configs, chosen):
            chosen.append(key)
    return sorted(chosen, key=_rank)


def variant_ids(recipe_name: str, configs: Sequence[Config], keys: Sequence[str]) -> list[str]:
    """One id for each configuration, all different, and safe as paths."""
    prefix = _path_safe(recipe_name)
    if len(configs) == 1:
        return [prefix or "default"]
    heads = _count_heads(configs, keys)
    ids = ["-".join(filter(None, (_id_part(key, config, heads[key]) for key in keys))) for config in configs]
    seen: Counter[str] = Counter()
    unique = []
    for id_ in (id_ or "default" for id_ in ids):
        seen[id_] += 1
        unique.append(id_ if seen[id_] == 1 else f"{id_}-{seen[id_]}")
    return [f"{prefix}/{id_}" if prefix else id_ for id_ in unique]


def axis_labels(configs: Sequence[Config], keys: Sequence[str]) -> list[dict[str, str]]:
    """For each configuration the parts of its id, written as KEY=VALUE where they would run together."""
    heads = _count_heads(configs, keys)

    def readable(key: str, config: Config) -> str:
        part, name = _id_part(key, config, heads[key]), key.removesuffix("_version")
        if key not in CUDA_KEYS and part in (key, f"no_{key}"):
            return f"{name}={config[key].lower()}"
        is_plain = key in CUDA_KEYS or not part.startswith(key) or key.isalpha()
        return part if is_plain else f"{name}={part.removeprefix(key)}"

    return [
        {key: readable(key, config) for key in keys if key in config or key in CUDA_KEYS}
        for config in configs
    ]


def _rank(key: str) -> tuple[int, str]:
    first = CUDA_KEYS + BLAS_KEYS
    return first.index(key) if key in first else len(first), key


def _count_distinct(configs: Sequence[Config], keys: Sequence[str]) -> int:
    return len({tuple(config.get(key) for key in keys) for config in configs})


def _id_part(key: str, config: Config, heads: Counter[str]) -> str:
    value = config.get(key, "")
    if key in CUDA_KEYS:
        return "cpu" if value.lower() in _NO_CUDA else f"cuda{cuda_version({key: value}) or ''}"
    if value.lower() in ("true", "false", "none"):
        return key if value.lower() == "true" else f"no_{key}"
    # `3.12.* *_cpython` is 3.12, unless another value begins the same way.
    word = _path_safe(without_credentials(value if heads[_head(value)] > 1 else _head(value)))
    return f"{key}{word}" if word[:1].isdigit() else word


def _count_heads(configs: Sequence[Config], keys: Sequence[str]) -> dict[str, Counter[str]]:
    """For each key, how many of its values begin with each word."""
    return {key: Counter(map(_head, {config[key] for config in configs if key in config})) for key in keys}


def _head(value: str) -> str:
    return value.partition(" ")[0]


def _path_safe(text: str) -> str:
    return re.sub(r"[^\w.+-]+", "_", text.replace(".*", "").replace("*_", "")).strip("._-")
