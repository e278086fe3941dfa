"""The matrix on a CI service: its jobs, their workflow, joining their results, and conda-smithy."""

from forgeline.ci.github import (
    WORKFLOW_PATH,
    install_findings,
    placement_findings,
    workflow,
    write_workflow,
)
from forgeline.ci.job_matrix import Job, jobs
from forgeline.ci.merging import Merged, merge
from forgeline.ci.release_source import Archive
from forgeline.ci.rerendering import Rerendered, rerender

__all__ = [
    "WORKFLOW_PATH",
    "Archive",
    "Job",
    "Merged",
    "Rerendered",
    "install_findings",
    "jobs",
    "merge",
    "placement_findings",
    "rerender",
    "workflow",
    "write_workflow",
]
