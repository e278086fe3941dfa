"""`forgeline audit`: check that a package's binaries match its metadata, and which GPUs they run on."""

from forgeline.audit.gpu_support import GpuSupport, support_for
from forgeline.audit.results import AuditResult, PackageResult
from forgeline.audit.run import PackageAudit, audit
from forgeline.audit.toolkit import toolkit_of

__all__ = ["AuditResult", "GpuSupport", "PackageAudit", "PackageResult", "audit", "support_for", "toolkit_of"]
