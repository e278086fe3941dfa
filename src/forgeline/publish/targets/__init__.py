"""The places that a release can go to."""

from forgeline.publish.targets.addresses import parse_target, secrets_of
from forgeline.publish.targets.protocol import Attestation, Target

__all__ = ["Attestation", "Target", "parse_target", "secrets_of"]
