"""Runs in conda-build's own Python, not ours: `python conda_build_driver.py REQUEST.json`.

conda-build's command line always adds the recipe's variant file, solves in order to render, and exits 0
after failures. Its API does none of that.
"""

import json
import sys
from pathlib import Path
from typing import Any

from conda_build import api, variants  # type: ignore[import-not-found]
from conda_build.config import Config  # type: ignore[import-not-found]


def configure(request: dict[str, Any], variant_config: dict[str, Any]) -> Any:
    """A configuration whose only variant file is the one that forgeline merged."""
    variants.find_config_files = lambda *_, **__: ["forgeline"]
    variants.parse_config_file = lambda *_, **__: json.loads(json.dumps(variant_config))
    return Config(**request["settings"])


def describe(metadata: Any) -> dict[str, Any]:
    used = {key: metadata.config.variant[key] for key in metadata.get_used_vars()}
    metadata.final = True  # or the build string would lack its hash
    return {
        "name": metadata.name(),
        "version": metadata.version(),
        "build": metadata.build_id(),
        "build_number": metadata.build_number(),
        "config": used,
        "recipe": metadata.meta,
    }


def render(request: dict[str, Any]) -> list[list[dict[str, Any]]]:
    answers = []
    for variant_config in request["configs"]:
        config = configure(request, variant_config)
        rendered = api.render(request["recipe"], config=config, finalize=False, bypass_env_check=True)
        answers.append([describe(metadata) for metadata, _, _ in rendered if not metadata.skip()])
    return answers


def build(request: dict[str, Any]) -> None:
    api.build(request["recipe"], config=configure(request, request["config"]), notest=True)


def test(request: dict[str, Any]) -> None:
    api.test(request["package"], config=Config(**request["settings"]), move_broken=False)


def main(path: Path) -> int:
    request = json.loads(path.read_text(encoding="utf-8"))
    answer: dict[str, Any]
    try:
        answer = {"result": {"render": render, "build": build, "test": test}[request["job"]](request)}
    except (Exception, SystemExit) as error:
        answer = {"error": str(error) or type(error).__name__}
        sys.stdout.flush()
        sys.stderr.write(f"Error: {answer['error']}\n")
    path.with_suffix(".answer").write_text(json.dumps(answer, default=str), encoding="utf-8")
    return int("error" in answer)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
