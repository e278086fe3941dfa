"""Runs in conda-smithy's own Python, not ours: `python smithy_driver.py REQUEST.json`.

It applies migrations to pins with conda-smithy's own function, and prints the result.
"""

import json
import sys
from pathlib import Path

from conda_build.config import Config  # type: ignore[import-not-found]
from conda_smithy.configure_feedstock import migrate_combined_spec  # type: ignore[import-not-found]

if __name__ == "__main__":
    request = json.loads(Path(sys.argv[1]).read_bytes())
    system, _, processor = request["platform"].partition("-")
    config = Config(platform=system, arch=processor)
    config.variant = {}
    migrated = migrate_combined_spec(request["pins"], "", config, {"migration_fns": request["migrations"]})
    sys.stdout.write("\n" + json.dumps(migrated, default=list))
