"""The earlier names of what is now in execute/."""

from autoimprove.execute.access import Role
from autoimprove.execute.checkout import SAMPLE_TEMP, SetupFailed
from autoimprove.execute.isolated import IsolatedCheckout as Checkout
from autoimprove.system.manifests import is_manifest

__all__ = ["SAMPLE_TEMP", "Checkout", "Role", "SetupFailed", "is_manifest"]
