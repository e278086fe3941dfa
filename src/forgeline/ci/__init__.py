"""`forgeline ci`: the job matrix, the workflow, merging the jobs' results, and rerendering."""

from forgeline.ci.github import (
    WORKFLOW_PATH,
    install_findings,
    placement_findings,
    workflow,
    write_workflow,
)
from forgeline.ci.job_matrix import CiJob, jobs
from forgeline.ci.merging import MergeResult, merge
from forgeline.ci.release_source import Archive
from forgeline.ci.rerendering import RerenderResult, rerender

__all__ = [
    "WORKFLOW_PATH",
    "Archive",
    "CiJob",
    "MergeResult",
    "RerenderResult",
    "install_findings",
    "jobs",
    "merge",
    "placement_findings",
    "rerender",
    "workflow",
    "write_workflow",
]
