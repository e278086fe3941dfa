"""Where an environment's lock and prefix are."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class Location:
    id: str
    root: Path
    platform: str

    @classmethod
    def of_file(cls, environment_file: Path, platform: str) -> "Location":
        return cls(id=environment_file.stem, root=environment_file.absolute().parent, platform=platform)

    @property
    def lock_file(self) -> Path:
        suffix = ".lock" if self.platform == "linux-64" else f".{self.platform}.lock"
        return self.root / "locks" / f"{self.id}{suffix}"

    @property
    def state_folder(self) -> Path:
        return self.root / ".forgeline"

    @property
    def prefix(self) -> Path:
        return self.state_folder / "envs" / self.id.replace("/", "-")
