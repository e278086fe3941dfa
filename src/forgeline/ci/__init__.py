"""`forgeline ci`: the job matrix, the workflow, merging the jobs' results, and rerendering."""

from forgeline.ci.github import (
    WORKFLOW_PATH,
    install_findings,
    placement_findings,
    workflow,
    write_workflow,
)
from forgeline.ci.job_matrix import MAX_JOBS, CiJob, fit_workflow, jobs, jobs_for_platforms
from forgeline.ci.merging import MergeResult, merge
from forgeline.ci.release_source import Archive
from forgeline.ci.rerender_in_place import rerender_in_place
from forgeline.ci.rerendering import RerenderResult, rerender

__all__ = [
    "MAX_JOBS",
    "WORKFLOW_PATH",
    "Archive",
    "CiJob",
    "MergeResult",
    "RerenderResult",
    "fit_workflow",
    "install_findings",
    "jobs",
    "jobs_for_platforms",
    "merge",
    "placement_findings",
    "rerender",
    "rerender_in_place",
    "workflow",
    "write_workflow",
]
