"""Holds binaries against metadata: what they link, which GPUs they serve, and what the package claims."""

from forgeline.audit.gpu_support import Fit, fit
from forgeline.audit.labels import blas_of, toolkit_of
from forgeline.audit.results import AuditResult, PackageResult
from forgeline.audit.run import Audited, audit

__all__ = ["AuditResult", "Audited", "Fit", "PackageResult", "audit", "blas_of", "fit", "toolkit_of"]
