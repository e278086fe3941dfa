"""Holds binaries against metadata: what they link, which GPUs they serve, and what the package claims."""

from forgeline.audit.gpu_support import Fit, fit
from forgeline.audit.results import AuditResult, PackageResult
from forgeline.audit.run import Audited, audit
from forgeline.audit.toolkit import toolkit_of

__all__ = ["AuditResult", "Audited", "Fit", "PackageResult", "audit", "fit", "toolkit_of"]
