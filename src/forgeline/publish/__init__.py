"""`forgeline publish`: release a built channel, unless that would hurt its users."""

from forgeline.publish.results import MachineChange, PublishedPackage, PublishResult
from forgeline.publish.run import publish

__all__ = ["MachineChange", "PublishResult", "PublishedPackage", "publish"]
