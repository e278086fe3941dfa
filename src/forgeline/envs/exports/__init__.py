"""`forgeline env export`."""

from forgeline.envs.exports.run import ExportFormat, export_environment

__all__ = ["ExportFormat", "export_environment"]
