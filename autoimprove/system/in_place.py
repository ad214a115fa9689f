"""The earlier names of what is now in execute/."""

from autoimprove.execute.checkout import CheckoutChanged
from autoimprove.execute.in_place import InPlaceCheckout as InPlace
from autoimprove.system.working_tree import restore

__all__ = ["CheckoutChanged", "InPlace", "restore"]
