"""Moved."""

from autoimprove.clients.opening import Opening as Opening
from autoimprove.clients.opening import Request as Request
