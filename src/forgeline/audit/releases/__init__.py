"""Compare a release with the one before: for `audit --against`, for `publish`, and within one channel."""

from forgeline.audit.releases.compare import compare_versions, compare_with_channel, compare_with_records

__all__ = ["compare_versions", "compare_with_channel", "compare_with_records"]
