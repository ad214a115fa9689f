"""Choosing the kind of checkout in which a project is measured."""

from autoimprove.execute.checkout import Checkout
from autoimprove.execute.in_place import InPlaceCheckout
from autoimprove.execute.isolated import IsolatedCheckout
from autoimprove.system.checkout_config import CheckoutConfig
from autoimprove.system.project import Project

# By the value of `workspace`.
_KINDS: dict[str, type[Checkout]] = {"isolated": IsolatedCheckout, "in-place": InPlaceCheckout}


def kind_of(config: CheckoutConfig) -> type[Checkout]:
    return _KINDS[config.workspace]


def measuring_checkouts(
    project: Project, config: CheckoutConfig, name: str, base_commit: str, *, reveal: bool = False
) -> list[Checkout]:
    """One each for the best, the candidate and the baseline. With `reveal`, they hold the holdout files."""
    if kind_of(config).shared:
        return [InPlaceCheckout(project, config, base_commit)] * 3
    return [IsolatedCheckout(project, config, name + side, reveal=reveal) for side in "abc"]
